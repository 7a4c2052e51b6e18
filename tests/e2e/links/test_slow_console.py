"""Real firmware whose polled UART takes as long, in the board's time, as one at 115200 baud."""

import re

import pytest

from support import command, ports, qemu

pytestmark = pytest.mark.once

IMAGE = ports.console_image("freertos")
PACED = "baud 115200"
SHIFT = 5  # 31 million instructions a second


@pytest.fixture
def board(start, port):
    """Return a function that boots the board with its console's settings, and gives its flags."""
    def boot(link, *settings):
        words = "+".join([PACED, *settings, "read"]).split()
        if link == "--serial":
            machine = start(qemu.command("cortex-m3", IMAGE, *words, serial="pty", shift=SHIFT))
            return [link, qemu.pty_of(machine)]
        start([*qemu.command("cortex-m3", IMAGE, *words, serial="chardev:port", shift=SHIFT),
               *qemu.socket_flags(port.listener, "off")], pass_fds=[port.listener.fileno()])
        return [link, port.address]
    return boot


def on_console(*lines):
    words = "+".join([PACED, "split", *lines]).split()
    return qemu.capture("cortex-m3", IMAGE, *words, shift=SHIFT).decode()


def elapsed(output):
    return float(re.search(r"perf: elapsed (\S+) s", output)[1])


def test_the_manuals_examples_lose_nothing(board, tmp_path):
    manual = (command.ROOT / "docs/board-links.md").read_text()
    examples = re.findall(r"^bareperf (\w+) --serial /dev/ttyUSB0 (-[eFg].*)$", manual, re.M)
    assert len(examples) >= 3
    link = board("--serial")
    for name, flags in examples:
        errors = command.bareperf(name, *link, *flags.split(), cwd=tmp_path).stderr
        assert "warning" not in errors and (name == "stat" or "with 0 lost" in errors)


def test_the_default_rate_fits():
    output = on_console("perf record sleep 3")
    samples, lost, _ = ports.summary(output)
    assert 270 < samples < 330 and lost == 0 and "note" not in output


@pytest.mark.parametrize("link, settings, cause", [
    ("--serial", [], "the link is too slow"),
    ("--serial", ["peer"], "but the firmware sent only"),
    ("--tcp", [], "the link, or the firmware's sending, carried"),
])
def test_the_rate_that_record_names_ends_the_loss(board, record, link, settings, cause):
    flags = board(link, *settings)
    errors = record(*flags, "-F", 2500, "--duration", 4).finish()
    assert re.search("samples are being lost|samples will be lost if", errors)
    verdict = re.search(r" were lost: (.*)", errors)[1]
    assert cause in verdict
    rate = int(re.search(r"-F (\d+) should fit", verdict)[1])
    assert rate >= 30

    recorder = record(*flags, "-F", rate, "--duration", 3)
    errors = recorder.finish()
    assert "warning" not in errors and "with 0 lost" in errors
    # It must be the link that kept up, and not the buffer that lasted.
    sent = recorder.path.read_text().partition("perf: elapsed")[0]
    assert len(sent) / 3 < (11520 / 3 if settings else 11520) * 0.9


def test_the_period_that_the_board_names_ends_the_loss():
    output = on_console("peer", "perf record -p 200 sleep 2")
    assert ports.summary(output)[1] > 0 and 2 <= elapsed(output) < 2.002
    period = re.search(r"could send \d+ of the \d+ samples a second; use -p (\d+)", output)[1]
    samples, lost, size = ports.summary(on_console("peer", f"perf record -p {period} sleep 3"))
    assert samples > 90 and lost == 0 and size / 54 * 77 / 3 < 11520 / 3


def test_a_starved_command_is_blamed_and_not_the_link(board, record):
    flags = board("--serial", "hog 9000")
    errors = record(*flags, "-F", 250, "--duration", 10).finish()
    assert re.search(r"held this command up for 90\d\d ms", errors)
    assert "although the link is fast enough" in errors and "too slow" not in errors


@pytest.mark.parametrize("measure", ["stat -e clock", "record -p 1000"])
def test_a_measurement_ends_on_time_while_its_command_cannot_run(measure):
    output = on_console("hog 1000", f"perf {measure} sleep 0.3")
    periods = ports.counts(output).get("clock") or ports.summary(output)[0]
    assert 0.3 <= elapsed(output) < 0.302 and 280 < periods < 320


def test_a_timeline_that_cannot_fit_gets_no_period_as_advice():
    output = on_console("perf record -T 1 sleep 10")
    assert "the buffer filled, while this command sent up to" in output and "use -p" not in output
