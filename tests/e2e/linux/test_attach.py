"""Attaching to a process with its children, and by name, user and cgroup."""

import gzip
import json
import os
import pathlib
import re
import shlex
import shutil
import signal
import uuid

import pytest

from measuring import UNASSIGNED_UID, wait_until
from support.command import error_line, samples_by
from support.machine import perf_counts

PAGES = 20  # as in family.c


def start_family(user, running, program="family", **options):
    """Return the server, and the command that sets its children to work and waits for them."""
    done = user.folder / "done"
    done.unlink(missing_ok=True)
    user.run("mkfifo", done)
    server = running(user.start(program, done, **options))
    assert server.stderr.readline() == "ready\n"
    return server, ["sh", "-c", f"kill -USR1 {server.pid}; cat {done} >workers"]


def workers(user):
    return int((user.folder / "workers").read_text())


def assert_each_child_once(user, *words):
    assert "too fast" not in user.record("-e", "page-faults:u", "-c", "1", "-m", "4M", *words)
    touches = samples_by("pid", user.data, "-S", "touch")
    assert len(touches) == workers(user)
    assert set(touches.values()) <= {PAGES, PAGES + 1}  # the code may fault too


@pytest.mark.parametrize("attempt", range(3))
def test_children_that_come_and_go_are_sampled_once_without_privilege(ordinary, running, attempt):
    server, work = start_family(ordinary, running)
    assert_each_child_once(ordinary, "-P", server.pid, "--with-children", *work)


@pytest.mark.parametrize("attempt", range(3))
def test_children_that_come_and_go_are_counted_once(root, running, attempt):
    call = "syscalls:sys_enter_getppid"
    if not perf_counts(call):
        pytest.skip("needs tracefs")
    server, work = start_family(root, running)
    counts = root.counts(call, "-P", server.pid, "--with-children", *work)
    assert counts == {call: workers(root) * PAGES}


def test_by_a_name_that_is_longer_than_the_kernel_keeps(ordinary, programs, running):
    program = shutil.copy(programs / "family", ordinary.folder / f"f{uuid.uuid4().hex}")
    _, work = start_family(ordinary, running, program)
    assert_each_child_once(ordinary, "--name", program.name, *work)


def test_by_user_and_never_the_recorder_itself(root, running):
    root.become(UNASSIGNED_UID - 1)
    _, work = start_family(root, running)
    assert_each_child_once(root, "-u", UNASSIGNED_UID - 1, *work)
    assert set(samples_by("comm", root.data)) == {"family"}


@pytest.fixture
def unit():
    """An empty cgroup, placed and named as systemd would."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    roots = [pathlib.Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("may not make a cgroup")
    name = f"bareperf-test-{uuid.uuid4().hex}"
    folder = roots[0] / f"{name}.slice" / f"{name}.service"
    folder.mkdir(parents=True)
    (folder / "cgroup.procs").chmod(0o666)
    yield folder
    if folder.exists():
        (folder / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (folder / "cgroup.events").read_text())
        folder.rmdir()
    folder.parent.rmdir()


def joining(unit):
    """Options that start a process in the cgroup."""
    file = os.open(unit / "cgroup.procs", os.O_WRONLY)
    return file, {"preexec_fn": lambda: os.write(file, b"0")}


@pytest.mark.parametrize("who", ["root", "ordinary"])
def test_by_unit_and_by_the_slice_above_it(request, unit, running, who):
    user = request.getfixturevalue(who)
    file, options = joining(unit)
    for name in [unit.stem, unit.parent]:
        _, work = start_family(user, running, **options)
        assert_each_child_once(user, "-G", name, *work)
        assert set(samples_by("comm", user.data)) == {"family"}
    os.close(file)


def test_a_process_that_joins_a_cgroup_later_counts_as_it_does_in_perf(root, unit):
    call = "syscalls:sys_enter_getppid"
    if not perf_counts(call):
        pytest.skip("needs tracefs")
    work = ["sh", "-c", f"echo 0 >{unit}/cgroup.procs; exec sh -c 'sh -c :; sh -c :'"]
    path = f"{unit.parent.name}/{unit.name}"
    theirs = root.run("perf", "stat", "-x,", "-a", "-e", call, "-G", path, *work).stderr
    assert root.counts(call, "-a", "-G", path, *work)[call] == int(theirs.split(",")[0]) > 0


def test_a_recording_ends_with_its_cgroup(root, unit, running):
    stat = running(root.start("bareperf", "stat", "-I", "10", "-e", "page-faults", "-G", unit))
    assert "page-faults" in stat.stderr.readline()
    unit.rmdir()
    assert "elapsed" in stat.communicate(timeout=60)[1] and stat.returncode == 0


@pytest.fixture
def idle_parent(ordinary, running):
    """A shell that waits for a busy child. Gives both of their ids."""
    shell = running(ordinary.start("sh", "-c", "yes >/dev/null & echo $! >&2; wait"))
    child = int(shell.stderr.readline())
    wait_until(lambda: pathlib.Path(f"/proc/{child}/comm").read_text() == "yes\n")
    yield shell.pid, child
    os.kill(child, signal.SIGKILL)


def work_of(pid):
    """A command that lasts until the process has run for another 60 ms."""
    spent = f"$(cut -d' ' -f1 /proc/{pid}/schedstat)"
    return ["sh", "-c", f"end=$(({spent} + 60000000)); until [ {spent} -gt $end ]; "
                        "do sleep 0.05; done"]


@pytest.mark.parametrize("flags", [[], ["--timer"], ["--timeline"]], ids=str)
def test_busy_children_are_named_with_a_command_that_includes_them(ordinary, idle_parent, flags):
    parent, child = idle_parent
    said = ordinary.record(*flags, "-P", parent, *work_of(child))
    assert f"yes ({child})" in said and "yes" not in samples_by("comm", ordinary.data)
    advice = shlex.split(re.search("to include them, run: (.*)", said)[1])
    assert "leaves out" not in ordinary.run(*advice).stderr
    assert samples_by("pid", ordinary.data, "-e", "cpu-clock").keys() - {parent} == {child}


def test_top_and_agent_take_the_same_flags(ordinary, idle_parent):
    scope = ["-P", idle_parent[0], "--with-children", "-F", "999", "--duration", "0.5"]
    assert " yes " in ordinary.run("bareperf", "top", "--stdio", *scope).stdout
    ordinary.run("bareperf", "agent", "-o", "profiles", *scope)
    found = list((ordinary.folder / "profiles").glob("*.gz"))
    assert found and any(b"yes" in gzip.decompress(path.read_bytes()) for path in found)


def test_per_thread_counts_add_up_and_are_labelled_as_in_perf(ordinary, idle_parent):
    parent, child = idle_parent
    ordinary.run("bareperf", "stat", "--per-thread", "-e", "task-clock,task-switch", "-j", "-o",
                 "counts.json", "-P", parent, "--with-children", *work_of(child))
    clock, switches = json.loads((ordinary.folder / "counts.json").read_text())["events"]
    for event in clock, switches:
        assert sum(thread["count"] for thread in event["threads"]) == event["count"]
    times = {(thread["comm"], thread["tid"]): thread["count"] for thread in clock["threads"]}
    assert times.pop(("yes", child)) > 50e6 and times == {("sh", parent): 0}

    words = ["stat", "--per-thread", "-x,", "-e", "task-clock", "--pid", child, *work_of(child)]
    ours, theirs = (ordinary.run(tool, *words).stderr.split(",") for tool in ["bareperf", "perf"])
    assert len(ours) == len(theirs) and (ours[0], ours[2]) == (theirs[0], theirs[2])


def test_another_users_processes_are_left_out_with_a_warning(root, programs, running):
    sleeper = shutil.copy("/bin/sleep", root.folder / uuid.uuid4().hex[:12])
    running(root.start(sleeper, "60"))
    root.become(UNASSIGNED_UID)
    words = ["bareperf", "stat", "--name", sleeper.name, "true"]
    assert "needs root or CAP_PERFMON" in root.run(*words, status=1).stderr
    running(root.start(sleeper, "60"))
    assert "1 of the tasks is left out" in root.run(*words).stderr


@pytest.mark.parametrize("words, status, cause", [
    ("--name no-such-program", 1, "no process named 'no-such-program' is running"),
    ("-u no-such-user", 1, "there is no user 'no-such-user'"),
    ("-G no-such-unit", 1, "'no-such-unit'"),
    ("-G one,two", 2, "takes one cgroup"),
    ("--name sh -P 1", 2, "cannot go with -P"),
    ("--with-children true", 2, "needs -P"),
    ("--per-thread true", 2, "needs threads that already run"),
])
def test_a_choice_of_nothing_says_why(me, words, status, cause):
    assert cause in error_line("stat", *words.split(), status=status)
