"""A stream's tasks and interrupts: their kinds, their names, and their shares of the CPU."""

import random

import pytest

from support import stream
from support.stream import (FILTER, INTERRUPTED, MAIN, Chunk, event, first_chunk, frames, target,
                            task_name)

INTERRUPT_TID = 0x7f000000


def timeline():
    return first_chunk(flags=stream.TIMELINE).add(task_name(1, b"one"), task_name(2, b"two"))


def shares(recording, *flags):
    """Return {task: (microseconds, runs)}."""
    return {task["comm"]: (task["time_ns"] // 1000, task["runs"])
            for task in recording.report(*flags)["tasks"]}


def test_a_handler_takes_its_time_from_what_it_interrupted(saved):
    chunk = timeline().switch(0, 1).enter(10, 5).enter(12, 6).leave(15, 6).switch(18, 2)
    recording = saved(frames(chunk.leave(20, 5).at(50, stream.STOP)))
    assert shares(recording) == {"one": (10, 1), "irq/5": (7, 2), "irq/6": (3, 1), "two": (30, 1)}
    assert shares(recording, "--time", "0.000013,0.000025") == {
        "irq/6": (2, 1), "irq/5": (5, 1), "two": (5, 1)}
    assert recording.notices() == ""


@pytest.mark.parametrize("seed", range(5))
def test_shares_equal_a_plain_count_even_with_a_coarse_clock(saved, seed):
    chance = random.Random(seed)
    chunks, time, task, handlers = [timeline().switch(0, 1)], 0, 1, []
    names = {1: "one", 2: "two"}
    holder, expected = "one", {"one": [0, 1]}
    for step in range(600):
        if step % 50 == 49:
            chunks.append(Chunk(time, stream.TIMELINE))
        delay = chance.choice([0, 0, 1, 7])
        time += delay
        expected[holder][0] += delay
        action = chance.choice(["switch", "enter", "leave", "leave"])
        if action == "enter":
            handlers.append(chance.choice([n for n in range(16) if n not in handlers]))
            chunks[-1].enter(time, handlers[-1])
        elif action == "leave" and handlers:
            chunks[-1].leave(time, handlers.pop())
        else:
            task = chance.choice([1, 2])
            chunks[-1].switch(time, task)
        before, holder = holder, f"irq/{handlers[-1]}" if handlers else names[task]
        expected.setdefault(holder, [0, 0])[1] += holder != before
    while handlers:
        chunks[-1].leave(time, handlers.pop())
        expected[f"irq/{handlers[-1]}" if handlers else names[task]][1] += 1
    chunks[-1].stop()
    assert shares(saved(frames(*chunks))) == {name: tuple(sums) for name, sums in expected.items()}


def test_an_interrupt_that_never_ends_gets_no_time_and_a_warning(saved):
    chunk = timeline().switch(0, 1)
    for start in range(0, 500, 100):
        chunk.enter(start + 10, 3).switch(start + 20, 2).enter(start + 30, 4).leave(start + 32, 4)
        chunk.switch(start + 60, 1)
    recording = saved(frames(chunk.at(500, stream.STOP)))
    assert shares(recording) == {"one": (300, 6), "two": (190, 10), "irq/4": (10, 5)}
    assert "4 of 4 entries of irq/3 have no exit" in recording.notices()
    assert "traceISR_EXIT()" in recording.notices()


def test_one_entry_with_no_exit_is_noticed_when_tasks_go_on(saved):
    chunk = timeline().switch(0, 1).enter(5, 3).switch(10, 2).switch(20, 1).switch(30, 2)
    recording = saved(frames(chunk.at(40, stream.STOP)))
    assert shares(recording) == {"one": (20, 2), "two": (20, 2)}
    assert "1 of 1 entries of irq/3 have no exit" in recording.notices()


def test_the_warning_of_a_missing_exit_names_the_handler(saved, firmware):
    chunk = first_chunk(flags=stream.TIMELINE, metadata=target(stream.CORTEX_M) + event())
    recording = saved(frames(chunk.switch(0, 1).enter(5, 16).enter(9, 16).leave(10, 16).stop()))
    assert "1 of 2 entries of UART_IRQHandler" in recording.with_elf(firmware.path).notices()


def test_a_handler_that_is_still_running_at_the_end_keeps_its_time(saved):
    recording = saved(frames(timeline().switch(0, 1).enter(5, 3).at(40, stream.STOP)))
    assert shares(recording) == {"one": (5, 1), "irq/3": (35, 1)}
    assert recording.notices() == ""


def test_kinds_come_from_the_target_and_not_from_names_or_ids(saved):
    chunk = first_chunk(flags=stream.TIMELINE)
    chunk.add(task_name(1, b"idle"), task_name(2, b"sleeper", flags=1),
              task_name(INTERRUPT_TID + 3, b"high"))
    chunk.switch(0, 1).switch(10, 2).switch(20, INTERRUPT_TID + 3).sample(21, MAIN)
    chunk.enter(30, 3).in_irq(3).sample(31, FILTER).leave(35, 3).switch(40, INTERRUPT_TID + 4)
    recording = saved(frames(chunk.at(50, stream.STOP)))
    assert {task["comm"]: (task["kind"], task["tid"]) for task in recording.report()["tasks"]} == {
        "idle": ("task", 1), "sleeper (idle)": ("idle", 2), "high": ("task", INTERRUPT_TID + 3),
        "irq/3": ("interrupt", INTERRUPT_TID + 3), "task-0x7f000004": ("task", INTERRUPT_TID + 4)}
    assert recording.stacks() == {("high", "main"): 1, ("irq/3", "filter"): 1}


def sampled_interrupts(firmware, stacks):
    """`stacks` gives each exception's stacks, as the callers of work() inside the handler."""
    chunk = first_chunk(flags=stream.TABLE, metadata=target(stream.CORTEX_M) + event())
    for number, calls in stacks.items():
        for callers in calls:
            chunk.in_irq(number).sample(
                chunk.time + 1, firmware.start["work"], *map(firmware.resume.get, callers),
                INTERRUPTED, firmware.start["after"], firmware.resume["Reset_Handler"])
    return frames(chunk.stop())


def test_the_vector_table_names_interrupts_in_every_view(saved, firmware):
    data = sampled_interrupts(firmware, {15: [[]], 16: [[], []], 17: [[]], 20: [[]]})
    recording = saved(data).with_elf(firmware.path)
    expected = {"irq/SysTick_Handler": 1, "irq/UART_IRQHandler": 2, "irq/1": 1, "irq/4": 1}
    assert recording.by("comm") == expected
    assert {stack[0] for stack in recording.stacks()} == set(expected)
    for words in (["script"], ["report", "--stdio", "--no-children", "-g", "none"],
                  ["export", "--format", "chrome"], ["export", "--format", "speedscope"]):
        assert "irq/UART_IRQHandler" in recording.run(*words).stdout
    for name in "irq/0", "irq/UART_IRQHandler", "UART_IRQHandler":
        assert recording.report("--comm", name)["events"][0]["samples"] == 2
    assert recording.report("--comm", "irq/SysTick")["events"][0]["samples"] == 1


@pytest.mark.parametrize("stacks, names", [
    ({17: [["attached"]] * 3}, {"irq/attached"}),
    ({18: [["attached", "dispatch"]] * 3}, {"irq/attached"}),
    ({17: [["attached"]] * 2}, {"irq/1"}),
    ({17: [["attached"], ["orphan"]] * 3}, {"irq/1"}),
    ({18: [["attached", "dispatch"]] * 3, 19: [["attached", "dispatch"]] * 3}, {"irq/2", "irq/3"}),
])
def test_samples_name_a_handler_only_where_they_are_sure(saved, firmware, stacks, names):
    recording = saved(sampled_interrupts(firmware, stacks)).with_elf(firmware.path)
    assert set(recording.by("comm")) == names
