"""`record --swo`, on traces whose every packet is known."""

import collections
import json
import random
import re
import signal

import pytest

from support import command, stream, swo
from support.stream import Chunk, first_chunk
from support.swo import ENTER, EXIT, RETURN, exception, pc, timestamp

# Odd bytes in these make the frames' bits for the lowest bit matter.
FUNCTIONS = {"sensors": 0x08011700, "motors": 0x09010e00, "display": 0x20007000}
SENSORS, MOTORS, DISPLAY = FUNCTIONS.values()
SYSTICK, UART = 15, 21
CLOCK = ["--swo-clock", 1_000_000]

FRAMINGS = {
    "bare": lambda packets, _: b"".join(packets),
    "sparse frames": lambda packets, _: b"".join(swo.sparse_frames(packets)),
    "dense frames": lambda packets, chance: b"".join(swo.dense_frames(packets, chance, 0x41)),
    "synchronised frames": lambda packets, chance: b"".join(
        chance.choice([b"", swo.FULL_SYNC]) + frame[:6] + chance.choice([b"", swo.HALF_SYNC])
        + frame[6:] for frame in swo.dense_frames([swo.SYNC, *packets], chance)),
}
each_framing = pytest.mark.parametrize("framed", FRAMINGS.values(), ids=FRAMINGS)


class Conversion:
    def __init__(self, folder, trace, *flags, status=0):
        capture, self.path, self.symbols = folder / "swo.bin", folder / "swo.data", folder / "nm"
        capture.write_bytes(trace)
        self.symbols.write_text("".join(f"{start:08x} 00000100 T {name}\n"
                                        for name, start in FUNCTIONS.items()))
        self.errors = command.bareperf("record", "--swo", capture, "-o", self.path, *flags,
                                       status=status).stderr

    def samples_by(self, key):
        return command.samples_by(key, self.path, "--symbols", self.symbols)

    def handlers(self):
        """Return {name: (count, total microseconds)}."""
        found = json.loads(command.bareperf("latency", "-i", self.path, "--format", "json").stdout)
        return {row["name"].removeprefix("irq/"):
                (row["duration"]["count"], row["duration"]["total_ns"] / 1000)
                for row in found["interrupts"]}


@pytest.fixture
def convert(tmp_path):
    return lambda *words, **options: Conversion(tmp_path, *words, **options)


def busy_trace(chance, count=1000):
    """Return packets, and the samples of each function in them."""
    names = chance.choices(list(FUNCTIONS), [6, 3, 1], k=count)
    packets = []
    for name in names:
        packets.append(pc(FUNCTIONS[name] + 2 * chance.randrange(128)))
        if chance.random() < 0.2:
            packets += chance.choice([swo.stimulus(0, b"log\n", 1), swo.OTHER_PACKETS, [swo.SYNC]])
    return packets, collections.Counter(names)


@each_framing
def test_every_sample_is_found_however_it_is_framed(convert, framed):
    for seed in range(4):
        chance = random.Random(seed)
        packets, expected = busy_trace(chance, chance.choice([3, 40, 1000]))
        result = convert(framed(packets, chance))
        assert result.samples_by("symbol") == expected and "warning" not in result.errors


@each_framing
def test_a_capture_may_start_anywhere(convert, framed):
    chance = random.Random(1)
    trace = framed(busy_trace(chance, 300)[0], chance)
    for start in range(1, 18):
        counts = convert(trace[start:]).samples_by("symbol")
        assert set(counts) == set(FUNCTIONS) and sum(counts.values()) >= 290


@each_framing
def test_a_dropped_byte_is_reported_and_costs_only_its_surroundings(convert, framed):
    chance = random.Random(2)
    trace = framed([pc(SENSORS + 2 * chance.randrange(128)) for _ in range(2000)], chance)
    for at in chance.sample(range(2000, 8000), 8):
        result = convert(trace[:at] + trace[at + 1:])
        counts = result.samples_by("symbol")
        assert counts.pop("sensors") >= 1800 and sum(counts.values()) <= 1
        # Bare packets have no check, so what is left of them may be sound.
        assert "damaged" in result.errors or framed is FRAMINGS["bare"]


def test_a_firmware_may_turn_frames_on_and_off(convert):
    chance = random.Random(6)
    trace = b"".join(FRAMINGS[kind](busy_trace(chance)[0], chance)
                     for kind in ("bare", "sparse frames", "bare"))
    counts = convert(trace).samples_by("symbol")
    assert sum(counts[name] for name in FUNCTIONS) > 2600 and counts.get("[unknown]", 0) <= 2


def test_sleep_has_a_row_and_a_period_gives_cycles(convert):
    result = convert((pc(SENSORS) + swo.SLEEP * 3) * 10, "--swo-period", 1024)
    assert result.samples_by("symbol") == {"sensors": 10, "[sleep]": 30}
    (event,) = command.report(result.path)["events"]
    assert (event["name"], event["period"]) == ("cycles", 40 * 1024)


def nested_handlers():
    """SysTick runs for 30 and 20 microseconds, around a UART's 5."""
    return [exception(ENTER, SYSTICK), timestamp(1000), pc(MOTORS), timestamp(10),
            exception(ENTER, UART), timestamp(20), pc(DISPLAY), timestamp(2),
            exception(EXIT, UART), timestamp(3), exception(RETURN, SYSTICK), timestamp(1),
            pc(MOTORS), timestamp(4), exception(EXIT, SYSTICK), timestamp(15),
            exception(RETURN, 0), timestamp(1), pc(SENSORS), timestamp(300000)]


@each_framing
def test_exceptions_become_intervals_and_own_their_samples(convert, framed):
    result = convert(framed(nested_handlers() * 200, random.Random(3)), *CLOCK)
    assert "warning" not in result.errors
    assert result.handlers() == {"SysTick": (200, 200 * 50), "5": (200, 200 * 5)}
    assert result.samples_by("comm") == {"irq/SysTick": 400, "irq/5": 200, "thread mode": 200}
    table = command.bareperf("report", "-i", result.path, "--stdio").stdout.split("# CPU time")[1]
    assert re.search(r"99\.98% .* thread mode", table)


def test_an_overflow_is_a_loss_and_no_handler_lasts_across_it(convert):
    gap = [exception(ENTER, SYSTICK), timestamp(7), swo.OVERFLOW, timestamp(90000),
           exception(EXIT, SYSTICK), timestamp(50), exception(RETURN, 0), timestamp(1)]
    result = convert(b"".join((nested_handlers() + gap) * 3), *CLOCK)
    assert "overflowed 3 times" in result.errors and "buffer" not in result.errors
    assert command.report(result.path)["lost"] == 3
    assert result.handlers() == {"SysTick": (3, 150), "5": (3, 15)}


def test_a_length_that_the_trace_does_not_show_is_not_made_up(convert):
    unstamped = [exception(ENTER, UART), exception(EXIT, UART), exception(RETURN, 0),
                 timestamp(40, is_delayed=True)]
    late = [exception(ENTER, SYSTICK), timestamp(9), exception(EXIT, SYSTICK),
            timestamp(50, is_delayed=True)]
    result = convert(b"".join(nested_handlers() + unstamped + late), *CLOCK)
    assert "1 of 4 exceptions ended before" in result.errors
    assert "1 of 6 entries and exits were stamped late" in result.errors
    assert result.handlers() == {"SysTick": (2, 100), "5": (1, 5)}


def test_missing_times_are_explained(convert):
    assert "--swo-clock" in convert(b"".join(nested_handlers())).errors
    result = convert(b"".join(nested_handlers()[::2]), *CLOCK)
    assert "TSENA" in result.errors and result.samples_by("comm")["irq/5"] == 1


def library_stream(samples=300):
    core = stream.Core()
    chunks = [first_chunk(), *(Chunk(n).sample(n, MOTORS, SENSORS) for n in range(samples))]
    return b"".join(core.frame(chunk) for chunk in chunks)


@each_framing
@pytest.mark.parametrize("width", [1, 4])
def test_the_librarys_stream_is_found_on_its_port(convert, framed, width):
    packets = swo.stimulus(0, b"booting\n", 1) + swo.stimulus(7, library_stream(), width)
    assert convert(framed(packets, random.Random(4))).path.read_bytes() == library_stream()


def test_a_port_is_chosen_over_the_hardwares_samples_on_request(convert):
    trace = b"".join(pc(SENSORS) + packet for packet in swo.stimulus(3, library_stream(5)))
    result = convert(trace)
    assert set(result.samples_by("symbol")) == {"sensors"} and "--swo-port 3" in result.errors
    assert convert(trace, "--swo-port", 3).samples_by("symbol") == {"motors": 5}
    assert "check --swo-port" in convert(trace, "--swo-port", 4, status=1).errors


@pytest.mark.parametrize("trace, cause", [
    (b"", "nothing came"), (random.Random(5).randbytes(200000), "no trace packets"),
    (b"the quick brown fox jumps over the lazy dog\n" * 999, "nothing was recorded"),
    (b"".join(swo.stimulus(0, b"a log line\n" * 99, 1)), "PCSAMPLENA"),
    (b"".join(nested_handlers()[:1] * 9), "TSENA")],
    ids=["empty", "noise", "text", "only a log", "only exceptions"])
def test_what_holds_no_profile_gets_one_line(convert, trace, cause):
    result = convert(trace, status=1)
    assert cause in result.errors and result.errors.count("\n") == 1 and not result.path.exists()


def test_a_capture_given_to_report_is_recognised(tmp_path):
    (tmp_path / "swo.bin").write_bytes(pc(SENSORS) * 99)
    assert "record --swo" in command.error_line("report", "-i", tmp_path / "swo.bin")


def test_a_pipe_is_read_to_its_end(tmp_path):
    done = command.bareperf("record", "--swo", "-", input=pc(SENSORS) * 99999, text=False,
                            cwd=tmp_path)
    assert b"wrote 99999 samples" in done.stderr and b"warning" not in done.stderr


def test_a_tcp_port_is_read_until_it_closes(record, port):
    recorder = record("--swo", port.address)
    with port.accept() as connection:
        connection.sendall(b"".join(swo.sparse_frames([pc(SENSORS)] * 500)))
    errors = recorder.finish()
    assert "closed the connection; what came before is kept" in errors and "wrote 500 " in errors


def test_a_serial_device_shows_samples_before_a_window_is_full(record, cable, tmp_path):
    assert "needs --baud" in command.error_line("record", "--swo", cable.device, status=2,
                                                cwd=tmp_path)
    recorder = record("--swo", cable.device, "--baud", 2000000)
    cable.send(pc(SENSORS) * 40)
    recorder.wait_for_bytes()
    recorder.process.send_signal(signal.SIGINT)
    assert "wrote 40 samples" in recorder.finish()
