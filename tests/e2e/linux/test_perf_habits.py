"""What users of Linux perf type, checked against perf's own output."""

import collections
import re

import pytest

from measuring import perf
from support.command import bareperf, error_line, run, samples_by
from support.machine import need_perf, perf_counts

SOURCE = """
volatile long sum;
__attribute__((noinline)) void leaf(long n) { while (n--) sum++; }
__attribute__((noinline)) void left(void) { leaf(20000000); sum++; }
__attribute__((noinline)) void right(void) { leaf(10000000); sum++; }
int main(void) { left(); right(); return 0; }
"""
OWN = {"leaf", "left", "right", "main"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with a program, and perf's recordings of it: `flat`, and `chains`."""
    need_perf()
    folder = tmp_path_factory.mktemp("habits")
    run(["gcc", "-x", "c", "-", "-o", folder / "app"], input=SOURCE)
    for name, flags in [("flat", []), ("chains", ["-g"])]:
        run(["perf", "record", "-N", "--no-bpf-event", "--sample-cpu", "-e", "cpu-clock:u", *flags,
             "-o", folder / name, folder / "app"])
    return folder


def both(command, recording, *flags):
    """Our lines, and perf's."""
    return (bareperf(command, "-i", recording, *flags).stdout.splitlines(),
            perf(command, recording, *flags).splitlines())


@pytest.mark.parametrize("name", ["flat", "chains"])
@pytest.mark.parametrize("flags", [
    "-F comm,pid,tid,cpu,time,event,ip,sym,dso,period", "-F pid", "-F comm,tid", "-F time,period",
    "-F event,ip", "-F ip,sym,symoff", "-F +pid", "-F -period,-dso", "-G -F comm,ip,sym"])
def test_script_fields(made, name, flags):
    ours, theirs = both("script", made / name, "-S", "leaf", "--max-stack", "1", *flags.split())
    assert ours == theirs and len(ours) > 10


def test_script_keeps_the_innermost_frames(made):
    flags = ["-S", "leaf", "-F", "ip,sym", "--max-stack", "2"]
    ours, theirs = ([line.split()[1:] for line in lines]
                    for lines in both("script", made / "chains", *flags))
    assert ours == theirs and ["right"] in ours and ["main"] not in ours


@pytest.mark.parametrize("command", ["script", "report"])
def test_header(made, command):
    ours, theirs = ({line.rstrip() for line in lines}
                    for lines in both(command, made / "flat", "--header-only"))
    assert {line.split(" : ")[0] for line in ours & theirs} >= {
        "# hostname", "# os release", "# nrcpus avail", "# cmdline", "# time of first sample",
        "# time of last sample", "# sample duration"}
    assert "# event : name = cpu-clock:u, sample_freq = 4000" in ours
    parts = [bareperf(command, "-i", made / "flat", *flags).stdout
             for flags in (["--header"], ["--header-only"], [])]
    assert parts[0] == parts[1] + parts[2]


def chains_by_row(lines):
    """{a row's function: {chain: value}} within the program, whose callers the two name apart."""
    rows = collections.defaultdict(dict)
    for line in filter(None, lines):
        if line.startswith(" "):
            row = rows[line.rstrip(" -").split()[-1]]
        else:
            value, chain = line.split(" ", 1)
            row[tuple(name for name in chain.split(";") if name in OWN)] = value
    return {name: chains for name, chains in rows.items() if name in OWN}


@pytest.mark.parametrize("flags", [
    "--no-children -g folded", "--no-children -g folded,0,caller,count",
    "-g folded,0,caller,period", "--no-children -g folded,0,callee,count --max-stack 2"])
def test_folded_chains(made, flags):
    ours, theirs = map(chains_by_row, both("report", made / "chains", "--stdio", "-q", "--sort",
                                           "symbol", *flags.split()))
    assert ours == theirs and len(ours["leaf"]) == 2


def test_folded_chains_of_a_task_add_up_to_its_samples(made):
    row, *chains = bareperf("report", "-i", made / "chains", "-q", "--no-children", "--sort",
                            "comm", "-g", "folded,0,caller,count").stdout.strip().splitlines()
    assert sum(int(chain.split()[0]) for chain in chains) == int(row.split()[1])
    assert chains[0].endswith(";main;left;leaf")


@pytest.mark.parametrize("separator", [[], ["-t", ","]])
def test_report_fields(made, separator):
    flags = ["--stdio", "-q", "-F", "period,overhead,sample,dso,sym", *separator]
    ours, theirs = ([re.split(r" *, *| +", line.replace("[.] ", "").strip()) for line in lines]
                    for lines in both("report", made / "flat", *flags))
    assert ours[0] == theirs[0] and ours[0][3:] == ["app", "leaf"]


def test_a_name_cannot_add_a_column_or_a_formula(tmp_path):
    (tmp_path / "stacks").write_text("app;main;=f(a,b) 3\n")
    lines = bareperf("report", "-i", tmp_path / "stacks", "-g", "none", "-t", ",", "-F",
                     "sample,sym").stdout.splitlines()
    count, name = lines[-1].split(",")
    assert lines[-2] == "# Samples,Symbol" and count == "3"
    assert "f(a.b)" in name and not name.strip('"').startswith("=")


def test_buildid_list(made):
    for path, flags in [(made / "app", []), (made / "flat", ["-k"]), (made / "flat", ["-H"])]:
        ours, theirs = both("buildid-list", path, *flags)
        # perf also lists files that have no id.
        assert set(ours) == {line for line in theirs if not line.startswith(" ")} != set()
    ours, theirs = both("buildid-list", made / "flat")
    assert sorted(ours) == sorted(theirs)


def test_buildid_list_of_our_own_recording(me):
    me.record("-e", "cpu-clock", "split", "100")
    ours, theirs = both("buildid-list", me.data)
    assert set(ours) >= {line for line in theirs if not line.startswith(" ")}
    assert any(line.endswith("/split") for line in ours)


@pytest.mark.parametrize("tool", ["bareperf", "perf"])
def test_delay_leaves_out_the_start_and_keeps_the_names(me, tool):
    need_perf()
    me.run(tool, "record", "-N", "-o", me.data, "--delay", "700", "-e", "page-faults:u", "-c", "1",
           "sh", "-c", "cat /dev/null; sleep 1.5; ls")
    tasks = samples_by("comm", me.data)
    assert "ls" in tasks and "cat" not in tasks
    assert "[unknown]" not in samples_by("dso", me.data, "--comm", "sh")


def test_filter_applies_to_the_event_before_it(root):
    write, close = "syscalls:sys_enter_write", "syscalls:sys_enter_close"
    if not perf_counts(write):
        pytest.skip("needs tracefs")
    words = ["-e", close, "-e", write, "--filter", "count == 7", "sh", "-c",
             "echo 123456; echo 1; echo abcdef"]
    seen = []
    for tool in "bareperf", "perf":
        root.run(tool, "record", "-N", "-o", tool, *words)
        seen.append(collections.Counter(perf("script", root.folder / tool, "-F", "event").split()))
    assert seen[0] == seen[1] and seen[0][f"{write}:"] == 2 and seen[0][f"{close}:"]
    assert root.stat(*words)["events"][1]["count"] == 2


def test_branches_are_recorded_or_refused_as_perf_does(me):
    need_perf()
    theirs = me.run("perf", "record", "-N", "-o", "theirs", "-b", "split", "100", status=None)
    ours = me.run("bareperf", "record", "-b", "-g", "split", "100", status=None)
    assert (ours.returncode == 0) == (theirs.returncode == 0)
    if ours.returncode:
        assert "-b needs a hardware event" in ours.stderr
    else:
        assert re.search("0x[0-9a-f]+/0x", perf("script", me.data, "-F", "brstack"))


def test_every_command_of_perfs_is_answered():
    need_perf()
    for command in run(["perf", "--list-cmds"]).stdout.split():
        done = bareperf(command, "--help", status=None)
        assert done.returncode == 0 or "is a command of Linux perf; " in done.stderr, command


@pytest.mark.once
@pytest.mark.parametrize("command", ["record", "stat", "report", "script", "top", "annotate",
                                     "diff", "list", "c2c report", "buildid-list"])
def test_every_flag_of_perfs_is_answered(command):
    need_perf()
    usage = run(["perf", *command.split(), "-h"], status=None)
    rows = re.findall(r"^ {4}(?:(-\w)(?:, |\b)| {4}(?=--))(--[\w-]+)?", usage.stdout + usage.stderr,
                      re.MULTILINE)
    flags = [flag for row in rows for flag in row if flag]
    assert len(flags) > 5
    for flag in flags:
        # Whether or not it takes a value, the command goes no further than the flags.
        said = error_line(*command.split(), flag, "--?", "--?", status=2)
        assert not re.search(f"unknown flag {flag};", said)


@pytest.mark.parametrize("words, answer", [
    ("sched record", "bareperf record --timeline"),
    ("kmem", "use perf for that"),
    ("record -gi true", "-i is a flag of Linux perf; use --no-inherit"),
    ("report --no-group", "use perf for that"),
    ("script -F ip,brstack", "for another field, use perf"),
    ("script -F ip,+sym", "with + or -, or none"),
    ("report -q --format json", "shape text"),
    ("report -g graph,count", "as in -g folded,count"),
    ("record --filter fd==1 true", "must follow the -e"),
    ("record -e cpu-clock --filter fd==1 true", "is for tracepoints"),
    ("record --delay -1 true", "not a number of milliseconds"),
    ("record --delay 5 --off-cpu true", "report --time"),
    ("record -P true", "-P attaches to processes here, unlike perf's"),
    ("top -d 5", "use --delay"),
    ("top -s comm", "use --sort"),
    ("diff -C app a b", "to choose tasks, use -c"),
])
def test_answers(tmp_path, words, answer):
    assert answer in error_line(*words.split(), status=2, cwd=tmp_path)


def test_a_released_flag_with_another_meaning_says_so(made):
    flat = made / "flat"
    said = bareperf("report", "-i", flat, "--symbols", "leaf", status=None, cwd=made).stderr
    assert "--symbols takes an nm listing here, unlike perf's" in said and "use -S" in said
    said = bareperf("diff", "-c", "wdiff:1,2", flat, flat, status=None).stderr
    assert "-c chooses tasks here, unlike perf's" in said
    assert "unlike" not in bareperf("diff", "-c", "app", flat, flat).stderr
