"""What each port's hooks tell a timeline of waits and wake-ups, under its kernel's stand-in."""

import json

import pytest

from support import command, ports, qemu

pytestmark = pytest.mark.once


def latency_of(tmp_path, output, image):
    (tmp_path / "console.log").write_text(output)
    inputs = ["-i", tmp_path / "console.log", "--elf", image]
    found = json.loads(command.bareperf("latency", *inputs, "--format", "json").stdout)
    stacks = command.bareperf("export", *inputs, "--format", "folded", "-e", "block").stdout
    return found, stacks


@pytest.mark.parametrize("kernel", ["freertos", "freertos_table", "liteos_m", "template"])
def test_waits_have_their_kind_object_holder_length_and_stack(kernel, tmp_path):
    output = ports.console(kernel, "waiter", "perf record -T 1 sleep 0.2")
    found, stacks = latency_of(tmp_path, output, ports.console_image(kernel))
    waits = {wait["kind"]: wait for wait in found["waits"] if wait["comm"] == "waiter"}
    assert set(waits) == {"mutex", "semaphore", "delay"}
    assert waits["mutex"]["object"].startswith("bus_lock")
    assert waits["mutex"]["holder"] == "holder"
    # The holder sleeps for 40 ticks, of which the waiter needs one or two to notice.
    assert 37e6 < waits["mutex"]["duration"]["p50_ns"] < 41e6
    assert 1e6 < waits["semaphore"]["duration"]["p50_ns"] < 2.1e6
    assert "waiter" in {task["comm"] for task in found["tasks"]}
    (span,) = found["spans"]
    assert span["name"] == "transfer" and span["duration"]["count"] in (3, 4)
    assert "waiter_task;wait_for_mutex_once;system_lock;face_lock" in stacks


def test_liteos_a_finds_a_wait_at_the_switch(tmp_path):
    image = ports.IMAGES / "cortex-a7-clang/liteos_a/stream.elf"
    output = qemu.capture("cortex-a7-clang", image, "record", "-T", "1", "-e", "clock", "wait",
                          shift=ports.SHIFT).decode()
    found, stacks = latency_of(tmp_path, output, image)
    (wait,) = found["waits"]
    assert (wait["kind"], wait["comm"], wait["holder"]) == ("mutex", "console", "worker")
    assert "bus_lock" in wait["object"]
    assert [task["comm"] for task in found["tasks"]] == ["console"]
    assert "switch_to" in stacks
