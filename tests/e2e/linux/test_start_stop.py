"""start, stop and read, each an invocation of its own."""

import os
import pathlib
import re
import signal
import subprocess

import pytest

from measuring import user_stacks, wait_until
from support import command, machine
from support.command import BAREPERF, error_line, samples_by


def cpu_ticks(process):
    return int(pathlib.Path(f"/proc/{process.pid}/stat").read_text().split()[13])


def let_it_work(process):
    goal = cpu_ticks(process) + 10
    wait_until(lambda: cpu_ticks(process) >= goal)


@pytest.fixture(params=["me", "ordinary"])
def user(request):
    user = request.getfixturevalue(request.param)
    user.options["env"]["XDG_RUNTIME_DIR"] = str(user.folder)
    yield user
    user.run("bareperf", "stop", status=None)


@pytest.fixture
def busy(user, running):
    return running(user.start("split", "60000"))


def test_two_sections_are_read_in_pieces_as_hex(user, busy):
    for words in (["1", "-g", "-e", "clock", "-p", "1000", "-P", busy.pid], ["2"]):
        user.run("bareperf", "start", *words)
        let_it_work(busy)
        recorder = re.search(r"already running \(process (\d+)",
                             user.run("bareperf", "start", status=1).stderr)[1]
        user.run("bareperf", "stop")
        wait_until(lambda: subprocess.run(["grep", "-qs", "State:.[^Z]",
                                           f"/proc/{recorder}/status"],
                                          check=False).returncode != 0)

    first = user.run("bareperf", "read", "6").stdout
    assert first == " 50 45 52 46\n 49 4c\n"
    user.data.write_text(first + user.run("bareperf", "read", "0x1000000").stdout)
    assert user.run("bareperf", "read", "100").stdout == ""
    assert set(samples_by("section", user.data)) == {1, 2}
    assert all("main" in stack for stack in user_stacks(user.data, "--section", "2"))


def test_sections_with_and_without_stacks_are_of_one_event(user, busy):
    for words in (["1"], ["2", "-g"]):
        user.run("bareperf", "start", "-e", "cpu-clock", "-P", busy.pid, *words)
        let_it_work(busy)
        user.run("bareperf", "stop")
    user.data.write_text(user.run("bareperf", "read", "0x1000000").stdout)
    (event,) = command.report(user.data, "--sort", "section")["events"]
    assert {row["section"] for row in event["rows"] if row["samples"]} == {1, 2}


def test_compressed_sections_are_all_read(user, busy):
    written = {}
    for section in (1, 2):
        user.run("bareperf", "start", "-P", busy.pid, "-z", section)
        let_it_work(busy)
        written[section] = int(re.search(r"wrote (\d+)", user.run("bareperf", "stop").stderr)[1])
    user.data.write_bytes(user.run("bareperf", "read", "--raw", text=False).stdout)
    assert samples_by("section", user.data) == written


def test_with_a_file_named_the_recording_goes_there(user, busy):
    user.run("bareperf", "start", "-P", busy.pid, "-o", "perf.data")
    let_it_work(busy)
    assert "perf.data" in user.run("bareperf", "stop").stderr
    assert next(iter(samples_by("symbol", user.data))) == "leaf_60"


def test_a_start_that_fails_leaves_nothing_to_stop(user):
    assert "no process 4194304" in user.run("bareperf", "start", "-P", "4194304", status=1).stderr
    assert "no measurement" in user.run("bareperf", "stop", status=1).stderr
    assert "no command" in user.run("bareperf", "start", "ls", status=2).stderr


def test_an_ordinary_user_must_name_what_to_measure(ordinary):
    ordinary.options["env"]["XDG_RUNTIME_DIR"] = str(ordinary.folder)
    assert "-P or -t" in ordinary.run("bareperf", "start", status=1).stderr


def test_a_folder_that_others_can_enter_is_refused(user):
    user.run("bareperf", "read")
    state, = user.folder.glob("bareperf-*")
    assert state.stat().st_mode & 0o777 == 0o700
    state.chmod(0o755)
    assert "not private" in user.run("bareperf", "read", status=1).stderr


def test_timer_sections_with_and_without_stacks_are_read_together(root, running):
    root.options["env"]["XDG_RUNTIME_DIR"] = str(root.folder)
    busy = running(root.start("split", "60000"))
    written = {}
    for section, flags in (1, []), (2, ["-g"]):
        root.run("bareperf", "start", "--timer", *flags, "-P", busy.pid, section)
        let_it_work(busy)
        written[section] = int(re.search(r"wrote (\d+)", root.run("bareperf", "stop").stderr)[1])
    root.data.write_bytes(root.run("bareperf", "read", "--raw", text=False).stdout)
    assert samples_by("section", root.data) == written


def test_stop_tells_of_a_recorder_that_was_killed(user, busy):
    user.run("bareperf", "start", "-P", busy.pid)
    assert "killed" not in user.run("bareperf", "stop").stderr
    user.run("bareperf", "start")
    said = user.run("bareperf", "start", status=1).stderr
    os.kill(int(re.search(r"process (\d+)", said)[1]), signal.SIGKILL)
    assert "was killed" in user.run("bareperf", "stop").stderr


def test_a_later_piece_says_that_it_needs_the_first(user, busy):
    user.run("bareperf", "start", "-P", busy.pid)
    let_it_work(busy)
    user.run("bareperf", "stop")
    assert user.run("bareperf", "read", "2000").stderr == ""
    later = user.run("bareperf", "read")
    assert "first piece" in later.stderr
    user.data.write_text(later.stdout)
    assert "needs the first" in error_line("report", "-i", user.data)


def test_a_reader_that_waits_does_not_hold_up_stop(user, busy):
    user.run("bareperf", "start", "--call-graph", "dwarf", "-P", busy.pid)
    let_it_work(busy)
    wait_until(lambda: next(user.folder.glob("bareperf-*/data")).stat().st_size > 200_000)
    with user.start("bareperf", "read", stdout=subprocess.PIPE) as reader:
        first = reader.stdout.readline()
        try:
            said = user.run("bareperf", "stop", timeout=20).stderr
        finally:
            first += reader.stdout.read()
    rest = user.run("bareperf", "read").stdout
    user.data.write_text(first + rest)
    assert sum(samples_by("comm", user.data).values()) == int(re.search(r"wrote (\d+)", said)[1])


FULL_SPOOL = """
mount -t tmpfs -o size=300k none "$XDG_RUNTIME_DIR"
"$1" start -q --call-graph dwarf -P "$2" 1
until grep -q '^e' "$XDG_RUNTIME_DIR"/*/log; do sleep 0.05; done
"$1" stop 2>&1 || echo "status $?"
mount -o remount,size=8m "$XDG_RUNTIME_DIR"
"$1" start -g -P "$2" 2
sleep 0.3
"$1" stop 2>&1
"$1" read --raw >"$3"
"""


def test_a_full_disk_is_named_and_spares_later_sections(root, running, tmp_path):
    machine.need_mounts()
    root.options["env"]["XDG_RUNTIME_DIR"] = str(tmp_path)
    busy = running(root.start("split", "60000"))
    said = command.run(["unshare", "--mount", "sh", "-ec", FULL_SPOOL, "sh", BAREPERF, busy.pid,
                        root.data], **root.options).stdout
    assert "No space left on device\nstatus 1" in said and "killed" not in said
    sections = samples_by("section", root.data)
    assert sections[1] > 10 and sections[2] == int(re.search(r"wrote (\d+)", said)[1])
