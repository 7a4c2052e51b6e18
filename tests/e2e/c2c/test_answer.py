"""The short answer from hardware samples: verdicts, names from DWARF, and the browser."""

import os

import pytest

from memory_file import DATA, FIELDS, MemoryFile, c2c_json, c2c_text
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
