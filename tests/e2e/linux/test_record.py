"""What record writes, as bareperf and Linux perf read it."""

import os
import shutil

import pytest

from measuring import (SPLIT, assert_split, assert_split_with_callers, perf,
                       perf_samples_by_symbol, user_stacks, wait_until)
from support.command import bareperf, report, samples_by, stacks


def periods_by_stack(recording, *flags):
    folded = bareperf("export", "-i", recording, "--format", "folded", *flags).stdout
    return {stack: int(period) for stack, period in
            (line.rsplit(" ", 1) for line in folded.splitlines())}


def period_under(function, periods):
    return sum(period for stack, period in periods.items() if function in stack.split(";"))


def leaves(samples):
    return {name: samples[name] for name in SPLIT}


def test_an_ordinary_user_gets_whole_stacks_without_frame_pointers(ordinary):
    assert "only user mode" in ordinary.record("-g", "split", 600)
    assert_split_with_callers(ordinary.data, "main", "work")
    assert all(stack[1] == "_start" for stack in user_stacks(ordinary.data))


@pytest.mark.parametrize("mode", ["thread", "fork"])
def test_threads_and_children_are_followed(me, mode):
    me.record("-g", "split", 400, mode)
    assert_split_with_callers(me.data, "work")


def test_frame_pointers_keep_the_caller_of_a_leaf(me):
    me.record("--call-graph", "fp", "split-fp", 300)
    assert_split_with_callers(me.data, "main", "work")
    assert "call_60" in perf("script", me.data)


def test_a_stack_far_beyond_8_kb_is_whole_and_a_cut_one_is_reported(me):
    me.record("-g", "split", 400, "deep", 50)
    assert_split_with_callers(me.data, "main", *["descend"] * 50, "work")
    me.record("-g", "split", 100, "deep", 100)
    assert "cut" in bareperf("report", "-i", me.data).stderr


@pytest.mark.once
def test_unwinding_at_once_is_20_times_smaller_than_perfs_stack_copies(root):
    def bytes_per_sample(name):
        [event] = report(root.folder / name)["events"]
        return (root.folder / name).stat().st_size / event["samples"]

    work = ["/usr/bin/python3", "-c", "import argparse, ast, inspect\n"
            "for _ in range(20): compile(ast.parse(inspect.getsource(argparse)), '', 'exec')"]
    root.record("-e", "cpu-clock", "-F", 2000, "-g", "-o", "ours", *work)
    root.run("perf", "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock", "-F", 2000,
             "--call-graph", "dwarf", "-o", "theirs", *work)
    assert bytes_per_sample("ours") * 20 < bytes_per_sample("theirs")


@pytest.mark.parametrize("flags", [[], ["-g"], ["-z"], ["--call-graph", "dwarf", "-z"],
                                   ["--timer", "-g"]], ids=" ".join)
def test_perf_finds_the_same_samples_in_each_symbol(me, flags):
    me.record(*flags, "split", 200)
    assert leaves(perf_samples_by_symbol(me.data)) == leaves(samples_by("symbol", me.data))


def test_we_find_the_same_samples_in_a_recording_of_perfs(me):
    me.run("perf", "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock:u", "-o", me.data,
           "split", 200)
    assert leaves(perf_samples_by_symbol(me.data)) == leaves(samples_by("symbol", me.data))


def test_stack_copies_can_be_kept_for_later(me):
    me.record("--call-graph", "dwarf,4096", "split", 400)
    assert me.data.stat().st_size > 400 * 4096
    assert perf("script", me.data, "--no-inline").count("call_60") > 150
    assert_split_with_callers(me.data, "main", "work")


def test_compression_shrinks_the_file(me):
    me.record("-z", "--call-graph", "dwarf", "split", 400)
    assert me.data.stat().st_size < 400 * 8192 / 10
    assert_split_with_callers(me.data, "main", "work")


def test_a_pipe_carries_the_recording_and_not_the_commands_output(me):
    done = me.run("bareperf", "record", "-o", "-", "sh", "-c", "echo hello; split 200", text=False)
    assert b"hello\n" in done.stderr
    me.data.write_bytes(done.stdout)
    assert leaves(perf_samples_by_symbol(done.stdout)) == leaves(samples_by("symbol", me.data))


def test_the_header_describes_this_machine(root, programs):
    root.record("split", 20)
    header = perf("report", root.data, "--header-only", "-I")
    assert os.uname().release in header and os.uname().nodename in header
    assert f"nrcpus online : {os.cpu_count()}" in header and "record split 20" in header
    build_ids = perf("buildid-list", root.data)
    assert "[kernel.kallsyms]" in build_ids and f"{programs}/split" in build_ids


def test_only_the_default_event_falls_back_to_the_clock(me, no_pmu):
    assert "cpu-clock rather than cycles" in me.record("true")
    assert [event["name"] for event in report(me.data)["events"]] == ["cpu-clock"]
    [line] = me.record("-e", "cycles", "true", status=1).splitlines()
    assert "cycles" in line and "no hardware counters" in line


@pytest.mark.parametrize("flags", [["-e", "clock", "-p", 2000], ["-e", "cpu-clock", "-c", 2000000],
                                   ["-e", "cpu-clock", "-F", 500]], ids=str)
def test_each_way_to_give_a_rate(me, flags):
    me.record(*flags, "split", 200)
    [event] = report(me.data)["events"]
    assert event["period"] == event["samples"] * 2000000
    assert 80 <= event["samples"] <= 140


def test_a_period_holds_for_software_events(me):
    me.record("-e", "page-faults", "-p", 100, "known", "touch", 10000)
    assert 98 <= report(me.data)["events"][0]["samples"] <= 101


def test_the_sample_mask_asks_for_call_chains(me):
    me.record("-s", "0x60", "split", 400)
    assert_split_with_callers(me.data, "main", "work")


def test_allocations_and_futex_waits_have_their_callers(root):
    root.record("-g", "-e", "mem-alloc,mux-pend", "sh", "-c", "known malloc 300; known futex 50")
    assert period_under("allocate", periods_by_stack(root.data, "--event", "mem-alloc")) == 300
    assert period_under("wait_on_futex", periods_by_stack(root.data, "--event", "mux-pend")) == 50


def test_perf_reads_the_fields_of_a_tracepoint(root):
    root.record("-g", "-e", "sched:sched_switch", "known", "sleep", 20)
    assert perf("script", root.data).count("prev_comm=known") >= 20


def test_an_ordinary_user_gets_task_switches_and_is_told_what_is_missing(ordinary):
    assert "without their place" in ordinary.record("-e", "task-switch", "known", "sleep", 100)
    assert 100 <= samples_by("comm", ordinary.data)["known"] < 130
    [line] = ordinary.record("-e", "irq-in", "true", status=1).splitlines()
    assert "irq-in" in line and "root" in line


def worst_wait_error(user, *flags):
    """Return by how many ns a function's waiting time lies outside what the program itself saw."""
    user.record("--off-cpu", *flags, "sh", "-c", "known waits 2 >waits; exec split 100")
    periods = periods_by_stack(user.data, "--event", "offcpu-time")
    assert period_under("work", periods) == 0
    assert "wait_long" in perf("script", user.data)
    timed = [int(word) for word in (user.folder / "waits").read_text().split()]
    waits = [(period_under("wait_long", periods), 600e6, sum(timed[::2])),
             (period_under("wait_short", periods), 200e6, sum(timed[1::2]))]
    return max(max(0.98 * asked - found, found - 1.02 * taken, 0) for found, asked, taken in waits)


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_off_cpu_time_goes_to_the_callers_that_wait(user, request):
    assert worst_wait_error(request.getfixturevalue(user)) == 0


def test_the_timer_places_waits_to_within_a_few_ticks(ordinary):
    """It sees a wait's ends only at a tick, so a run in which it is stalled tells nothing."""
    assert any(worst_wait_error(ordinary, "--timer") <= 20e6 for _ in range(3))


def test_waits_too_short_for_an_ordinary_users_stacks_are_owned_up_to(ordinary):
    assert "waiting time has no stack" in ordinary.record("--off-cpu", "known", "sleep", 200)


def test_a_wait_that_spans_the_whole_recording_is_there(me, running):
    pid = running(me.start("sleep", 60)).pid
    wait_until(lambda: "nanosleep" in open(f"/proc/{pid}/wchan", encoding="ascii").read())
    me.record("--off-cpu", "-P", pid, "--duration", 0.3)
    [(stack, period)] = periods_by_stack(me.data, "--event", "offcpu-time").items()
    assert "nanosleep" in stack and period >= 0.3e9


def test_attaching_finds_the_maps_and_threads_that_exist(ordinary, running):
    pid = running(ordinary.start("split", 60000, "thread")).pid
    wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == 2)
    ordinary.record("-g", "-F", 2000, "-P", pid, "--duration", 0.5)
    found = user_stacks(ordinary.data)
    assert found and all(stack[0] == "split" and stack[-3] == "work" for stack in found)


def test_the_whole_system_includes_the_command(root):
    root.record("-a", "-N", "sh", "-c", "echo $$ > pid; exec split 300")
    # Other tests' programs are in the recording too, and have functions of the same names.
    pid = int((root.folder / "pid").read_text())
    assert_split(samples_by("symbol", root.data, "--pid", pid))


def test_a_program_that_is_rebuilt_keeps_its_names(me, programs):
    program = me.folder / "program"
    shutil.copy(programs / "split", program)
    me.record(program, 300)
    shutil.copy(programs / "known", program)
    assert_split(samples_by("symbol", me.data))


def test_a_program_that_was_deleted_before_the_attach_has_names(ordinary, programs, running):
    program = ordinary.folder / "program"
    shutil.copy(programs / "split", program)
    process = running(ordinary.start(program, 60000))
    program.unlink()
    ordinary.record("-g", "-P", process.pid, "--duration", 0.5)
    process.kill()
    process.wait()
    assert any(stack[-2:] == ("call_60", "leaf_60") for stack in stacks(ordinary.data))


def in_container(user, script):
    container = ["unshare", "--mount", "--pid", "--fork", "sh", "-c"]
    if user.run(*container, "mount -t tmpfs none /mnt", status=None).returncode != 0:
        pytest.skip("cannot make mount and pid namespaces")
    return [*container, script]


def test_a_program_that_exists_only_in_a_container_has_names(root):
    root.record("-g", *in_container(
        root, "mount -t tmpfs none /mnt && cp $(command -v split) /mnt && /mnt/split 500"))
    assert_split_with_callers(root.data, "main", "work")


def test_jit_code_in_a_container_is_named_from_the_containers_map(root):
    script = "function hot() { let x = 0; for (let i = 0; i < 3e8; i++) x ^= i; return x } hot()"
    root.record(*in_container(
        root, f"mount -t tmpfs none /tmp && cd /tmp && node --perf-basic-prof -e '{script}'"))
    samples = samples_by("symbol", root.data)
    assert "hot" in max(samples, key=samples.get)
