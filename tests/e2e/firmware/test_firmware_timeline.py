"""The demo's control loop, whose own readings of the clock are the truth about its timeline."""

import json
import os
import re

import pytest

from support import command

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Return a function that runs the firmware, and gives its own maxima in ns and the inputs."""
    folder = tmp_path_factory.mktemp("control-loop")

    def run(*words):
        command.run([command.ROOT / "examples/control-loop/record", folder, *words],
                    env={**os.environ, "BAREPERF_COMMAND": str(command.BAREPERF)})
        data = (folder / "control-loop.data").rename(folder / f"{'-'.join(words)}.data")
        said = re.search(rb"longest step (\d+) us, wake-up (\d+) us, wait (\d+) us",
                         data.read_bytes())
        maxima = dict(zip(("step", "wake_up", "wait"), (1000 * int(us) for us in said.groups())))
        return maxima, ["-i", data, "--elf", folder / "control-loop.elf"]

    return run


@pytest.fixture(scope="module")
def late(record):
    return record()


def latency(inputs):
    return json.loads(command.bareperf("latency", *inputs, "--format", "json").stdout)


def close_to(nanoseconds):
    return pytest.approx(nanoseconds, rel=0.05, abs=10000)


def test_the_maxima_are_those_that_the_firmware_saw(late):
    own, inputs = late
    found = latency(inputs)
    (step,) = found["spans"]
    (control,) = [task for task in found["tasks"] if task["comm"] == "control"]
    (wait,) = [wait for wait in found["waits"] if wait["kind"] == "mutex"]
    assert (step["name"], wait["object"], wait["holder"]) == ("control step", "bus_lock", "logger")
    assert step["duration"]["max_ns"] == close_to(own["step"])
    assert control["wakeup"]["max_ns"] == close_to(own["wake_up"])
    assert wait["duration"]["max_ns"] == close_to(own["wait"])
    assert own["step"] > 10 * step["duration"]["p50_ns"]


def test_every_tick_is_timed_without_the_samples_that_land_in_it(late):
    (tick,) = latency(late[1])["interrupts"]
    assert tick["name"] == "tick_handler"
    assert tick["duration"]["count"] >= 1000 and tick["duration"]["max_ns"] < 15000
    assert "lack of a begin" not in command.bareperf("latency", *late[1], "--stdio").stdout


def test_the_inversion_is_named_with_the_code_that_waited_and_the_code_that_ran(late):
    text = " ".join(command.bareperf("latency", *late[1], "--stdio").stdout.split())
    assert re.search(r"control \(priority 3\) waited [^,]* bus_lock, which logger \(priority 1\) "
                     r"held, while telemetry \(priority 2\)", text)
    assert "waiting in mutex_lock < read_encoder < control_task" in text
    assert "compress_history < telemetry_task" in text


def test_inheritance_cures_it(record):
    own, inputs = record("inherit")
    assert latency(inputs)["spans"][0]["duration"]["max_ns"] == close_to(own["step"])
    assert own["step"] < 1500000
    assert "inversion" not in command.bareperf("latency", *inputs, "--stdio").stdout


def test_a_flight_recorder_freezes_on_the_first_late_step(record):
    own, inputs = record("freeze")
    done = command.bareperf("latency", *inputs, "--format", "json")
    assert "when the span 'control step' took more than 1000 us" in done.stderr
    (step,) = json.loads(done.stdout)["spans"]
    assert step["duration"]["max_ns"] == close_to(own["step"]) and own["step"] > 1000000
    assert step["duration"]["count"] < 100
