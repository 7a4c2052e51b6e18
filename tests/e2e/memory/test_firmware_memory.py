"""Firmware's heap and stacks under QEMU, against its allocator's and its compiler's own figures."""

import json
import re
import shutil

import pytest

from support import command, firmware, qemu

IMAGES = command.FIRMWARE_DIR / "memory"
PLANTED = ("perf start -e clock,heap -p 200", "churn 100", "peak", "fail", "deep", "perf stop")
BOARDS = {"freertos": ("cortex-m3", "freertos"), "newlib": ("cortex-m3", "newlib"),
          "nano": ("cortex-m3", "nano"), "frame pointers": ("cortex-a7", "newlib")}


def run(folder, name, *lines, cores=1):
    board, image = BOARDS[name]
    elf = shutil.copy(IMAGES / board / f"{image}.elf", folder)
    if name == "freertos":
        command.bareperf("embed", elf)
        lines = "+".join((*lines, "send", "truth")).replace(",", ",,").split()
    output = qemu.capture(board, elf, *lines, cores=cores, shift=3 if "m3" in board else 0)
    (folder / "uart.log").write_bytes(output)
    truth = re.findall(r"^truth (\w+) (\d+)$", output.decode(), re.MULTILINE)
    return firmware.Run(elf, folder / "uart.log", {key: int(value) for key, value in truth})


@pytest.fixture(scope="module", name="planted", params=BOARDS)
def run_planted(request, tmp_path_factory):
    lines = PLANTED if request.param == "freertos" else ()
    return run(tmp_path_factory.mktemp("planted"), request.param, *lines)


def event(recorded, name, *flags):
    found, = recorded.report("-e", name, "--sort", "symbol", *flags)["events"]
    found["by_symbol"] = {row["symbol"]: row["period"] for row in found["rows"] if row["period"]}
    return found


def tasks(recorded):
    listed = json.loads(recorded.bareperf("stack", "--format", "json").stdout)
    assert listed["lower_bound"] is True
    return {task["comm"]: task for task in listed["tasks"]}


def test_the_leak_is_charged_to_its_caller(planted):
    live, truth = event(planted, "live-bytes"), planted.results
    assert live["period"] == truth["live"] and not live["uncertain"]
    assert live["by_symbol"] == {name: truth[name] for name in ("remember_name", "use_every_call")
                                 if name in truth}
    assert "uncertain" not in planted.warnings()


def test_the_peak_is_the_allocators_own(planted):
    peak = event(planted, "peak-bytes")
    assert peak["period"] == planted.results["peak"] and not peak["uncertain"]
    assert peak["by_symbol"]["plant_peak"] == planted.results["plant_peak"] > 32000


def test_churn_is_counted_in_bytes_and_calls(planted):
    allocated = event(planted, "alloc-bytes")["by_symbol"]
    assert allocated["parse_packet"] == planted.results["parse_packet"] > 10000
    calls = event(planted, "alloc-calls")["by_symbol"]
    assert (calls["parse_packet"], calls["remember_name"], calls["plant_peak"]) == (100, 10, 8)


def test_a_failure_has_its_stack_and_its_size(planted):
    assert event(planted, "alloc-failures", "--by-value")["by_symbol"]["plant_failure"] == 2**30
    stack, = (each for each in planted.stacks("-e", "alloc-failures") if "plant_failure" in each)
    assert stack[-1] == "plant_failure" and {"main", "console_task"} & set(stack)


def test_the_deepest_path_has_the_compilers_frame_sizes(planted, request):
    board, image = BOARDS[request.node.callspec.params["planted"]]
    usage, = (IMAGES / board / f"CMakeFiles/{image}.dir").glob("planted*.su")
    sizes = {name: int(size) for name, size in re.findall(r":(\w+)\t(\d+)", usage.read_text())}
    sizes["grow_frame"] += 512

    task = max(tasks(planted).values(), key=lambda each: each["deepest"] or 0)
    path = ["spin", "grow_frame", "recurse", "recurse", "recurse", "plant_deep_stack"]
    frames = [(frame["symbol"], frame["bytes"]) for frame in task["frames"]]
    assert [name for name, _ in frames[:6]] == path
    for name, size in frames[:6]:
        assert size == sizes[name], frames
    assert sum(size or 0 for _, size in frames) + task["rest"] == task["deepest"]
    assert task["whole"] and task["rest"] <= 16 and task["size"] in (4096, 16384, 32768)


def test_the_kernels_mark_is_beside_the_deepest_sample(tmp_path):
    recorded = run(tmp_path, "freertos", *PLANTED)
    listed = tasks(recorded)
    assert listed["idle"]["high_water"] == recorded.results["idle_mark"] > 0
    assert listed["idle"]["deepest"] is None and listed["idle"]["frames"] == []
    assert 900 < listed["console"]["deepest"] <= listed["console"]["high_water"] < 4096
    text = recorded.bareperf("stack").stdout
    assert "lower bound" in text and f"at least {listed['console']['deepest']:,} bytes" in text


def test_marks_come_without_a_stop(tmp_path):
    recorded = run(tmp_path, "freertos", "perf start -e clock -p 100", "deep", "send", "deep",
                   "send", "deep", "deep", "deep")
    assert tasks(recorded)["idle"]["high_water"] == recorded.results["idle_mark"]


def test_mem_alloc_still_counts_calls_that_succeed(tmp_path):
    recorded = run(tmp_path, "freertos", "perf start -e mem-alloc,heap", "churn 10", "fail",
                   "perf stop")
    assert event(recorded, "mem-alloc", "--no-inline")["by_symbol"] == {"pvPortMalloc": 11}
    assert event(recorded, "alloc-calls")["period"] == 11


def test_a_late_start_is_uncertain(tmp_path):
    recorded = run(tmp_path, "freertos", "churn 10", "perf start -e heap", "churn 20", "perf stop")
    assert event(recorded, "live-bytes")["uncertain"] and event(recorded, "peak-bytes")["uncertain"]
    assert not event(recorded, "alloc-bytes")["uncertain"]
    done = recorded.bareperf("report", "--stdio", "-e", "live-bytes")
    assert "(uncertain)" in done.stdout and "21 allocations and releases before" in done.stderr


@pytest.mark.parametrize("after", [(), ("send", "churn 30")], ids=["at the end", "in the middle"])
def test_blocks_whose_release_may_be_lost_are_no_leaks(tmp_path, after):
    recorded = run(tmp_path, "freertos", "perf start -e heap", "churn 3000", *after, "perf stop")
    live = event(recorded, "live-bytes")
    assert live["uncertain"] and event(recorded, "peak-bytes")["uncertain"]
    assert live["samples"] == (3 if after else 0) and "parse_packet" not in live["by_symbol"]
    assert "uncertain" in recorded.warnings()


def test_a_pause_is_a_loss_only_if_the_heap_was_used(tmp_path):
    for pause, is_uncertain in ("deep", False), ("peak", True):
        recorded = run(tmp_path, "freertos", "perf start -e heap", "churn 10", "perf stop", pause,
                       "perf start", "churn 10", "perf stop")
        assert event(recorded, "live-bytes")["uncertain"] == is_uncertain


def test_a_task_filter_loses_nothing(tmp_path):
    recorded = run(tmp_path, "freertos", "perf start -e heap -t 3", "peak", "leaky", "nap",
                   "perf stop")
    assert set(event(recorded, "alloc-calls")["by_symbol"]) == {"parse_packet", "remember_name"}
    assert not event(recorded, "live-bytes")["uncertain"]


def test_two_cores_calls_are_put_in_order(tmp_path):
    recorded = run(tmp_path, "frame pointers", "relay", cores=2)
    live = event(recorded, "live-bytes")
    assert event(recorded, "alloc-calls")["by_symbol"]["produce"] == 200
    assert live["period"] == recorded.results["live"] and not live["uncertain"]
    assert event(recorded, "peak-bytes")["period"] == recorded.results["peak"]
