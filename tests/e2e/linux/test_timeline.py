"""record --timeline and libbareperf's spans, as `bareperf latency` then sees them."""

import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from measuring import NOBODY, perf, wait_until
from support.command import BUILD_DIR, ROOT, run, stacks
from support.machine import need_perf

SOURCES = pathlib.Path(__file__).parent / "programs"
EVERYONE = pytest.mark.parametrize("who", ["root", "ordinary"])
LACKS = "the timeline lacks wake-ups"


@pytest.fixture(scope="module", autouse=True)
def spans_program(programs):
    shutil.copy(BUILD_DIR / "libbareperf.so.1", programs)
    is_sanitized = "SANITIZE:BOOL=ON" in (BUILD_DIR / "CMakeCache.txt").read_text()
    compiler = ["clang", "-fsanitize=address,undefined"] if is_sanitized else ["gcc"]
    run([*compiler, "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE",
         "-DBAREPERF_LINUX_LIBRARY", f"-I{ROOT}/include", SOURCES / "spans.c", "-o",
         programs / "spans", programs / "libbareperf.so.1", f"-Wl,-rpath,{programs}"])


def record(user, *words, **options):
    return user.run("bareperf", "record", "--timeline", *words, **options)


def latency(user):
    return json.loads(user.run("bareperf", "latency", "--format", "json").stdout)


def span_counts(user):
    return {span["name"]: span["duration"]["count"] for span in latency(user)["spans"]}


def traces_scheduler(said):
    if LACKS in said:
        pytest.skip("needs the scheduler's tracepoints")


@pytest.mark.parametrize("who, words", [
    ("root", "spans serve"), ("root", "-a spans serve inheriting"), ("ordinary", "spans serve"),
    ("ordinary", "--call-graph fp spans serve inheriting"), ("ordinary", "--timer spans serve")])
def test_one_slow_request_among_many_is_traced_to_the_lock_that_it_waited_for(who, words, request):
    user = request.getfixturevalue(who)
    inside, outside = map(int, record(user, *words.split()).stdout.split())
    found = latency(user)
    [span] = [span["duration"] for span in found["spans"] if span["name"] == "request"]
    assert span["count"] == 200 and inside <= span["max_ns"] <= outside
    assert span["p50_ns"] < inside / 100
    waits = [wait for wait in found["waits"] if wait["object"] == "cache_lock"]
    wait = max(waits, key=lambda wait: wait["duration"]["max_ns"])
    assert (wait["kind"], wait["comm"], wait["holder"]) == ("mutex", "spans", "compactor")
    assert inside / 2 < wait["duration"]["max_ns"] < 2 * inside
    is_exact = "--timer" not in words  # which sees a wait's ends late, and may split it
    if is_exact:
        assert len(waits) == wait["duration"]["count"] == 1 and wait["duration"]["max_ns"] <= inside

    text = user.run("bareperf", "latency", "--stdio").stdout
    worst = text[text.index("Worst span request"):].split("\n\n")[0]
    assert "blocked on mutex cache_lock, held by compactor" in worst.splitlines()[2]
    assert "look_up < serve" in " ".join(worst.split())
    if is_exact:
        [stack] = stacks(user.data, "--event", "offcpu-time", "--span", "request", "--slower-than",
                         f"{inside // 2}ns")
        assert "look_up" in stack


@EVERYONE
def test_each_wait_has_its_kind_and_its_object(who, request):
    user = request.getfixturevalue(who)
    record(user, "spans", "kinds")
    waits = {(wait["kind"], re.sub(r"\+.*", "", wait["object"] or "")): wait["holder"]
             for wait in latency(user)["waits"] if wait["duration"]["max_ns"] > 50e6}
    assert set(waits.values()) == {None}
    assert {("event", "changed"), ("io", "read"), ("delay", "")} <= set(waits)
    # Without its debug symbols, glibc leaves the functions of these two unnamed.
    assert ("semaphore", "is_held") in waits or ("futex", "is_held") in waits
    assert len(waits) == 5


def test_a_lock_is_found_where_the_kernel_may_be_measured_but_hides_its_symbols(root):
    os.chown(root.folder, NOBODY, -1)
    said = root.run("setpriv", "--reuid", NOBODY, "--inh-caps", "+perfmon", "--ambient-caps",
                    "+perfmon", "bareperf", "record", "--timeline", "spans", "serve").stderr
    assert LACKS in said and "has no stack" not in said
    assert ("mutex", "cache_lock", "compactor") in {
        (wait["kind"], wait["object"], wait["holder"]) for wait in latency(root)["waits"]}


def test_root_gets_wake_ups_wakers_and_kernel_frames(root):
    traces_scheduler(record(root, "spans", "serve").stderr)
    assert {"spans", "compactor"} <= {task["comm"] for task in latency(root)["tasks"]}
    [stack] = [s for s in stacks(root.data, "--event", "offcpu-time") if "look_up" in s]
    assert any(re.search("sys_futex|do_futex", frame) for frame in stack)
    assert stack[-1] not in ("schedule", "__schedule")
    text = root.run("bareperf", "latency", "--stdio", "--worst", 9).stdout
    assert "woken by compactor" in text


def test_root_sees_which_other_program_took_the_cpu(root, running):
    cpu = min(os.sched_getaffinity(0))
    running(root.start("taskset", "-c", cpu, "split", 60000))
    traces_scheduler(record(root, "taskset", "-c", cpu, "spans", "work").stderr)
    text = root.run("bareperf", "latency", "--stdio").stdout
    assert re.search("(preempted by|off its CPU while) split", text)
    shares = json.loads(root.run("bareperf", "report", "--format", "json", "--sort", "comm").stdout)
    assert "split" not in json.dumps(shares)


@EVERYONE
def test_a_priority_inversion_is_named_with_its_three_tasks(who, request):
    user = request.getfixturevalue(who)
    record(user, "taskset", "-c", min(os.sched_getaffinity(0)), "spans", "invert")
    text = " ".join(user.run("bareperf", "latency", "--stdio").stdout.split())
    assert re.search(r"[Ii]nversion.*spans.*cache_lock.*low.*middle", text), text


def test_record_and_report_agree_on_what_an_ordinary_user_lacks(ordinary):
    said = record(ordinary, "known", "sleep", 200).stderr
    report = ordinary.run("bareperf", "report", "--stdio")
    [lacks] = re.findall(f"{LACKS}.*", said)
    [stackless] = re.findall(r"([\d.]+%) of the waiting time has no stack", said)
    assert lacks in report.stderr and lacks in ordinary.run("bareperf", "latency").stderr
    assert f"{stackless} of the waiting time has no stack" in report.stderr
    assert f"no stack for {stackless} of the waiting" in report.stdout
    assert "broken" not in report.stderr and "no name" not in report.stderr
    assert latency(ordinary)["tasks"] == []


@pytest.mark.parametrize("who, flags", [("root", []), ("ordinary", ["-z"]),
                                        ("ordinary", ["--timer"])])
def test_spans_last_through_threads_fork_exec_and_a_kill(who, flags, request):
    user = request.getfixturevalue(who)
    assert "lost" not in record(user, *flags, "spans", "branch").stderr
    assert {name: count for name, count in span_counts(user).items() if count} == {
        "thread": 1000, "parent": 1, "child": 1000, "after fork": 1000, "before death": 7}


def test_spans_that_find_the_ring_full_are_counted_and_never_guessed(me):
    said = record(me, "spans", "flood", 100000).stderr
    lost, kept = map(int, re.search(r"(\d+) begins and ends of spans were lost, against (\d+)",
                                    said).groups())
    assert lost + kept == 200000 and kept >= 60000
    assert f"{lost} begins and ends" in me.run("bareperf", "latency").stderr
    assert kept // 2 - 2 <= span_counts(me)["flood"] <= kept // 2


def test_a_span_outlasts_the_loss_of_stacks_but_not_that_of_switches(root):
    # Each CPU has its own rings, so a program that moved could stay within all of them.
    stall = ["taskset", "-c", min(os.sched_getaffinity(0)), "spans", "stall"]
    said = record(root, "-m", "512K", *stall, 100).stderr
    assert "records were lost" in said and span_counts(root) == {"stalled": 1, "later": 1}
    record(root, "-m", "64K", *stall, 2000)
    assert {name for name, count in span_counts(root).items() if count} == {"later"}
    assert re.search("Left out.*los.*1 span", root.run("bareperf", "latency", "--stdio").stdout)
    need_perf()
    perf("script", root.data)


def test_spans_in_a_signals_handler_are_kept_or_counted(me):
    done = record(me, "spans", "interrupt")
    counts = re.search(r"(?:(\d+) begins and ends of spans were lost, against|recorded) (\d+)",
                       done.stderr).groups("0")
    assert sum(map(int, counts)) == 2 * int(done.stdout)
    assert set(span_counts(me)) <= {"main", "handler"}


def test_a_span_makes_no_system_call_after_its_threads_first(me):
    record(me, "spans", "sealed")
    assert span_counts(me) == {"first": 1, "sealed": 1000}


def test_a_name_is_copied_and_cut_to_its_limit(me):
    name = "\x1b[31m" + "x" * 60
    record(me, "spans", "mark", name, 3)
    assert span_counts(me) == {name[:40]: 3}
    assert "\x1b" not in me.run("bareperf", "latency", "--stdio").stdout


@pytest.mark.parametrize("setting", [{}, {"BAREPERF_SPANS": "bareperf-gone"}])
def test_unrecorded_spans_do_nothing(me, setting):
    done = me.run("spans", "mark", "idle", 1000, env={**me.options["env"], **setting})
    assert (done.stdout, done.stderr, list(me.folder.iterdir())) == ("", "", [])


def test_a_program_that_scribbles_on_its_ring_loses_only_spans(me):
    assert "spans were lost" in record(me, "spans", "scribble").stderr
    assert latency(me)["waits"]


def say(server, line):
    print(line, file=server.stdin, flush=True)
    assert server.stdout.readline() == f"{line}\n"


def rings(server, pid):
    """Make the server mark spans, and return the inodes of its rings."""
    say(server, "probe")
    with open(f"/proc/{pid}/maps", encoding="utf-8") as maps:
        return {line.split()[4] for line in maps if "memfd:bareperf" in line}


def attach_twice(user, server, pid):
    for name in "first", "second":
        say(server, "before")
        old_rings = rings(server, pid)
        recorder = user.start("bareperf", "record", "--timeline", "-P", pid)
        try:
            wait_until(lambda old=old_rings: rings(server, pid) - old)
            say(server, name)
        finally:
            recorder.terminate()
            recorder.communicate()
        counts = span_counts(user)
        assert counts[name] == 3 and set(counts) == {"probe", name}


def test_a_running_program_gives_its_spans_to_each_recorder_in_turn(me, running):
    server = running(me.start("spans", "obey", stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    with server.stdout:
        attach_twice(me, server, server.pid)


def test_root_gets_the_spans_of_another_users_program_in_a_container(root, running):
    container = "unshare --net --pid --time --monotonic 1000 --fork --kill-child".split()
    if root.run(*container, "true", status=None).returncode:
        pytest.skip("needs the right to make namespaces")
    server = running(root.start(*container, "setpriv", "--reuid", NOBODY, "spans", "obey",
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    with server.stdout:
        say(server, "ready")
        with open(f"/proc/{server.pid}/task/{server.pid}/children", encoding="ascii") as children:
            attach_twice(root, server, int(children.read()))


@EVERYONE
@pytest.mark.parametrize("flags", [[], ["-z"], ["-o", "-"]])
def test_perf_opens_the_file(who, flags, request):
    need_perf()
    user = request.getfixturevalue(who)
    written = record(user, *flags, "spans", "serve", text=False).stdout
    assert "look_up" in perf("script", written if "-o" in flags else user.data)


def test_a_timeline_of_some_cpus_is_refused(me):
    assert "cannot go with -C" in record(me, "-C", 0, "true", status=2).stderr
