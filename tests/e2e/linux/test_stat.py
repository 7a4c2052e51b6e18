"""stat, against programs whose counts are known."""

import csv
import json
import os
import signal

import pytest

from measuring import NOBODY, wait_until
from support import machine
from support.command import error_line


def test_counts_threads_and_children(me):
    for mode in ("thread", "fork"):
        assert 100e6 <= me.counts("task-clock", "split", 100, mode)["task-clock"] < 400e6
    assert me.counts("task-clock", "--no-inherit", "split", 100, "fork")["task-clock"] < 50e6


def test_clock_is_in_microseconds_and_cpu_clock_in_nanoseconds(me):
    counts = me.counts("clock,cpu-clock", "split", 50)
    assert counts["clock"] == pytest.approx(counts["cpu-clock"] / 1000, rel=0.02)


def test_page_faults_follow_the_pages_touched(ordinary):
    result = ordinary.stat("-e", "page-faults", "known", "touch", 5000)
    [event] = result["events"]
    assert 5000 <= event["count"] < 5200
    assert event["user_only"] is True
    assert event["metric"] == pytest.approx(event["count"] / result["elapsed_s"], rel=0.001)


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_task_switches_are_counted_with_or_without_privilege(user, request):
    counts = request.getfixturevalue(user).counts("task-switch,context-switches:u", "sh", "-c",
                                                  "known sleep 100; known sleep 100")
    assert all(200 <= count < 260 for count in counts.values()), counts


def test_migrations_are_counted_without_privilege(ordinary):
    first, second, *_ = [*os.sched_getaffinity(0), None]
    if second is None:
        pytest.skip("needs two CPUs")
    hops = [word for cpu in [first, second] * 5 for word in ("taskset", "-c", cpu)]
    assert 9 <= ordinary.counts("cpu-migrations", *hops, "true")["cpu-migrations"] <= 20


def test_allocations_are_counted_across_forks_and_the_probe_is_removed(root):
    machine.need_mounts()

    def allocations(count):
        script = f"known malloc {count}; known malloc {count}; true"
        return root.counts("mem-alloc", "sh", "-c", script)["mem-alloc"]

    assert allocations(1500) - allocations(1000) == 1000
    with root.start("bareperf", "stat", "-e", "mem-alloc", "true") as process:
        process.communicate()
    assert process.returncode == 0
    probes = root.run("unshare", "--mount", "sh", "-c",
                      "mount -t tracefs none /mnt && cat /mnt/uprobe_events").stdout
    assert f"alloc_{process.pid}_" not in probes


def test_an_allocator_that_was_not_seen_is_not_a_zero(root):
    [event] = root.stat("-e", "mem-alloc", "known", "getppid", 1)["events"]
    assert event["count"] is None and "allocator" in event["reason"]


def test_futex_waits_are_counted_and_wakes_are_not(root):
    counts = root.counts("mux-pend,syscalls:sys_enter_futex", "known", "futex", 200)
    assert counts == {"mux-pend": 200, "syscalls:sys_enter_futex": 400}


def test_interrupts_include_the_timer_tick(root):
    assert root.counts("irq-in", "split", 200)["irq-in"] >= 15


def test_tracepoints_take_wildcards(root):
    assert root.counts("syscalls:sys_*_getppid", "known", "getppid", 77) == {
        "syscalls:sys_enter_getppid": 77, "syscalls:sys_exit_getppid": 77}
    assert "'sched:sched_switch'" in error_line("stat", "-e", "sched:sched_swich", "true", status=2)


def test_what_needs_privilege_says_so_and_is_no_zero(ordinary):
    events = ordinary.stat("-e", "irq-in,mem-alloc,sched:sched_switch,cgroup-switches,faults:k",
                           "known", "sleep", 5)["events"]
    assert len(events) == 5
    for event in events:
        assert event["count"] is None and "root" in event["reason"], event


def test_a_missing_pmu_is_named(me, no_pmu):
    for event in me.stat("-e", "cycles,instruction,dcache-miss,r11", "true")["events"]:
        assert event["count"] is None and "no hardware counters" in event["reason"]


def test_seccomp_is_named_and_rusage_fills_in(me):
    events = me.stat("-e", "task-switch,cpu-migrations", "known", "sleep", 50,
                     under=["forbid"])["events"]
    assert 50 <= events[0]["count"] < 80
    assert events[1]["count"] is None and "seccomp" in events[1]["reason"]


def test_repeats_give_the_mean_and_the_spread(me):
    script = "echo >> runs; known touch $(($(wc -l < runs) * 10000))"
    result = me.stat("-r", 3, "-e", "page-faults", "sh", "-c", script)
    assert result["runs"] == 3
    assert result["events"][0]["count"] == pytest.approx(20000, abs=600)
    assert result["events"][0]["stddev"] == pytest.approx(10000, abs=100)


@pytest.mark.parametrize("user", ["me", "ordinary"])
def test_intervals_and_cpus_add_up_to_the_total(user, request):
    result = request.getfixturevalue(user).stat("-I", 50, "-A", "-e", "task-switch,page-faults",
                                                "known", "sleep", 300)
    assert len(result["intervals"]) >= 3
    for index, total in enumerate(result["events"]):
        assert total["count"] > 0
        assert sum(part["events"][index]["count"] for part in result["intervals"]) == total["count"]
        assert sum(cpu["count"] for cpu in total["cpus"]) == total["count"]


def test_csv_has_the_columns_of_perf(me):
    done = me.run("bareperf", "stat", "-x", ";", "-e", "task-clock,page-faults", "echo", "hello")
    assert done.stdout == "hello\n"
    clock, faults = csv.reader(done.stderr.splitlines(), delimiter=";")
    assert (clock[1], clock[2], clock[4]) == ("msec", "task-clock", "100.00")
    assert int(faults[0]) > 10 and faults[2] == "page-faults"


def test_text_goes_to_standard_error_with_the_commands_status(me):
    done = me.run("bareperf", "stat", "sh", "-c", "exit 7", status=7)
    assert done.stdout == ""
    assert all(word in done.stderr for word in ("task-clock", "CPUs busy", "cycles", "elapsed"))


def test_attaching_counts_every_thread_or_the_named_one(ordinary, running):
    pid = running(ordinary.start("split", 60000, "thread")).pid
    wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == 2)
    assert ordinary.counts("task-clock", "-P", pid, "--duration", 0.4)["task-clock"] > 5e6
    assert ordinary.counts("task-clock", "-t", pid, "sleep", 0.2)["task-clock"] < 1e6


def test_attaching_ends_with_the_process(me, running):
    pid = running(me.start("sleep", 2)).pid
    assert me.stat("-P", pid)["elapsed_s"] < 30


def test_the_whole_system_has_a_clock_for_each_cpu(root):
    result = root.stat("-a", "-e", "cpu-clock", "sleep", 0.5)
    assert result["events"][0]["metric"] == pytest.approx(os.cpu_count(), rel=0.25)


def test_an_interrupt_still_gives_the_counts(me, running):
    process = running(me.start("bareperf", "stat", "--format", "json", "-o", "counts.json",
                               "sh", "-c", "touch started; exec sleep 60"))
    wait_until((me.folder / "started").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 128 + signal.SIGTERM
    assert json.loads((me.folder / "counts.json").read_text())["events"][0]["count"] > 0


@pytest.mark.parametrize("flags, words", [(["-a"], "perf_event_paranoid=0"),
                                          (["-P", 1], "another user's")])
def test_what_is_out_of_reach_is_one_error(ordinary, flags, words):
    [line] = ordinary.run("bareperf", "stat", *flags, "true", status=1).stderr.splitlines()
    assert words in line


def test_a_set_user_id_program_is_no_row_of_zeros(ordinary, privileged_split):
    clock, migrations = ordinary.stat("-e", "task-clock,migrations", privileged_split,
                                      100)["events"]
    assert clock["count"] >= 100e6
    assert migrations["count"] is None and "set-user-ID" in migrations["reason"]
    [line] = ordinary.record(privileged_split, 100, status=1).splitlines()
    assert "set-user-ID" in line
    for command in ("stat", "record"):
        said = ordinary.run("bareperf", command, "sh", "-c", f"{privileged_split} 200; true").stderr
        assert "went unmeasured" in said
    assert "unmeasured" not in ordinary.run("bareperf", "stat", "known", "fork", 500).stderr


def test_a_clock_for_one_mode_says_that_it_counts_both(me):
    assert "kernel time alike" in me.run("bareperf", "stat", "-e", "task-clock:u", "true").stderr


@pytest.mark.parametrize("command", ["stat", "record"])
def test_perfs_way_to_attach_for_a_time_gets_a_warning(me, command):
    def said(flag, *words):
        return me.run("bareperf", command, flag, os.getpid(), *words).stderr

    assert f"use -P {os.getpid()}" in said("-p", "sleep", 0)
    assert "use -P" not in said("-p", "true") + said("-c", "sleep", 0)


def test_a_readable_tracefs_gives_an_ordinary_user_system_calls_and_no_false_zero(root):
    """tracefs has one mode for all its mounts, so the user gets a copy of the few files needed."""
    tracepoints = "syscalls/sys_enter_futex sched/sched_switch irq/irq_handler_entry"
    script = f"""
        mkdir real && mount -t tracefs none real &&
            mount -t tmpfs none /sys/kernel/tracing || exit 77
        for name in {tracepoints}; do
            install -D -m 444 real/events/$name/id /sys/kernel/tracing/events/$name/id
        done
        exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \\
            bareperf stat --format json \\
            -e syscalls:sys_enter_futex,mux-pend,sched:sched_switch,irq-in known futex 40"""
    machine.need_mounts()
    if machine.sysctl("perf_event_paranoid") != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    done = root.run("unshare", "--mount", "sh", "-c", script)
    calls, waits, *others = json.loads(done.stdout)["events"]
    assert calls["count"] == 80
    assert waits["count"] == 40 or "perf_event_paranoid=1" in waits["reason"]
    assert all("perf_event_paranoid=1" in event["reason"] for event in others)
