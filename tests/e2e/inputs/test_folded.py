"""Folded stacks, as other tools and our own export write them."""

import pytest

from support import command, stream
from support.perf_file import PerfFile


def shares(recording):
    event, = recording.report("--sort", "symbol", "--no-children")["events"]
    return {row["symbol"]: round(100 * row["period"] / event["period"], 1)
            for row in event["rows"] if row["period"]}


@pytest.mark.parametrize("counts", [("0.4", "0.3", "0.45", "1.6"), (".04", "3e-2", "0.045", "0.16"),
                                    ("4e+11", "3e11", "450000000000.5", "1600000000000")])
def test_fractions_keep_their_shares(saved, counts):
    names = ["load", "parse", "draw", "save"]
    recording = saved("".join(f"mill;main;{name} {count}\n" for name, count in zip(names, counts)))
    assert shares(recording) == {"save": 58.2, "draw": 16.4, "load": 14.5, "parse": 10.9}


def test_the_second_of_two_counts_is_used(saved):
    recording = saved("a;main;grind 30 55\na;outer;grind 10 5\na;main;save 20 40\na;gone 9 0\n")
    assert shares(recording) == {"grind": 60, "save": 40}
    assert "the second is used" in recording.notices()


def test_a_name_may_end_with_a_number(saved):
    assert shares(saved("a;phase 1 30\na;main 10\n")) == {"phase 1": 75, "main": 25}


def test_any_task_name_survives_our_export(saved):
    names = ["#1", "# a", " lead", "[1.5] x", "09:41:07", "12:00:00 job", "a 1 2.0: x: y", "7",
             "a\\x41", "no\xa0break", "tab\tbed", "PERF_RECORD_X", "x 1"]
    for some in [names, *([name] for name in names)]:
        file = PerfFile()
        file.event()
        for pid, name in enumerate(some, 1):
            file.comm(pid, name)
            file.sample(0x1000, pid=pid)
        text = saved(file.as_file(), None).run("export", "--format", "folded").stdout
        assert saved(text, None).by("comm") == dict.fromkeys(some, 1000), text


def test_files_that_are_used_together_agree_on_the_first_name(saved):
    before = saved("main;parse 5000\nmain;draw 5000\n")
    after = saved("main;parse 5000\nmain;draw 5000\nmain 1\n")
    for one, other in ((before, after), (after, before)):
        command.bareperf("diff", one.path, other.path, "--children", "--fail-above", 5)
        rows = command.report(one.path, "-i", other.path, "--sort", "symbol")["events"][0]["rows"]
        assert {row["symbol"]: row["children"] for row in rows}["main"] == 20001


def test_addresses_are_named_afterwards(saved):
    text = f"app;{stream.MAIN + 4:#x};{stream.FILTER:#x} 3\n"
    assert saved(text).stacks() == {("app", "main", "filter"): 3}
    assert "--elf" in saved(text, None).notices()


def test_marks_of_cut_stacks_do_not_say_how_many_are_complete(saved):
    shown = saved("a;begin;work 70\na;[cut];work 30\n").run("report", "--stdio")
    assert "30.0% of stacks cut" in shown.stdout and "30.0% of the stacks" in shown.stderr
    assert "complete" not in shown.stdout + shown.stderr
