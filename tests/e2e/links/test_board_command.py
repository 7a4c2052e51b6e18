"""`stat` and `record` driving the perf command on a console, with the test as that console."""

import json
import signal
import time

import pytest

from support import classic, command, stream
from support.stream import MAIN, first_chunk

DATA = stream.frames(first_chunk().sample(1, MAIN).sample(2, MAIN).stop())


def read_until(board, end):
    typed = b""
    while not typed.endswith(end):
        typed += board.recv(1) or b"[closed]" + end
    return typed.decode()


def say(board, *lines):
    board.sendall("".join(line + "\r\n" for line in lines).encode())


def test_flags_reach_the_board_and_its_status_comes_back(record, port):
    recorder = record("--tcp", port.address, "-e", "cycles,r11", "-c", 5000, "-t", "3,4", "-P", 7,
                      "-s", "0x62", "-d", 1, "--switch-events", "--", "/bin/app", "-x")
    with port.accept() as board:
        assert read_until(board, b"\r") == (
            "perf record -o - -e cycles,r11 -p 5000 -t 3,4 -P 7 -s 0x62 -d 1 -T 1 /bin/app -x\r")
        say(board, *stream.as_lines(DATA), "perf: done", "> perf: started", *stream.as_lines(DATA),
            "[log] perf: note: \x1b[31mwatch\x9b out",
            f"perf: 2 samples, 0 lost, {len(DATA)} bytes",
            "perf: done, status 3")
        errors = recorder.finish(status=3)
    assert errors.count("warning") == 1 and "the board says: watch\\x" in errors
    assert command.samples_by("section", recorder.path) == {0: 2}


@pytest.mark.parametrize("flags, sent", [
    ((), "-e heap"), (("-g",), "-e clock,heap"), (("-F", 100), "-e clock,heap -p 10000"),
    (("-e", "cycles", "-c", 5000), "-e cycles,heap -p 5000")])
def test_heap_is_an_event_on_a_board(record, port, flags, sent):
    recorder = record("--tcp", port.address, "--heap", *flags, "sleep", 1)
    with port.accept() as board:
        assert read_until(board, b"\r") == f"perf record -o - {sent} sleep 1\r"
        say(board, "perf: error: unknown event 'heap'; see perf list")
        assert "BAREPERF_HEAP_RECORDS" in recorder.finish(status=1)


def test_a_classic_board_that_loses_a_line_is_found_out(record, port):
    data = classic.header(classic.IP) + classic.address(MAIN) * 30
    recorder = record("--tcp", port.address, "-F", 2000, "--duration", 1.5)
    with port.accept() as board:
        assert read_until(board, b"\r") == "perf record -o - -e clock -p 500 sleep 1.500\r"
        say(board, "perf: started", *stream.as_lines(data)[:-1],
            "perf: 30 samples, 4 lost, 140 bytes", "perf: done")
        errors = recorder.finish()
    assert "sent 140 bytes of recording, but 108 arrived" in errors and "4 lost" in errors
    assert command.report(recorder.path)["lost"] == 4
    assert "108 arrived" in command.bareperf("report", "-i", recorder.path).stderr


def test_a_refusal_is_passed_on_and_harms_no_earlier_recording(record, port, tmp_path):
    (tmp_path / "board.data").write_text("earlier")
    recorder = record("--tcp", port.address, "sleep", 1)
    with port.accept() as board:
        read_until(board, b"\r")
        say(board, "perf: started", *stream.as_lines(stream.frames(first_chunk().stop())),
            "perf: error: no samples, so nothing was saved")
        assert "the board says: no samples" in recorder.finish(status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_ctrl_c_goes_to_the_board_and_a_second_gives_up(record, port):
    recorder = record("--tcp", port.address, "sleep", 100)
    with port.accept() as board:
        read_until(board, b"\r")
        say(board, "perf: started", *stream.as_lines(DATA))
        recorder.wait_for_bytes()
        recorder.process.send_signal(signal.SIGINT)
        assert board.recv(9) == b"\x03"
        recorder.process.send_signal(signal.SIGINT)
        assert "may still be running; what came before is kept" in recorder.finish()


def test_a_console_with_no_perf_command_is_quoted(record, port):
    recorder = record("--tcp", port.address, "sleep", 1)
    with port.accept() as board:
        read_until(board, b"\r")
        say(board, "perf: command not found")
        assert "perf: command not found" in recorder.finish(status=1)


@pytest.mark.parametrize("unit, words", [(1, ""), (64, " in steps of 64")],
                         ids=["first release", "now"])
def test_stat_averages_runs_and_multiplies_divided_cycles_once(start, port, unit, words):
    stat = start([command.BAREPERF, "stat", "--tcp", port.address, "-r", 2, "-d", 1, "--format",
                  "json", "sleep", 1])
    with port.accept() as board:
        for cycles in (10 * unit, 30 * unit):
            assert read_until(board, b"\r") == "perf stat -d 1 sleep 1\r"
            say(board, "perf: started",
                f"perf: count cycles {cycles} (cpu0 {unit}, cpu1 {cycles - unit}){words}",
                "perf: count task-switch 7", "perf: elapsed 1.000250 s", "perf: done")
        result = json.loads(stat.communicate(timeout=60)[0])
    assert [(row["name"], row["count"]) for row in result["events"]] == [("cycles", 20 * 64),
                                                                         ("task-switch", 7)]
    assert abs(result["elapsed_s"] - 1.00025) < 1e-6


def test_stat_shows_no_count_that_a_log_line_cut(start, port):
    stat = start([command.BAREPERF, "stat", "--tcp", port.address, "sleep", 1])
    with port.accept() as board:
        read_until(board, b"\r")
        say(board, "perf: started", "perf: count cycles 12[net] link up", "3456", "perf: done")
        assert "garbled" in stat.communicate(timeout=60)[1]
    assert stat.returncode == 1


def test_a_slow_emulator_is_waited_for_and_a_dead_board_is_not(start, port):
    """Both stay silent for longer than a board of the right speed may."""
    words = [command.BAREPERF, "stat", "--tcp", port.address, "sleep", 0.05]
    slow = start(words)
    with port.accept() as slow_board:
        read_until(slow_board, b"\r")
        say(slow_board, "perf: started")
        time.sleep(2)
        say(slow_board, "perf: waited 20 ms")
        dead = start(words)
        with port.accept() as dead_board:
            read_until(dead_board, b"\r")
            say(dead_board, "perf: started", "perf: waited 20 ms")
            errors = dead.communicate(timeout=60)[1]
        assert dead.returncode == 1 and "has said nothing for 1" in errors
        time.sleep(0.5)
        say(slow_board, "perf: count cycles 12", "perf: done")
        errors = slow.communicate(timeout=60)[1]
    assert slow.returncode == 0 and "the board is late" in errors


def test_patience_sets_the_limit(record, port):
    recorder = record("--tcp", port.address, "--patience", 0.3, "sleep", 0.1)
    with port.accept() as board:
        read_until(board, b"\r")
        say(board, "perf: started", *stream.as_lines(DATA))
        assert "never finished, and has said nothing" in recorder.finish()
