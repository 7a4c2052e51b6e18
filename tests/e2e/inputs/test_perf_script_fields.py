"""The real perf prints one recording in many ways, and each must read as the recording does."""

import collections
import random

import pytest

from support import command, elf_program, machine

PROGRAM = """
#include <sys/prctl.h>
#include <unistd.h>
namespace mill {
template <class T> struct Wheel {
    static inline __attribute__((always_inline)) T stir(T x) {
        for (volatile int i = 0; i < 3000000; i++)
            x += i;
        return x;
    }
    __attribute__((noinline)) T operator()(T x, char) { return stir(x); }
};
}
int main() {
    const char *names[] = {"pool 2 w 7", "cc1", "tmux: server", "worker 12", "plan K", "a/1 [2]",
                           "fifteen letters", "kworker/u16:12"};
    for (const char *name : names) {
        prctl(PR_SET_NAME, name);
        mill::Wheel<long>()(getppid(), 1);
    }
}
"""

CLOCK = "-e cpu-clock:u -c 1000000 -d -W --intr-regs --data-page-size --code-page-size"
RECORDINGS = {
    "flat": CLOCK, "stacks": CLOCK + " -g",
    "faults": "-e page-faults:u -c 1 -d", "fault-stacks": "-e page-faults:u -c 1 -d -g",
    "tracepoint": "-e raw_syscalls:sys_exit", "tracepoint-stacks": "-e raw_syscalls:sys_exit -g",
}
COMMON = "comm pid tid cpu misc tod time period event flags ip sym symoff dso insnlen insn".split()
OTHERS = {"flat": "addr data_src weight ins_lat iregs data_page_size code_page_size".split(),
          "faults": ["addr", "data_src"], "tracepoint": ["trace"]}
OTHERS.update({"stacks": OTHERS["flat"], "fault-stacks": OTHERS["faults"],
               "tracepoint-stacks": OTHERS["tracepoint"]})


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    machine.need_perf()
    folder = tmp_path_factory.mktemp("mill")
    return elf_program.compile_text(folder / "mill", PROGRAM, "-O1", "-g", "-static", "-no-pie",
                                    "-fno-omit-frame-pointer", compiler="g++")


def record(program, name, flags):
    path = program.with_name(name + ".data")
    command.run(["perf", "record", "-N", "--no-bpf-event", "-k", "mono", "--sample-cpu",
                 *flags.split(), "-o", path, program])
    return path


def printed(saved, recording, *flags):
    return saved(command.run(["perf", "script", "-i", recording, *flags]).stdout, None)


def totals(rows, keys, amount="samples"):
    summed = collections.Counter()
    for row in rows:
        summed[tuple(row[key] for key in keys)] += row[amount]
    return +summed


def rows_of(path):
    event, = command.report(path, "--sort", "comm,tid,cpu,dso,symbol")["events"]
    return event["name"], event["rows"]


def inner_ends(path):
    """Past the C library, which has no frame pointers, perf names what is no code."""
    ends = collections.Counter()
    for stack, count in command.stacks(path, "--no-inline").items():
        if "main" in stack:
            ends[(stack[0], *stack[stack.index("main"):])] += count
    assert ends
    return ends


def field_sets(kind, count):
    chance = random.Random(kind)
    for _ in range(count):
        share = chance.choice([0.2, 0.5, 0.8])
        fields = {field for field in COMMON + OTHERS[kind] if chance.random() < share}
        if not {"tid", "time", "event"} <= fields:
            fields.add("ip")
        if "ip" not in fields:
            fields -= {"sym", "dso"}
        if "sym" not in fields:
            fields.discard("symoff")
        # Nothing tells a tracepoint's text from a task's name if no field comes between them.
        if "trace" in fields:
            fields.add("event")
        yield fields


@pytest.mark.parametrize("kind", RECORDINGS)
def test_any_set_of_fields_reads_as_the_recording_does(saved, program, kind):
    if "trace" in kind and not machine.perf_counts("raw_syscalls:sys_exit"):
        pytest.skip("may not use tracepoints")
    recording = record(program, kind, RECORDINGS[kind])
    event, expected = rows_of(recording)
    for fields in field_sets(kind, 6):
        text = printed(saved, recording, "-F", ",".join(sorted(fields)))
        name, rows = rows_of(text.path)
        keys = [key for key in ("comm", "tid", "cpu", "dso") if key in fields]
        keys += ["symbol"] * ("sym" in fields)
        assert totals(rows, keys) == totals(expected, keys), fields
        assert name == (event if "event" in fields else "samples"), fields
        if "period" in fields:
            assert totals(rows, keys, "period") == totals(expected, keys, "period"), fields
        if "comm" not in fields:
            assert not {row["comm"] for row in rows} & {row["comm"] for row in expected}, fields
            assert all(row["comm"][0] in ":[" for row in rows), fields
        if "ip" not in fields:
            assert {row["symbol"] for row in rows} == {"[unknown]"}, fields
        if {"comm", "sym"} <= fields and kind == "stacks":
            assert inner_ends(text.path) == inner_ends(recording), fields
        assert "left out" not in text.notices(), fields


def test_source_lines_and_inlined_calls_are_kept(saved, program):
    recording = record(program, "dwarf", "-e cpu-clock:u -c 4000000 --call-graph dwarf")
    for fields in ("ip,sym", "comm,ip,sym,dso,srcline,srccode,insn"):
        text = printed(saved, recording, "-F", fields)
        assert text.by("symbol") == command.samples_by("symbol", recording)
        assert text.by("symbol") == command.samples_by("symbol", text.path, "-g", "none",
                                                       "--no-children")
        assert any(stack[-1].endswith("::stir") for stack in text.stacks())
        assert "left out" not in text.notices()
    assert max(text.by("srcline"), key=text.by("srcline").get).endswith((":7", ":8"))


@pytest.mark.parametrize("flags, fields", [("-g", "comm,ip,dso"), ("", "comm,ip,dso"), ("", "ip")])
def test_addresses_are_named_by_the_file_that_the_warning_asks_for(saved, program, flags, fields):
    recording = record(program, "bare", "-e cpu-clock:u -c 1000000 " + flags)
    text = printed(saved, recording, "-F", fields)
    assert "--elf" in text.notices()
    assert "no name" not in text.with_elf(program).notices()
    assert text.by("symbol") == command.samples_by("symbol", recording)


def test_too_few_fields_are_refused_with_the_reason(saved, program):
    recording = record(program, "few", "-e cpu-clock:u -c 1000000")
    for fields in ("comm,tid", "cpu", "time"):
        assert "needs the field ip" in printed(saved, recording, "-F", fields).error()
