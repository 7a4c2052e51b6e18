"""Rows, trees and filters, on samples whose right answers are known."""

import collections
import os
import random

import pytest

from support import perf_file as pf
from support.command import bareperf, report, samples_by, stacks


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    file = program.recording()
    program.start(file, 2, "other")
    program.sample(file, "_start;main;parse;hash", 40, time=1_000_000_000)
    program.sample(file, "_start;main;walk;walk;walk;hash", 20, time=2_000_000_000, cpu=1)
    program.sample(file, "_start;main;walk;walk", 10, time=3_000_000_000)
    program.sample(file, "_start;main;store", 30, time=4_000_000_000, pid=2)
    return file.write(tmp_path_factory.mktemp("report") / "perf.data")


def rows(recording, *flags):
    return report(recording, "--sort", "symbol", *flags)["events"][0]["rows"]


def test_rows_hold_own_and_inclusive_periods_and_count_recursion_once(recording):
    assert [tuple(row.values()) for row in rows(recording)] == [
        ("hash", 60, 60000, 60000), ("store", 30, 30000, 30000), ("walk", 10, 10000, 30000),
        ("_start", 0, 0, 100000), ("main", 0, 0, 100000), ("parse", 0, 0, 40000)]


def test_without_children_only_rows_with_samples_remain(recording):
    assert [row["symbol"] for row in rows(recording, "--no-children")] == ["hash", "store", "walk"]


@pytest.mark.parametrize("key, expected", [
    ("comm", {"app": 70, "other": 30}), ("pid", {1: 70, 2: 30}), ("tid", {1: 70, 2: 30}),
    ("cpu", {0: 80, 1: 20}), ("section", {0: 100}), ("dso", {"program": 100}),
    ("srcline", {"program.c:5": 60, "program.c:6": 30, "program.c:4": 10})])
def test_each_sort_key(recording, key, expected):
    assert samples_by(key, recording) == expected


@pytest.mark.parametrize("flags, expected", [
    (["--comm", "other"], {"store": 30}), (["--pid", "2"], {"store": 30}),
    (["--tid", "1"], {"hash": 60, "walk": 10}), (["--cpu", "1-3"], {"hash": 20}),
    (["--time", "1.5,3"], {"hash": 20, "walk": 10}), (["--time", "3.000000001,"], {"store": 30}),
    (["--symbol", "walk,store"], {"walk": 10, "store": 30}),
    (["--through", "walk"], {"hash": 20, "walk": 10}),
    (["--dso", "program", "--section", "0"], {"hash": 60, "store": 30, "walk": 10}),
    (["--dso", "libc.so.6"], {}), (["--section", "1"], {})])
def test_each_filter(recording, flags, expected):
    assert samples_by("symbol", recording, *flags) == expected
    assert bareperf("script", "-i", recording, *flags).stdout.count("\n\n") == sum(
        expected.values())


def tree_of(recording, symbol, member, *flags):
    row, = (row for row in rows(recording, f"--{member}", *flags) if row["symbol"] == symbol)
    return [(step["depth"], step["symbol"], step["samples"]) for step in row[member]]


def test_callee_and_caller_trees(recording):
    assert tree_of(recording, "main", "callees") == [
        (1, "parse", 40), (2, "hash", 40), (1, "store", 30), (1, "walk", 30), (2, "walk", 30),
        (3, "walk", 20), (4, "hash", 20)]
    assert tree_of(recording, "walk", "callers") == [
        (1, "main", 30), (2, "_start", 30), (1, "walk", 30)]
    assert tree_of(recording, "walk", "callees") == [(1, "walk", 30), (1, "hash", 20)]
    assert "-> 30.00% walk (recursion)\n" in bareperf("report", "-i", recording).stdout
    assert tree_of(recording, "walk", "callers", "--no-children") == [
        (1, "walk", 10), (2, "main", 10), (3, "_start", 10)]
    assert tree_of(recording, "main", "callees", "-g", "35") == [(1, "parse", 40), (2, "hash", 40)]


@pytest.mark.parametrize("member, direction", [("callees", 1), ("callers", -1)])
def test_a_path_counts_each_sample_that_holds_it_anywhere(tmp_path, member, direction):
    chance = random.Random(17)
    drawn = [(chance.choices("abcd", k=chance.randint(1, 12)), chance.randint(1, 9))
             for _ in range(60)]
    folded = tmp_path / "stacks.txt"
    folded.write_text("".join(f"app;{';'.join(stack)} {count}\n" for stack, count in drawn))

    expected = collections.Counter()
    for stack, count in drawn:
        stack = "".join(stack)[::direction]
        paths = {stack[start:end + 1] for start in range(len(stack))
                 for end in range(start + 1, len(stack))}
        expected.update({path: count for path in paths if path[0] not in path[1:-1]})

    found = {}
    for row in rows(folded, f"--{member}", "-g", "0"):
        path = row["symbol"]
        for step in row[member]:
            path = path[:step["depth"]] + step["symbol"]
            found[path] = step["samples"]
            assert step.get("recursive", False) == (path[-1] == path[0])
    assert found == expected


def test_the_text_report(recording):
    text = bareperf("report", "-i", recording, "--no-children", "--rows", "1").stdout
    assert text == """\
# 100 samples, 0 lost; 100.0% named; 100.0% of stacks complete

# cpu-clock: 100 samples, 100.000 us
#     Self  Samples  Task  Object   Symbol
    60.00%       60  app   program  hash
            |<- 40.00% parse
            |          main
            |          _start
            `<- 20.00% walk
                       walk
                       walk
                       main
                       _start

"""


def test_folded_lines_weigh_periods_by_default(recording):
    lines = bareperf("export", "-i", recording, "--format", "folded").stdout.splitlines()
    assert "app;_start;main;walk;walk;walk;hash 20000" in lines
    assert len(lines) == 4


def test_several_inputs_merge(recording):
    assert samples_by("symbol", recording, "-i", recording) == {
        "hash": 120, "store": 60, "walk": 20}


def test_broken_stacks_and_missing_names_come_with_a_remedy(program, tmp_path):
    file = program.recording()
    file.mmap(1, 0x1000, 0x1000, "/none/libgone.so")
    program.sample(file, "_start;main;hash", 25)
    program.sample(file, "hash", 50)
    for _ in range(25):
        file.sample(0x1800)
    warnings = bareperf("report", "-i", file.write(tmp_path / "a")).stderr
    assert "50.0% of the stacks are broken" in warnings and "record -g" in warnings
    assert "25.0% of the samples have no name, in libgone.so" in warnings


@pytest.fixture(scope="module")
def large(program, tmp_path_factory):
    """Enough random stacks to fill several slices, and their true counts."""
    chance = random.Random(3)
    file = program.recording()
    for pid in (2, 3):
        program.start(file, pid, f"app{pid}")
    truth = collections.Counter()
    for _ in range(400):
        pid = chance.choice([2, 3])
        stack = ["main"] + chance.choices(["parse", "walk", "hash"], k=chance.randrange(200))
        count = chance.randrange(1, 40)
        program.sample(file, ";".join(stack), count, pid=pid, time=chance.randrange(1, 50))
        truth[f"app{pid}", *stack] += count
    return file.write(tmp_path_factory.mktemp("large") / "perf.data"), truth


def test_random_stacks_sum_as_a_plain_count_does(large):
    path, truth = large
    assert stacks(path) == truth
    for row in rows(path):
        assert row["children"] == 1000 * sum(
            count for stack, count in truth.items() if row["symbol"] in stack)


@pytest.mark.parametrize("command", [["report"], ["script"], ["export", "--format", "folded"]])
def test_output_does_not_depend_on_the_number_of_cores(large, command):
    outputs = {bareperf(*command, "-i", large[0], text=False,
                        env={**os.environ, "BAREPERF_THREADS": threads}).stdout
               for threads in "13"}
    assert len(outputs) == 1


def test_hostile_names_stay_inert(tmp_path):
    file = pf.PerfFile()
    file.event("clock\x1b[2J")
    file.comm(1, b"a;b\n\x1b[31m\xff\"")
    file.mmap(1, 0x1000, 0x1000, "/none/\x1b]0;title\x07\u202e")
    file.sample(0x1800)
    path = file.write(tmp_path / "a")
    for command in (["report"], ["script"], ["export", "--format", "folded"]):
        done = bareperf(*command, "-i", path, errors="strict")
        assert all(line.isprintable() for line in (done.stdout + done.stderr).split("\n"))
    assert stacks(path) == {('a:b\\x0a\\x1b[31m\\xff"', "[unknown]"): 1}
    assert samples_by("comm", path) == {'a;b\n\x1b[31m\ufffd"': 1}


def test_names_in_text_are_demangled_unless_asked_not_to(tmp_path):
    path = tmp_path / "stacks.txt"
    path.write_text("app;main;_ZN1n1fEv 3\n")
    assert samples_by("symbol", path) == {"n::f": 3}
    assert samples_by("symbol", path, "--no-demangle") == {"_ZN1n1fEv": 3}


def test_large_counts_keep_their_column(tmp_path):
    path = tmp_path / "stacks.txt"
    path.write_text("app;main;parse 9000000000\napp;main;hash 1000\n")
    lines = bareperf("report", "-i", path, "--no-children", "-g", "none", "-s", "symbol").stdout
    assert lines.splitlines()[-3:] == ["#     Self     Samples  Symbol",
                                       "   100.00%  9000000000  parse",
                                       "     0.00%        1000  hash"]
