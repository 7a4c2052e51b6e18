"""What `record` says of a loss, with the test as the firmware. The board's clock counts µs."""

import re
import time

import pytest

from support import stream
from support.stream import MAIN, Chunk, Core, first_chunk

SAMPLES = 100  # in each chunk


def chunks(plan, event):
    """Yield a chunk for each (µs between its samples, samples dropped after them)."""
    core, now, lost = Core(), 0, 0
    for step, dropped in plan:
        chunk = Chunk(now) if now else first_chunk(metadata=stream.target() + event)
        for _ in range(SAMPLES):
            now += step
            chunk.sample(now, MAIN)
        now += dropped * step
        lost += dropped
        yield core.frame(chunk, lost=lost)
    yield core.frame(Chunk(now).stop(), lost=lost)


def timer(period):
    return stream.event(stream.TIMER, period=period)


SAMPLE_SIZE = len(next(chunks([(200, 0)], timer(200)))) / SAMPLES


def verdict(record, cable, data):
    recorder = record("--serial", cable.device, "--until-stop")
    for chunk in data:
        cable.send(chunk)
    return recorder.finish()


def paced(record, cable, plan, period):
    """Return what `record` says of chunks that come at 115200 baud."""
    recorder = record("--serial", cable.device, "--until-stop")
    for chunk in chunks(plan, timer(period)):
        cable.send(chunk)
        time.sleep(len(chunk) / 11520)
    return recorder.finish()


def test_a_rate_that_cannot_fit_is_told_before_anything_is_lost(record, cable):
    errors = paced(record, cable, [(200, 0)] * 12, 200)
    assert "samples will be lost if this rate lasts" in errors
    assert "no loss after all: the board's buffer held" in errors
    assert "115200 baud carries 11520" in errors and "with 0 lost" in errors
    period = int(re.search(r"a period of (\d+) microseconds should fit", errors)[1])
    assert 0.25 < SAMPLE_SIZE * 1e6 / period / 11520 < 0.7
    # On a faster link the sender's small samples give way to larger ones.
    assert 14 * 5000 / (int(re.search(r"both ends to (\d+) baud", errors)[1]) / 10) <= 0.6


def test_a_forecast_that_does_not_come_true_is_taken_back(record, cable):
    errors = paced(record, cable, [(500, 0)] * 10 + [(2000, 0)] * 8, 500)
    assert "if this rate lasts" in errors
    share = int(re.search(r"no loss after all: .* took (\d+)% of the link", errors)[1])
    assert share == pytest.approx(100 * 18 * SAMPLES * SAMPLE_SIZE / 2.1 / 11520, rel=0.15)


def test_a_need_that_falls_leaves_the_advice_as_it_was(record, cable):
    errors = paced(record, cable, [(150, 0)] * 16 + [(400, 0)] * 6 + [(400, 20)], 200)
    first, last = re.findall(r"needs about (\d+) bytes", errors)
    assert int(last) < 0.8 * int(first) and f"whole length ({first} at first)" in errors
    early, final = re.findall(r"; (a period of .* baud)$", errors, re.M)
    assert early == final


@pytest.mark.parametrize("dropped, figure", [(700, "both ends to"), (1500, "a period of")])
def test_advice_that_proves_too_weak_is_replaced_in_so_many_words(record, cable, dropped, figure):
    errors = paced(record, cable, [(500, 0)] * 10 + [(100, dropped)] * 8, 500)
    early, final = map(int, re.findall(rf"{figure} (\d+)", errors))
    assert final > early
    assert re.search(f"in place of the earlier advice, .*{figure} {final}", errors)


def test_a_device_that_ignores_its_baud_rate_gets_no_warning(record, cable):
    recorder = record("--serial", cable.device, "--until-stop")
    for chunk in chunks([(200, 0)] * 50, timer(200)):
        cable.send(chunk)
        time.sleep(0.012)
    assert "warning" not in recorder.finish()


def test_a_sender_that_leaves_the_link_idle_is_blamed(record, cable):
    errors = verdict(record, cable, chunks([(1000, 100)] * 10, timer(1000)))
    assert "the firmware sends too slowly" in errors and "link is too slow" not in errors


def test_a_pause_in_reading_is_measured(record, cable):
    plan = [(2000, 0)] * 5 + [(2000, 350)] + [(2000, 0)] * 5
    errors = verdict(record, cable, chunks(plan, timer(2000)))
    assert "350 samples were lost: nothing left the board's full buffer for 700 ms" in errors
    assert "the firmware reads too seldom" in errors
    assert 1 <= int(re.search(r"by (\d+) KB", errors)[1]) * 1024 / (350 * SAMPLE_SIZE) < 2


def test_a_burst_is_told_from_a_slow_link(record, cable):
    plan = [(10000, 0)] * 4 + [(10, 0)] * 3 + [(10, 900)] + [(10000, 0)] * 2
    errors = verdict(record, cable, chunks(plan, stream.event(stream.SOFTWARE, 3, period=1)))
    assert "900 samples were lost: the buffer is too small for a burst" in errors


def test_damage_is_not_blamed_on_the_rate(record, cable):
    data = list(chunks([(2000, 0)] * 8, timer(2000)))
    data[3] = data[3][:100] + b"\r" + data[3][100:]
    errors = verdict(record, cable, data)
    assert "damaged or missing chunks: 1, which lost 100 samples" in errors
    assert errors.count("warning") == 1


def test_a_boots_log_does_not_count_against_the_link(record, cable):
    recorder = record("--serial", cable.device, "--until-stop")
    for _ in range(20):
        cable.send(b"booting ... ok\n" * 100)
    for chunk in chunks([(1000, 0)] * 8, timer(1000)):
        time.sleep(0.1)
        cable.send(chunk)
    assert "warning" not in recorder.finish()


def test_a_buffer_that_keeps_its_oldest_samples_is_not_taken_for_a_starved_reader(record, cable):
    core, blank = Core(), Chunk()
    blank.records = b""
    data = [core.frame(first_chunk().sample(1, MAIN), lost=5),
            *(core.frame(blank, lost=lost) for lost in (50, 100, 150)),
            core.frame(Chunk(9).stop(), lost=150)]
    assert "BAREPERF_KEEP_OLDEST" in verdict(record, cable, data)
