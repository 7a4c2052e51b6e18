"""The port to LiteOS-A, under a stand-in with the kernel's interrupt frames and a user mode."""

import base64
import collections
import functools
import re
import struct

import pytest

from support import command, ports, qemu

pytestmark = pytest.mark.once
BOARD = "cortex-a7-clang"
WORKER, APP = 2, 3
STOPPED = 2
KERNEL_CALLERS = "kernel_round", "kernel_main", "OsTaskEntry"


def image_of(name):
    return ports.IMAGES / BOARD / "liteos_a" / f"{name}.elf"


@functools.cache
def perf(line, image="classic", status=0):
    return qemu.capture(BOARD, image_of(image), *line.replace(",", ",,").split(), status=status,
                        cores=2 if image == "classic" else 1, shift=ports.SHIFT).decode()


@functools.cache
def functions():
    listing = command.run(["arm-none-eabi-nm", "-S", image_of("classic")]).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tT"}


@functools.cache
def user_text():
    listing = command.run(["arm-none-eabi-nm", image_of("classic")]).stdout
    return int(re.search(r"(\w+) . __start_user_text", listing)[1], 16)


def name_of(address, path):
    """The program's first page is its headers, and the section user_text follows."""
    if path == "/bin/app":
        address += user_text() - 4096
    elif path != "kernel":
        return path
    return next((name for name, extent in functions().items() if address in extent), "?")


def classic_stacks(output, task):
    """Parse a recording with the mask 0x62 as existing tools do: {(leaf, caller...): samples}."""
    data = b"".join(map(base64.b64decode, re.findall(r"#BP:(\S+)", output)))
    assert struct.unpack_from("<I8xI", data) == (0xEFEFEF00, 0x62)
    at = 20

    def take(size):
        nonlocal at
        at += size
        return data[at - size:at]

    def word():
        return int.from_bytes(take(4), "little")

    def frame(back):
        address = word()
        return name_of(address - back, take(word()).rstrip(b"\0").decode())

    stacks = collections.Counter()
    while at < len(data):
        sampled, leaf = word(), frame(0)
        stack = (leaf, *(frame(1) for _ in range(word())))
        if sampled == task:
            stacks[stack] += 1
    return stacks


def assert_split_under(stacks, *callers):
    leaves = {stack: count for stack, count in stacks.items()
              if stack[0].endswith(("_sixty", "_thirty", "_ten"))}
    assert {stack[1:] for stack in leaves} == {callers}
    assert sum(leaves.values()) > 0.98 * sum(stacks.values())
    ports.assert_split({stack[0]: count for stack, count in leaves.items()})


def record(workload, event="clock -p 100"):
    return perf(f"record -e {event} -s 0x62 -t {WORKER},{APP} {workload}")


def test_library_is_ready_at_boot():
    assert f"status after boot {STOPPED}\n" in perf("list")


def test_kernel_task_has_its_pc_and_callers():
    assert_split_under(classic_stacks(record("kernel"), WORKER), *KERNEL_CALLERS)


def test_cycles_are_sampled_on_a_board_that_names_no_pmu_interrupt():
    assert_split_under(classic_stacks(record("kernel", "cycles -p 100000"), WORKER),
                       *KERNEL_CALLERS)


def test_a_function_that_has_made_a_call_gets_only_its_true_callers():
    stacks = classic_stacks(record("stale"), WORKER)
    computing = {stack: count for stack, count in stacks.items()
                 if stack[0] == "calls_then_computes"}
    assert list(computing) == [("calls_then_computes", "call_through_pointer", "stale_entry")]
    assert sum(computing.values()) > 100


def test_irq_in_has_the_stack_of_the_interrupted_code(tmp_path):
    assert classic_stacks(record("events", "irq-in -p 1"), WORKER) == {
        ("HalIrqSendIpi", "raise_events"): 9}
    log = tmp_path / "console.log"
    log.write_text(perf("record -e irq-in -p 1 events", image="stream"))
    assert command.stacks(log, "--elf", image_of("stream")) == {
        ("worker", "raise_events", "HalIrqSendIpi"): 9}


def test_user_sample_has_the_interrupted_pc():
    leaves = collections.Counter()
    for stack, count in classic_stacks(record("user"), APP).items():
        leaves[stack[0]] += count
    ports.assert_split(dict(leaves.most_common(3)))


@pytest.mark.parametrize("workload", ["user", "user holder-blocked"])
def test_user_sample_has_its_callers_as_offsets_in_its_file(workload):
    assert_split_under(classic_stacks(record(workload), APP),
                       "user_round", "user_main", "user_start")


def test_user_samples_print_nothing_and_leave_no_lock_held():
    lines = record("user").splitlines()
    assert [line for line in lines if not line.startswith(("#BP:", "perf: "))] == [
        f"kernel: status after boot {STOPPED}", "kernel: 2 traced calls, 0 locks held"]


def test_user_sample_takes_no_mutex_and_leaves_changing_regions_alone():
    """The stand-in has no mutex calls, so a port that made one would not link."""
    stacks = classic_stacks(record("user holder-preempted"), APP)
    assert stacks.most_common(1)[0][0] == ("unknown",) * 4
    assert not any(name.startswith("user_") for stack in stacks for name in stack)


def test_user_stack_that_is_not_resident_is_not_read():
    stacks = classic_stacks(record("user stack-absent"), APP)
    assert sum(count for stack, count in stacks.items() if stack[0] == "user_sixty") > 500
    assert not any("user_start" in stack[2:] for stack in stacks)


def test_profiler_and_trace_both_see_every_event_and_not_the_profilers_interrupts():
    output = perf("stat -e task-switch,irq-in,mem-alloc,mux-pend,clock events")
    counts = ports.counts(output)
    assert counts.pop("clock") > 100
    assert counts == {"task-switch": 2, "irq-in": 9, "mem-alloc": 25, "mux-pend": 7}
    assert f"{2 + 9 + 25} traced calls" in output


def test_every_core_is_started_and_stopped():
    cores = re.search(r"count clock \d+ \(cpu0 (\d+), cpu1 (\d+)\)", perf("stat -e clock kernel"))
    assert int(cores[1]) > 100 and abs(int(cores[1]) - int(cores[2])) <= 2


def test_stream_names_the_task_and_the_file(tmp_path):
    log = tmp_path / "console.log"
    log.write_text(perf("record -e clock user", image="stream"))
    for key, name in ("comm", "app"), ("dso", "app"):
        samples = command.samples_by(key, log, "--elf", image_of("stream"))
        most = max(samples, key=samples.get)
        assert most.endswith(name) and samples[most] > 0.98 * sum(samples.values())


def test_stream_follows_an_exec(tmp_path):
    log = tmp_path / "console.log"
    log.write_text(perf("record -e clock -p 1000 user exec", image="stream"))
    for key in "comm", "dso":
        samples = command.samples_by(key, log, "--elf", image_of("stream"))
        for name in "app", "other":
            named = sum(count for row, count in samples.items() if row.endswith(name))
            assert named / sum(samples.values()) == pytest.approx(0.5, abs=0.02)


def test_program_writes_its_file_in_large_blocks(tmp_path):
    """The kernel's ramfs copies a file at every write. The workload prints the first size."""
    path = tmp_path / "perf.data"
    watch = f"until [ -s {path}.part ]; do sleep 0.01; done; echo first $(wc -c < {path}.part)"
    output = command.run([command.BUILD_DIR / "tests/ports/host/ports_perf", "record",
                          "-e", "mem-alloc", "-o", path, "sh", "-c", watch + "; sleep 0.1"]).stdout
    samples, _, size = ports.summary(output)
    assert 4096 <= int(re.search(r"first (\d+)", output)[1]) <= size == path.stat().st_size
    assert command.samples_by("comm", path) == {"allocator": samples}


@pytest.mark.parametrize("listed, printed", [
    ("cycles,instruction,dcache,dcache-miss", "cycles,instructions,dcache,dcache-misses"),
    ("icache,icache-miss,branch,branch-miss", "icache,icache-misses,branches,branches-misses"),
    ("branch-miss,clock,irq-in,user3,r11", "branch-misses,timed,irq-response,user3,r0x11"),
])
def test_both_spellings_of_each_event_are_accepted(listed, printed):
    for names in listed, printed:
        assert list(ports.counts(perf(f"stat -e {names} true"))) == listed.split(",")


def test_list_has_the_original_layout():
    lines = [line for line in perf("list").splitlines() if not line.startswith("kernel:")]
    assert len(lines) == 15 and lines[0] == lines[-1] == ""
    assert lines[1] == f"\t {'cycles':25}{'[Hardware event]':>30}"
    assert lines[9] == f"\t {'clock':25}{'[Timed event]':>30}"


def test_default_events_are_the_originals():
    assert set(ports.counts(perf("stat true"))) == {"cycles", "instruction", "dcache", "icache"}
    first = base64.b64decode(re.search(r"#BP:(\S+)", perf("record -t 2 kernel"))[1])
    assert struct.unpack_from("<5I", first) == (0xEFEFEF00, 0, 20, 0x60, 0)


@pytest.mark.parametrize("line, status, cause", [
    ("stat -e cycles -p 255 true", 1, "256 to"),
    ("record -p 255 true", 1, "256 to"),
    ("stat -e r1,r2,r3,r4,r5 true", 1, "no free counter"),
    ("record -e cycles,clock true", 1, "one kind of event"),
    ("record -T 1 true", 2, "no timeline"),
    ("record -D 11 true", 2, "depth"),
])
def test_what_the_build_or_the_pmu_cannot_do_is_refused(line, status, cause):
    output = perf(line, status=status)
    assert cause in re.search(r"perf: error: (.*)", output)[1] and "started" not in output
