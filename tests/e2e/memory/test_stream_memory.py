"""The stream's records of heaps and stacks, in cases that firmware seldom produces."""

import json
import random

from support import command, stream
from support.memory_stream import HEAP, HeapChunk, stack_mark, stack_use
from support.stream import CHECKSUM, FILTER, MAIN, first_chunk


def write(folder, data):
    (folder / "symbols").write_text(stream.SYMBOLS)
    (folder / "board.data").write_bytes(data)
    return folder / "board.data", "--symbols", folder / "symbols"


def totals(recording):
    """Return {event: (period, whether it is uncertain)}."""
    return {each["name"]: (each["period"], each["uncertain"])
            for each in command.report(*recording)["events"]}


def three_chunks():
    return [HeapChunk(0).add(HEAP).allocate(1, 0, 0x100, 40, FILTER),
            HeapChunk(2).release(3, 1, 0x100),
            HeapChunk(4).add(HEAP).allocate(5, 2, 0x200, 8, CHECKSUM)]


def test_a_missing_chunk_makes_no_leak(tmp_path):
    core = stream.Core()
    first, second, third = map(core.frame, three_chunks())
    assert totals(write(tmp_path, first + second + third))["live-bytes"] == (8, False)
    assert totals(write(tmp_path, first + third))["live-bytes"] == (8, True)
    assert totals(write(tmp_path, second + third))["peak-bytes"] == (8, True)


def test_the_gate_refuses_a_gap_but_not_a_late_start(tmp_path):
    core = stream.Core()
    first, second, third = map(core.frame, three_chunks())
    _, *flags = write(tmp_path, b"")
    for name, data in ("whole", first + second + third), ("gap", first + third), ("late", third):
        (tmp_path / name).write_bytes(data)

    def gate(*names, status):
        return command.bareperf("diff", "-e", "live-bytes", "--fail-above", 5, *flags, *names,
                                cwd=tmp_path, status=status).stderr

    for names in ("whole", "gap"), ("gap", "whole"):
        assert "gap has lost some of its heap's records" in gate(*names, status=1)
    assert "uncertain" in gate("late", "late", status=0)


def test_a_longer_period_is_no_advice_for_a_heap(tmp_path):
    core = stream.Core()
    data = b"".join(core.frame(chunk, lost=50 * at) for at, chunk in enumerate(three_chunks()))
    said = command.bareperf("report", "-i", *write(tmp_path, data)).stderr
    assert "no period thins out" in said and "longer period" not in said


def test_lost_samples_of_other_events_leave_the_heap_certain(tmp_path):
    core = stream.Core()
    data = b"".join(core.frame(chunk, lost=7) for chunk in three_chunks())
    assert totals(write(tmp_path, data))["live-bytes"] == (8, False)


def test_an_earlier_measurements_losses_hide_no_block(tmp_path):
    chunk = HeapChunk(0, stream.START).add(HEAP).allocate(1, 0, 0x100, 40, FILTER).stop()
    data = stream.Core(sequence=9, stored=500).frame(chunk, lost=7)
    assert totals(write(tmp_path, data))["live-bytes"] == (40, False)


def test_an_allocation_whose_sample_did_not_fit_counts_once(tmp_path):
    first = HeapChunk(0).add(HEAP).announce(0, 0x100)
    second = HeapChunk(1).allocate(2, 0, 0x100, 40, FILTER)
    assert totals(write(tmp_path, stream.frames(first, second)))["alloc-bytes"] == (40, False)


def test_a_reboot_empties_the_heap(tmp_path):
    boot = stream.frames(HeapChunk(0).add(HEAP).allocate(1, 0, 0x100, 40, FILTER))
    found = totals(write(tmp_path, boot + boot))
    assert (found["peak-bytes"], found["live-bytes"]) == ((40, False), (80, False))


def test_cores_whose_clocks_disagree_match_a_model(tmp_path):
    generator = random.Random(16)
    chunks = {cpu: [] for cpu in range(3)}
    held, peak = {}, 0
    for number in range(600):
        cpu, block = generator.randrange(3), 8 * generator.randrange(1, 12)
        time = 1000 + number + 50 * cpu
        if number < 3 or not chunks[cpu] or len(chunks[cpu][-1].records) > 500:
            chunks[cpu].append(HeapChunk(time).add(HEAP))
        if held.pop(block, None):
            chunks[cpu][-1].release(time, number, block)
        else:
            held[block] = generator.randrange(1, 500)
            chunks[cpu][-1].allocate(time, number, block, held[block], FILTER)
        peak = max(peak, sum(held.values()))
    cores = {cpu: stream.Core(cpu) for cpu in chunks}
    data = b"".join(cores[cpu].frame(chunk) for cpu in (2, 0, 1) for chunk in chunks[cpu])
    found = totals(write(tmp_path, data))
    assert found["peak-bytes"] == (peak, False)
    assert found["live-bytes"] == (sum(held.values()), False)


def test_stacks_without_an_elf_file_invent_no_frame_sizes(tmp_path):
    chunk = first_chunk().add(stream.task_name(3, b"a\x1b[2Jb"), stream.operand(stream.USE_TASK, 3))
    chunk.add(stack_use(96, 512)).sample(1, FILTER, MAIN).add(stack_use(64, 512)).sample(2, MAIN)
    chunk.add(stack_use(600, 512)).sample(3, MAIN).add(stack_mark(3, 512, 0))
    path, *flags = write(tmp_path, stream.frames(chunk))
    task, = json.loads(command.bareperf("stack", "-i", path, *flags, "--format",
                                        "json").stdout)["tasks"]
    assert (task["size"], task["deepest"], task["high_water"], task["rest"]) == (512, 96, 512, 96)
    assert [(each["symbol"], each["bytes"]) for each in task["frames"]] == [("filter", None),
                                                                            ("main", None)]
    text = command.bareperf("stack", "-i", path, *flags).stdout
    assert "may have overflowed" in text and "\x1b" not in text


def test_a_task_that_takes_anothers_id_has_its_own_row(tmp_path):
    chunk = first_chunk().add(stream.operand(stream.USE_TASK, 3))
    for time, name, used in (1, b"first", 200), (5, b"second", 40):
        chunk.add(stream.task_name(3, name), stack_use(used, 512)).sample(time, MAIN)
    path, *flags = write(tmp_path, stream.frames(chunk))
    listed = json.loads(command.bareperf("stack", "-i", path, *flags, "--format", "json").stdout)
    assert {task["comm"]: task["deepest"] for task in listed["tasks"]} == {"first": 200,
                                                                           "second": 40}


def test_a_recording_without_depths_names_the_option(tmp_path):
    path, *flags = write(tmp_path, stream.frames(first_chunk().sample(1, MAIN).stop()))
    assert "BAREPERF_STACK_RECORDS" in command.error_line("stack", "-i", path, *flags)
