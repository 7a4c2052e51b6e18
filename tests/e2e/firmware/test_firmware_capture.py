"""Small buffers, shared consoles, crashes, faulty clocks and the wrong ELF file."""

import re

import pytest

from support import command, firmware
from support.firmware import SPLIT, on

BOARDS = ["cortex-a7", "cortex-m4f", "rv64"]
KEEP_OLDEST, KEEP_NEWEST = 1, 2


def times_of(run):
    return [float(time) for time in re.findall(r" (\d+\.\d+): ", run.bareperf("script").stdout)]


def accounted_for(run):
    """Check that every sample is in the report or counted as lost, and return the lost."""
    report = run.report()
    assert report["events"][0]["samples"] + report["lost"] == run.results["produced"]
    assert report["lost"] == run.results["lost"]
    return report["lost"]


def has_split(run):
    samples = run.samples_by("symbol", "--no-inline")
    return firmware.shares({leaf: samples[leaf] for leaf in SPLIT}) == pytest.approx(SPLIT, abs=2)


@on(firmware.ALL)
@pytest.mark.parametrize("text", [0, 1], ids=["binary", "text"])
def test_a_small_buffer_streams_a_long_run_between_log_lines(tmp_path, board, text):
    run = firmware.run(tmp_path, board, split=40, clock=100, jitter=50, buffer_size=4096, drain=1,
                       text=text)
    assert run.capture.stat().st_size > 3 * 4096
    assert run.capture.read_bytes().count(b"[app] another round is done\n") == 40
    assert accounted_for(run) == 0
    assert has_split(run)
    assert run.warnings() == ""


@on(BOARDS)
def test_a_slow_reader_loses_samples_and_says_how_many(tmp_path, board):
    run = firmware.run(tmp_path, board, split=20, clock=100, buffer_size=4096)
    lost = accounted_for(run)
    assert lost > 500
    assert f"{lost} of {run.results['produced']} samples" in run.warnings()


@on(BOARDS)
def test_a_full_buffer_keeps_the_oldest_or_the_newest(tmp_path, board):
    def kept(mode):
        run = firmware.run(tmp_path, board, split=50, clock=100, buffer_size=4096, buffer_mode=mode)
        times = times_of(run)
        assert 100 < len(times) == run.results["produced"] - run.results["lost"] < 2000
        assert max(after - before for before, after in zip(times, times[1:])) < 150e-6
        return times

    assert kept(KEEP_OLDEST)[0] < 0.01
    assert kept(KEEP_NEWEST)[-1] > 0.5


@on(firmware.ALL)
def test_ram_after_a_crash_holds_the_samples_up_to_the_last(tmp_path, board):
    run = firmware.crash(tmp_path, board, split=50, clock=100, jitter=50, buffer_size=16384,
                         buffer_mode=KEEP_NEWEST)
    times = times_of(run)
    assert 800 < len(times) == run.results["produced"] - run.results["lost"] < 4000
    assert list(run.stacks("--time", f"{times[-3]},")) == [
        ("main", "board_reset", "board_start", "main", "run_split", "split_round", "leaf_10")]
    assert has_split(run)


@on(["cortex-a53"])
def test_ram_after_a_crash_holds_the_samples_of_both_cores(tmp_path, board):
    run = firmware.crash(tmp_path, board, split=2, clock=100, second_core=1)
    samples = run.samples_by("cpu")
    assert set(samples) == {0, 1}
    assert sum(samples.values()) == pytest.approx(run.results["produced"], rel=0.1)


@on(["cortex-m4f"])
@pytest.mark.parametrize("text", [0, 1], ids=["binary", "text"])
def test_a_capture_that_starts_late_is_read_in_full(tmp_path, board, text):
    run = firmware.run(tmp_path, board, split=100, clock=100, jitter=50, buffer_size=4096, drain=1,
                       text=text)
    whole = run.capture.read_bytes()
    run.capture.write_bytes(whole[len(whole) // 2:])
    (event,) = run.report()["events"]
    assert event["name"] == "clock"
    assert event["samples"] == pytest.approx(run.results["produced"] / 2, rel=0.1)
    assert has_split(run)
    assert set(run.samples_by("comm")) == {"main"}


@on(["cortex-m3"])
def test_time_goes_on_when_a_32_bit_clock_wraps(tmp_path, board):
    run = firmware.run(tmp_path, board, split=10, clock=100, clock_start=2**32 - 1_000_000)
    times = times_of(run)
    assert times[0] < 2**32 / 25e6 < times[-1]
    assert all(0 < after - before < 150e-6 for before, after in zip(times, times[1:]))
    assert run.results["elapsed_us"] == pytest.approx(100_000, rel=0.03)


@on(["cortex-m3"])
@pytest.mark.parametrize("divider, complaint", [(2**31, "clock stood still"), (3, "ran slower")])
def test_a_dead_or_slow_clock_is_named(tmp_path, board, divider, complaint):
    run = firmware.run(tmp_path, board, split=20, clock=100, jitter=50, clock_divider=divider)
    assert complaint in run.warnings()
    assert has_split(run)


def test_an_elf_file_from_another_build_is_refused_unless_forced(tmp_path):
    run = firmware.run(tmp_path, "cortex-m4f", split=2, clock=100)
    other = ["report", "-i", run.capture, "--elf", firmware.image_of("cortex-m7")]
    line = command.error_line(*other)
    assert "build" in line and "--ignore-build-id" in line
    assert command.report(*other[2:], "--ignore-build-id")["events"][0]["samples"] >= 200
