"""Backtraces from code built with plain -O2 -g, and from stacks that cannot be trusted."""

import functools

import pytest

from support import firmware
from support.call_graph import CallGraph
from support.firmware import CORTEX_M, SPLIT, on

ROOTS = {"board_reset", "board_task_start"}
# The firmware's own callbacks, and the C library's.
BY_POINTER = (r"run_\w+|\w+_task|idle|\w+_handler|handler_work|switch_tasks|compare_samples"
              r"|__ascii_mbtowc|__file_str_put")
BOTH_WAYS = pytest.mark.parametrize("image", ["slices", "table"])


def right_stacks(board, run):
    """Return the stacks that reach a root by calls that the code has, and check their share."""
    can_call = functools.cache(CallGraph(board, run.elf, BY_POINTER).can_call)
    entry = "tick_handler" if board in CORTEX_M else "board_interrupt_entry"

    def is_right(frames):
        return frames[0] in ROOTS and frames.count(entry) <= 1 and all(
            callee == entry or can_call(caller, callee)
            for caller, callee in zip(frames, frames[1:]))

    stacks = run.stacks()
    wrong = {stack: count for stack, count in stacks.items() if not is_right(stack[1:])}
    total, total_wrong = sum(stacks.values()), sum(wrong.values())
    print(f"{total_wrong} of {total} stacks are wrong or cut")
    for stack, count in wrong.items():
        print(count, ";".join(stack))
    assert total >= 2000
    assert total_wrong <= (0.005 if run.elf.stem == "table" else 0.01) * total
    return {stack: count for stack, count in stacks.items() if stack not in wrong}


def samples_under(stacks, *functions):
    return sum(count for stack, count in stacks.items() if set(functions) <= set(stack))


def rounds_on(board):
    """Cores with an FPU get through a round several times faster."""
    return 300 if board in ("cortex-a53", "cortex-m4f", "cortex-m7", "cortex-m33") else 110


@on(firmware.ALL)
def test_stacks_are_right_through_the_c_library(tmp_path, board):
    run = firmware.run(tmp_path, board, library=rounds_on(board), clock=100, jitter=50, shift=3)
    stacks = right_stacks(board, run)
    assert samples_under(stacks, "summarise", "qsort", "compare_samples") > 0
    assert samples_under(stacks, "format_telemetry", "snprintf") > 0
    assert samples_under(stacks, "parse_telemetry") > 0
    assert samples_under(stacks, "copy_and_compare", "memcpy") > 0


@on(firmware.ALL)
@pytest.mark.parametrize("workload", ["interrupted_main", "interrupted_task"])
def test_stacks_are_right_through_exception_frames(tmp_path, board, workload):
    run = firmware.run(tmp_path, board, clock=100, jitter=50, shift=3,
                       **{workload: rounds_on(board)})
    stacks = right_stacks(board, run)
    assert samples_under(stacks, "run_library", "tick_handler", "handler_work") > 200
    assert samples_under(stacks, "run_library", "tick_handler", "cosf") > 0


@on([*firmware.ALL, "cortex-a7-clang"])
def test_the_table_is_right_through_the_c_library_and_exception_frames(tmp_path, board):
    run = firmware.run(tmp_path, board, "table", interrupted_task=rounds_on(board), clock=100,
                       jitter=50, shift=3)
    stacks = right_stacks(board, run)
    assert samples_under(stacks, "summarise", "qsort", "compare_samples") > 0
    assert samples_under(stacks, "run_library", "parse_telemetry") > 0
    assert samples_under(stacks, "run_library", "tick_handler", "cosf") > 0


@on(["cortex-a7-thumb", "cortex-a53", "cortex-m0plus", "cortex-m4f", "rv64"])
def test_an_interrupts_event_has_the_stack_of_the_code_that_it_stopped(tmp_path, board):
    stacks = firmware.run(tmp_path, board, "table", interrupted_main=10, irq_in=1, shift=3).stacks()
    assert {stack[1:4] for stack in stacks} == {("board_reset", "board_start", "main")}
    assert samples_under(stacks, "run_library") > 0.9 * sum(stacks.values()) > 5


@on(["cortex-a53"])
def test_both_cores_walk_by_the_table(tmp_path, board):
    run = firmware.run(tmp_path, board, "table", split=10, clock=100, second_core=1)
    assert len(run.samples_by("cpu")) == 2
    assert {stack[1] for stack in run.stacks()} == {"board_reset"}


@on(["cortex-m3"])
def test_an_image_that_was_not_embedded_samples_and_says_what_to_run(tmp_path, board):
    run = firmware.run(tmp_path, board, "table", embeds=False, split=20, clock=100, jitter=50)
    leaves = {name: count for name, count in run.samples_by("symbol").items() if name in SPLIT}
    assert firmware.shares(leaves) == pytest.approx(SPLIT, abs=3)
    assert f"bareperf embed {run.elf}" in run.warnings()


@on(["cortex-a7", "cortex-m4f", "rv32"])
@BOTH_WAYS
def test_recursion_keeps_every_frame(tmp_path, board, image):
    stacks = firmware.run(tmp_path, board, image, recursion=20, clock=100).stacks()
    assert max(stacks, key=stacks.get)[-23:] == ("main", "run_recursion", *["recurse"] * 20,
                                                 "leaf_10")


@on(["cortex-a7", "cortex-a53", "rv64"])
@pytest.mark.parametrize("image", ["slices", "table", "frame-pointers"])
def test_a_stack_that_is_too_deep_keeps_its_inner_end_and_is_reported(tmp_path, board, image):
    run = firmware.run(tmp_path, board, image, recursion=200, clock=100)
    stacks = run.stacks()
    assert max(stacks, key=stacks.get)[-10:] == (*["recurse"] * 9, "leaf_10")
    assert "broken or cut" in run.warnings()


@on(firmware.WITH_FRAME_POINTERS)
def test_wild_frame_pointers_neither_fault_nor_loop(tmp_path, board):
    run = firmware.run(tmp_path, board, "frame-pointers", wild_frames=4, clock=100)
    wild = {stack: count for stack, count in run.stacks().items()
            if stack[-1] == "spin_with_frame_pointer"}
    assert sum(wild.values()) >= 190
    assert all(stack.count("run_wild_frames") <= 2 and len(stack) < 8 for stack in wild)
    assert "broken or cut" in run.warnings()


@on(["cortex-a7-thumb", "cortex-a53", "cortex-m3", "rv32"])
@BOTH_WAYS
def test_slices_and_the_table_need_no_frame_pointer(tmp_path, board, image):
    stacks = firmware.run(tmp_path, board, image, wild_frames=4, clock=100).stacks()
    assert stacks[("main", "board_reset", "board_start", "main", "run_wild_frames",
                   "spin_with_frame_pointer")] >= 190


@on(["cortex-a7", "cortex-m4f", "rv64"])
@BOTH_WAYS
def test_a_stack_that_the_port_does_not_know_is_not_read(tmp_path, board, image):
    run = firmware.run(tmp_path, board, image, hidden_stack=5, clock=100)
    stacks = run.stacks()
    assert samples_under(stacks, "hidden", "leaf_60") == pytest.approx(300, abs=10)
    assert samples_under(stacks, "leaf_60", "run_split") == 0
    assert "broken or cut" in run.warnings()
