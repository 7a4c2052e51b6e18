"""Every flag and JSON member of a release is still there. The two lists only ever grow.

flags.txt has each command's spellings, hidden ones too. One that ends with "=" needs a value, one
that ends with "=?" may have one, and "=word" gives a value that it takes. json_members.txt has,
for each output below, the path and the type of each member. Those that depend on the machine, such
as "reason", are left to the tests of their commands.
"""

import json
import os
import pathlib

import pytest

from c2c.memory_file import FIELDS, HIT, L3, LOAD, PEER, REMOTE, MemoryFile, random_recording
from support import perf_file
from support.command import bareperf, error_line
from support.elf_program import PID, addresses, compile_text, map_program

HERE = pathlib.Path(__file__).parent
RELEASED = HERE.parent / "inputs/released"
STREAM = RELEASED / "v1-chains"
SOURCE = """\
struct { long reads, writes; } totals;
static inline __attribute__((always_inline)) void count(void) { asm volatile("nop; nop; nop"); }
__attribute__((noinline)) void leaf(void) { count(); }
void _start(void) { for (;;) leaf(); }
"""
TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array",
         dict: "object"}
pytestmark = pytest.mark.once


def sections(name):
    """Return {heading: words} from a file whose headings alone are not indented."""
    found = {}
    for line in (HERE / name).read_text().splitlines():
        if line.startswith(" "):
            next(reversed(found.values())).extend(line.split())
        else:
            found[line] = []
    return found


def complaint(command, *words):
    """Nothing runs, since the flags never parse."""
    return error_line(*command.split(), *words, status=2)


@pytest.mark.parametrize("command, flags", sections("flags.txt").items(),
                         ids=list(sections("flags.txt")))
def test_released_flags_are_still_taken(command, flags):
    def is_taken(*words):
        return "unknown flag --no-such-flag;" in complaint(command, *words, "--no-such-flag")

    assert is_taken()
    for entry in flags:
        if entry.endswith("="):
            assert "needs a value" in complaint(command, entry[:-1]), entry
        elif entry.endswith("=?"):
            assert is_taken(entry[:-2]), entry
            assert "takes no value" not in complaint(command, entry, "--no-such-flag"), entry
        else:
            assert is_taken(entry), entry


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    program = compile_text(folder / "app", SOURCE, "-O1", "-g", "-nostdlib", "-static",
                           "-fcf-protection=none")
    address = addresses(program)
    leaf = address["leaf"]
    chain = [perf_file.CONTEXT_USER, leaf, address["_start"] + 5]

    named = MemoryFile(fields=FIELDS | perf_file.CALLCHAIN)
    map_program(named, program)
    clock = perf_file.PerfFile()
    clock.event(fields=perf_file.USUAL | perf_file.CPU | perf_file.REGS_USER,
                user_registers=0xff0fff)
    for thread in range(2):
        named.contend(thread, address["totals"] + 8 * thread, ip=leaf, chain=chain)
        for place in (0, REMOTE):
            named.access(thread, address["totals"], LOAD | HIT | L3 | PEER | place, ip=leaf,
                         chain=chain)
        clock.sample(leaf, pid=PID, tid=PID + thread, cpu=thread, registers=[leaf] * 20)
    files = {"named": named, "clock": clock, "random": random_recording(1, count=500)}
    return {name: file.write(folder / f"{name}.data") for name, file in files.items()}


def board(name):
    return f"-i {RELEASED / name}.data --symbols {RELEASED / name}.symbols"


OUTPUTS = {
    "report": "report -i {named} --callees --sort comm,pid,tid,cpu,section,dso,symbol,srcline",
    "report --callers": "report -i {named} --callers",
    "report of a board": f"report -i {STREAM}.log --symbols {STREAM}.symbols",
    "report of a heap": f"report {board('v2-heap')}",
    "report of halts": f"report {board('halted')}",
    "latency": f"latency {board('v2-timeline')}",
    "latency on Linux": f"latency -i {RELEASED}/linux-timeline.data",
    "stack": f"stack {board('v2-heap')}",
    "diff of spans": f"diff {RELEASED}/linux-timeline.data {RELEASED}/linux-timeline.data",
    "diff": "diff {named} {named} --sort comm,pid,tid,cpu,section,dso,symbol,srcline",
    "annotate": "annotate -i {named}",
    "c2c report": "c2c report -i {named} -c pid,tid,iaddr,dso",
    "c2c report of many lines": "c2c report -i {random}",
    "c2c report of a clock": "c2c report -i {clock}",
    "stat": "stat -e task-clock,page-faults -r 2 true",
    "stat -I": "stat -e task-clock -I 20 -A sleep 0.2",
    "stat --per-thread": "stat -e task-clock --per-thread -t {pid} --duration 0.01",
    "list": "list task-clock",
    "doctor": "doctor",
}


def members(value, path=""):
    """Yield "path:type" for everything in a JSON value, and the path alone too."""
    if path:
        yield path
        if value is not None:
            yield f"{path}:{TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from members(member, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from members(item, f"{path}[]")


def members_of(output, recordings):
    words = OUTPUTS[output].format(**recordings, pid=os.getpid()).split()
    words.insert(2 if words[0] == "c2c" else 1, "--format=json")
    return set(members(json.loads(bareperf(*words).stdout)))


@pytest.mark.parametrize("output", OUTPUTS)
def test_released_json_members_are_still_written(recordings, output):
    released = sections("json_members.txt")[output]
    assert released and set(released) - members_of(output, recordings) == set()
