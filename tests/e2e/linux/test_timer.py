"""Recording where perf_event_open is forbidden."""

import os
import re
import signal
import statistics

import pytest

from measuring import assert_split, user_stacks, wait_until
from support.command import report


def state_of(pid):
    with open(f"/proc/{pid}/stat", encoding="ascii") as file:
        return file.read().rsplit(")", 1)[1].split()[0]


def shares_and_seconds(recording):
    [event] = report(recording, "--sort", "symbol")["events"]
    return ({row["symbol"]: 100 * row["period"] / event["period"] for row in event["rows"]},
            event["period"] / 1e9)


def unseen_seconds(said):
    return sum(map(float, re.findall(r"\(([\d.]+) s\) is in no sample", said)))


def assert_accounts_for(spent, sampled, said):
    """CPU time is in samples or in the warning, but for the 5% that the manual lets go unsaid."""
    assert sampled > spent / 2
    assert 0.95 * spent <= sampled + unseen_seconds(said) < 1.15 * spent


def test_seccomp_is_named_and_the_timer_takes_over(ordinary):
    said = ordinary.run("forbid", "bareperf", "record", "-g", "sh", "-c",
                        "split 2500 thread; true").stderr
    assert "seccomp" in said and "timer" in said and "paranoid" not in said
    shares, seconds = shares_and_seconds(ordinary.data)
    assert_split(shares)
    assert_accounts_for(2.5, seconds, said)
    for stack in user_stacks(ordinary.data):
        assert stack[0] == "split" and stack[-3:-1] == ("work", stack[-1].replace("leaf", "call"))


@pytest.mark.once  # a recorder that sanitizers slow down ticks late, which skews the shares
@pytest.mark.parametrize("mode", ["signals", "sleeps", "threads", "handlers"])
def test_time_goes_to_the_work_and_not_to_where_threads_stop(me, mode):
    me.record("-e", "cpu-clock:u", "-F", 5000, "interrupted", mode)
    by_events, _ = shares_and_seconds(me.data)
    shares = []
    for _ in range(3):
        said = me.record("--timer", "interrupted", mode)
        by_timer, seconds = shares_and_seconds(me.data)
        assert_accounts_for(0.8, seconds, said)
        shares.append(by_timer["leaf_60"])
    # While another test holds the recorder off its CPU, one run can be several points out.
    assert statistics.median(shares) == pytest.approx(by_events["leaf_60"], abs=5)


def test_time_that_no_sample_holds_is_reported(me, running):
    """A child of the command works while its recorder is stopped."""
    os.mkfifo(me.folder / "go")
    script = "read line < go; i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"
    process = running(me.start("bareperf", "record", "--timer", "sh", "-c",
                               f"sh -c 'echo $$ > new; mv new pid; {script}'; true"))
    wait_until((me.folder / "pid").exists)
    pid = int((me.folder / "pid").read_text())
    with open(me.folder / "go", "w", encoding="ascii") as gate:
        me.run("sleep", 0.2)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        gate.write("\n")
    wait_until(lambda: state_of(pid) in "Zt")
    process.send_signal(signal.SIGCONT)
    said = process.communicate(timeout=30)[1]
    assert unseen_seconds(said) > 4 * shares_and_seconds(me.data)[1]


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
