"""`record` on a link whose firmware measures by itself, with the test as that firmware."""

import fcntl
import os
import pathlib
import pty
import resource
import shutil
import signal
import struct
import termios

import pytest

from support import classic, command, firmware, stream
from support.openocd import wait_for
from support.stream import MAIN, Chunk, Core, first_chunk

TCGETS2 = 0x802c542a
RUNNING = stream.frames(first_chunk().sample(1, MAIN).sample(2, MAIN))
STOPPED = stream.frames(first_chunk().sample(1, MAIN).sample(2, MAIN), Chunk(3).stop())


def sample_count(path):
    return sum(event["samples"] for event in command.report(path)["events"])


def test_every_byte_crosses_a_serial_line_at_the_rate_asked_for(record, cable):
    command.run(["stty", "-F", cable.device, "sane"])
    recorder = record("--serial", cable.device, "--baud", 250000, "--until-stop")
    recorder.wait_for(lambda: termios.tcgetattr(cable.host)[2] & termios.CLOCAL)
    assert struct.unpack("36x2I", fcntl.ioctl(cable.host, TCGETS2, bytes(44))) == (250000, 250000)
    sent = bytes(range(256)) + STOPPED
    cable.send(sent)
    assert "wrote 2 samples" in recorder.finish()
    assert recorder.path.read_bytes() == sent
    assert recorder.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_keeps_what_was_recorded(record, cable, ending):
    recorder = record("--serial", cable.device)
    cable.send(RUNNING)
    recorder.wait_for_bytes()
    recorder.process.send_signal(ending)
    if ending == signal.SIGKILL:
        recorder.finish(-ending)
    else:
        assert "stopped by a signal" in recorder.finish()
    assert sample_count(recorder.path) == 2


def test_an_unplugged_device_keeps_the_recording_and_the_one_before(record, cable, tmp_path):
    (tmp_path / "board.data").write_text("earlier")
    recorder = record("--serial", cable.device)
    cable.send(RUNNING)
    recorder.wait_for(lambda: (tmp_path / "board.data.old").exists())
    cable.unplug()
    assert "unplugged" in recorder.finish()
    assert sample_count(recorder.path) == 2
    assert (tmp_path / "board.data.old").read_text() == "earlier"


def test_a_reboot_and_losses_are_told_and_recording_goes_on(record, port):
    recorder = record("--tcp", port.address)
    with port.accept() as board:
        board.sendall(RUNNING + b"watchdog\n" + Core().frame(first_chunk().sample(1, MAIN), lost=5))
    errors = recorder.finish()
    assert "has rebooted" in errors and "closed the connection" in errors
    assert "wrote 3 samples" in errors and "5 lost" in errors
    assert sample_count(recorder.path) == 3


def test_a_terminal_shows_samples_and_losses_as_they_come(record, cable):
    screen, terminal = pty.openpty()
    recorder = record("--serial", cable.device, stderr=terminal,
                      env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    cable.send(Core().frame(first_chunk().sample(1, MAIN), lost=5))
    shown = bytearray()
    recorder.wait_for(lambda: shown.extend(os.read(screen, 999)) or b"1 samples, 5 lost" in shown)
    os.close(screen)


def test_the_classic_format_is_saved_too(record, port):
    recorder = record("--tcp", port.address)
    data = classic.header(classic.IP) + classic.address(MAIN) * 3
    with port.accept() as board:
        board.sendall("\r\n".join(classic.as_hex(data)).encode())
    assert "classic format" in recorder.finish()
    assert sample_count(recorder.path) == 3


@pytest.mark.parametrize("sent, advice", [
    (b"", "nothing came"), (b"\x80\xfe\x00\x98" * 9, "check --baud"),
    (RUNNING[:-1] + b"?", "damaged")])
def test_a_link_with_no_recording_harms_no_earlier_one(record, cable, tmp_path, sent, advice):
    (tmp_path / "board.data").write_text("earlier")
    cable.send(sent)
    errors = record("--serial", cable.device, "--duration", 0.2).finish(status=1)
    assert advice in errors and len(errors.splitlines()) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_full_disk_keeps_what_fitted(record, port):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(RUNNING) + 9,) * 2)
    recorder = record("--tcp", port.address, preexec_fn=limit_files)
    with port.accept() as board:
        board.sendall(RUNNING)
        recorder.wait_for_bytes()
        board.sendall(RUNNING)
        assert "cannot write" in recorder.finish(status=1)
    assert sample_count(recorder.path) == 2


def test_a_device_has_one_reader(record, cable, tmp_path):
    cable.send(RUNNING)
    record("--serial", cable.device).wait_for_bytes()
    assert "in use" in command.error_line("record", "--serial", cable.device, cwd=tmp_path)


def lock_of(cable):
    return pathlib.Path("/var/lock/LCK.." + cable.device.removeprefix("/dev/").replace("/", "_"))


@pytest.mark.skipif(not shutil.which("minicom"), reason="minicom is not installed")
def test_minicom_and_the_recorder_keep_off_each_others_port(start, record, cable, tmp_path):
    def start_minicom():
        return start(["minicom", "-D", cable.device], stdin=keyboard,
                     env={**os.environ, "TERM": "vt100", "HOME": str(tmp_path)})

    keys, keyboard = pty.openpty()
    minicom = start_minicom()
    wait_for(lambda: cable.device in map(os.path.realpath,
                                         pathlib.Path(f"/proc/{minicom.pid}/fd").iterdir()))
    (tmp_path / "by-id").symlink_to(cable.device)
    for name in cable.device, tmp_path / "by-id":
        assert f"in use by process {minicom.pid}" in command.error_line(
            "record", "--serial", name, "--duration", 1, cwd=tmp_path)
    minicom.kill()
    minicom.wait()

    recorder = record("--serial", cable.device)
    cable.send(stream.frames(first_chunk().sample(1, MAIN)))
    recorder.wait_for_bytes()
    assert "locked" in start_minicom().communicate(timeout=60)[1]
    recorder.process.send_signal(signal.SIGINT)
    recorder.finish()
    assert not lock_of(cable).exists()
    os.close(keys)
    os.close(keyboard)


def test_a_late_join_waits_past_its_duration_for_the_description(record, port):
    core = stream.Core(sequence=40, stored=400)
    recorder = record("--tcp", port.address, "--duration", 0.5)
    with port.accept() as connection:
        connection.sendall(core.frame(Chunk(1).sample(1, MAIN)))
        assert "recording on" in recorder.process.stderr.readline()
        connection.sendall(core.frame(Chunk(2).add(stream.target(), stream.event())))
        assert "warning" not in recorder.finish()
    assert command.report(recorder.path)["events"][0]["name"] == "cycles"


def test_a_capture_with_no_description_is_not_blamed_on_the_build(record, port):
    elf = firmware.image_of("cortex-m3")
    sliced = Chunk(1, stream.SLICES).add(b"\x41\0\xc1\0" + stream.signed(MAIN))
    recorder = record("--tcp", port.address)
    with port.accept() as connection:
        connection.sendall(Core(sequence=40, stored=400).frame(sliced))
    assert "record for longer" in recorder.finish()
    errors = command.bareperf("report", "-i", recorder.path, "--elf", elf).stderr
    assert "which unwinding needs" in errors and "compile" not in errors


def test_a_link_that_cannot_be_opened_is_named(port, tmp_path):
    (tmp_path / "log").write_text("text")
    for flag, value, cause in [("--serial", "absent", "No such file"),
                               ("--serial", "log", "not a serial device")]:
        assert cause in command.error_line("record", flag, value, cwd=tmp_path)
    port.listener.shutdown(2)
    assert "refused" in command.error_line("record", "--tcp", port.address, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["log"]


@pytest.mark.parametrize("words, cause", [
    ("record --tcp 3333", "HOST:PORT"),
    ("record --tcp PORT --serial absent", "exactly one link"),
    ("record --baud 9600 true", "exactly one link"),
    ("record --tcp PORT --baud 9600", "--baud goes with --serial"),
    ("record --tcp PORT -z", "-z does not work on a board"),
    ("record --tcp PORT -e clock", "--duration SECONDS or a workload"),
    ("record --tcp PORT -F 99 -e cycles sleep 1", "-F goes only with the event clock"),
    ("record --tcp PORT /bin/a;reboot", "cannot send"),
    ("record --gdb PORT", "needs --elf"),
    ("record --gdb PORT --buffer 4 -e clock", "the firmware chooses"),
    ("stat --tcp PORT -I 100 sleep 1", "-I does not work"),
])
def test_flags_that_do_not_fit_are_refused(port, tmp_path, words, cause):
    words = words.replace("PORT", port.address).split()
    assert cause in command.error_line(*words, status=2, cwd=tmp_path)
