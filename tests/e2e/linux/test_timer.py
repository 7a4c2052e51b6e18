"""Recording where perf_event_open is forbidden."""

import os
import signal

from measuring import assert_split, user_stacks, wait_until
from support.command import report


def state_of(pid):
    with open(f"/proc/{pid}/stat", encoding="ascii") as file:
        return file.read().rsplit(")", 1)[1].split()[0]


def test_seccomp_is_named_and_the_timer_takes_over(ordinary):
    said = ordinary.run("forbid", "bareperf", "record", "-g", "sh", "-c",
                        "split 2500 thread; true").stderr
    assert "seccomp" in said and "timer" in said and "paranoid" not in said
    [event] = report(ordinary.data, "--sort", "symbol")["events"]
    assert_split({row["symbol"]: row["period"] for row in event["rows"]})
    assert 2.4e9 < event["period"] < 2.9e9
    for stack in user_stacks(ordinary.data):
        assert stack[0] == "split" and stack[-3:-1] == ("work", stack[-1].replace("leaf", "call"))


def test_an_event_that_was_asked_for_is_refused_with_an_offer(me):
    [line] = me.run("forbid", "bareperf", "record", "-e", "cpu-clock", "true",
                    status=1).stderr.splitlines()
    assert "seccomp" in line and "--timer" in line
    [line] = me.record("--timer", "-e", "page-faults", "true", status=2).splitlines()
    assert "page-faults" in line


def test_signals_and_statuses_pass_through(me):
    me.record("--timer", "sh", "-c", "trap 'exit 5' USR1; kill -USR1 $$; exit 6", status=5)
    assert "signal 11" in me.record("--timer", "known", "crash", 1, status=139)
    me.record("--timer", "known", "fork", 300)


def test_a_stopped_command_stays_stopped(me, running):
    process = running(me.start("bareperf", "record", "--timer", "sh", "-c",
                               "echo $$ > new; mv new pid; kill -STOP $$; touch resumed"))
    wait_until((me.folder / "pid").exists)
    pid = int((me.folder / "pid").read_text())
    me.run("sleep", 0.3)
    assert not (me.folder / "resumed").exists()
    wait_until(lambda: (me.folder / "resumed").exists() or os.kill(pid, signal.SIGCONT))
    assert process.wait(30) == 0


def test_a_process_runs_on_after_the_timer_has_left(root, running):
    pid = running(root.start("split", 60000)).pid
    root.record("--timer", "-g", "-P", pid, "--duration", 1)
    assert user_stacks(root.data)
    assert state_of(pid) == "R"


def test_a_process_out_of_reach_is_not_silently_left_out(root, ordinary, running):
    own, other = (running(user.start("sleep", 60)).pid for user in (ordinary, root))
    said = ordinary.record("--timer", "-P", f"{own},{other}", "--duration", 0.1, status=1)
    assert "ptrace" in said
