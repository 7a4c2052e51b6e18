"""The short answer from hardware samples: verdicts, names from DWARF, and the browser."""

import os
import random

import pytest

from memory_file import CONTENDED_LOAD, DATA, FIELDS, LOCKED, MemoryFile, c2c_json, c2c_text
from support import elf_program, perf_file
from support.elf_program import PID
from support.terminal import Terminal

SOURCE = """
struct slot { long head, tail; };
_Alignas(64) struct { long version; struct slot slots[7]; } queue = {1};
struct account { long id, balance, visits; };
void produce(struct account *account) { account->balance++; }
void consume(struct account *account) { account->visits++; }
void _start(void) { }
"""


class Program:
    def __init__(self, folder, *flags):
        self.path = elf_program.compile_text(folder / "app", SOURCE, "-O1", "-g", "-nostdlib",
                                             "-static", "-fcf-protection=none", *flags)
        self.address = elf_program.addresses(self.path)
        self.queue = self.address["queue"]

    def record(self, *accesses):
        """Each access is (thread, function, address)."""
        file = MemoryFile(fields=FIELDS | perf_file.CALLCHAIN)
        elf_program.map_program(file, self.path)
        file.comm(PID, "helper", tid=PID + 1)
        file.map_data(PID, DATA, "//anon", offset=DATA)
        for thread, function, address in accesses:
            ip = self.address[function]
            file.contend(thread, address, ip=ip,
                         chain=[perf_file.CONTEXT_USER, ip, self.address["_start"] + 1])
        return file.write(self.path.with_suffix(".data"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("app"))


@pytest.mark.parametrize("offsets, verdict", [
    ([(0, 0), (1, 8)], "false-sharing"), ([(0, 8), (1, 8)], "true-sharing"),
    ([(0, 0), (1, 0), (0, 8), (1, 16)], "mixed")])
def test_verdicts(program, offsets, verdict):
    recording = program.record(*((thread, "_start", DATA + offset) for thread, offset in offsets))
    [line] = c2c_json(recording)["lines"]
    assert (line["verdict"], line["variable"], line["accesses"][0]["field"]) == (verdict, None,
                                                                                 None)


def pool_line(folder, choose, gap_ns=50_000):
    """`choose(worker, turn)` gives the thread and the counter for each of four workers."""
    file = MemoryFile().start()
    for step in range(2000):
        thread, counter = choose(step % 4, step // 100)
        file.time += gap_ns
        file.access(thread, DATA + 8 * counter, CONTENDED_LOAD | LOCKED, cpu=step % 4)
    [line] = c2c_json(file.write(folder / "pool.data"))["lines"]
    return line


@pytest.mark.parametrize("gap_ns", [0, 50_000, 1_000_000])
@pytest.mark.parametrize("choose, verdict", [
    (lambda worker, turn: (worker, (worker + turn) % 6), "false-sharing"),
    (lambda worker, turn: (4 * turn + worker, worker), "false-sharing"),
    (lambda worker, turn: (worker, turn % 6), "true-sharing"),
    (lambda worker, turn: (worker, (worker // 2 + turn) % 6), "true-sharing"),
], ids=["pool", "a thread for each job", "all at one counter", "two at each counter"])
def test_the_verdict_goes_by_who_uses_which_bytes_at_the_same_time(tmp_path, choose, verdict,
                                                                   gap_ns):
    assert pool_line(tmp_path, choose, gap_ns)["verdict"] == verdict


@pytest.mark.parametrize("gap_ns, is_in_doubt", [(0, False), (1_000_000, True)])
def test_true_sharing_is_in_doubt_if_no_samples_lie_close(tmp_path, gap_ns, is_in_doubt):
    chance = random.Random(1)
    line = pool_line(tmp_path, lambda worker, _: (worker, chance.randrange(6)), gap_ns)
    assert (line["verdict"], "padding does help" in line["advice"]) == ("true-sharing", is_in_doubt)


def test_array_elements_and_fields_are_named_and_drawn(program):
    recording = program.record((0, "_start", program.queue + 72), (1, "_start", program.queue + 96))
    [line] = c2c_json(recording)["lines"]
    assert line["variable"] == "queue"
    assert [(access["offset"], access["field"]) for access in line["accesses"]] == [
        (8, "slots[4].head"), (32, "slots[5].tail")]
    text = c2c_text(recording)
    assert "|........|AAAAAAAA|........|........|BBBBBBBB|........|" in text
    assert "neighbouring elements of queue.slots" in text and "Pareto" not in text


def test_a_heap_objects_type_comes_from_the_code_that_uses_it(program):
    [line] = c2c_json(program.record((0, "produce", DATA + 24), (1, "consume", DATA + 32)))["lines"]
    assert [(access["type"], access["field"], access["line"]) for access in line["accesses"]] == [
        ("struct account", "balance", 5), ("struct account", "visits", 6)]


def test_split_dwarf_gives_names_and_is_never_waited_for(tmp_path):
    program = Program(tmp_path, "-gsplit-dwarf")
    recording = program.record((0, "produce", program.queue), (1, "consume", program.queue + 8))
    assert c2c_json(recording)["lines"][0]["accesses"][0]["field"] == "version"
    [split] = tmp_path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    assert c2c_json(recording)["lines"][0]["accesses"][0]["field"] is None


def test_coverage_counts_losses_and_cpus_whose_samples_lie_far_apart_in_the_file(tmp_path):
    file = MemoryFile().start()
    for thread in 0, 1:
        file.time = 10**9
        file.contend(thread, DATA, times=10000)
    file.lost(5)
    file.record(9, file.words([100, 1]), perf_file.USER)
    result = c2c_json(file.write(tmp_path / "a"))
    assert (result["coverage"]["side_by_side"], result["lost"]) == (40000, 6)
    assert "6 were lost" in " ".join(c2c_text(tmp_path / "a").split())


def test_the_browser(program):
    recording = program.record((0, "produce", DATA + 24), (1, "consume", DATA + 32),
                               (0, "produce", DATA + 24), (0, "produce", program.queue),
                               (1, "consume", program.queue))
    with Terminal("c2c", "report", "-i", recording, width=200) as terminal:
        terminal.wait_for("Contended cache lines", "False sharing", without=["_start"])
        terminal.press("Enter")
        terminal.wait_for("_start")
        terminal.press("Enter", "Down")
        terminal.wait_for("True sharing in queue", without=["_start"])
        terminal.press("d")
        terminal.wait_for("One cache line", "produce", "consume", without=["{"])
        terminal.press("n")
        terminal.wait_for("{")
        terminal.press("?")
        terminal.wait_for("show names whole")
        terminal.press("Escape")
        terminal.wait_for(without=["show names whole"])
        terminal.press("q")
        terminal.wait_for("Contended cache lines")
        terminal.quit()
