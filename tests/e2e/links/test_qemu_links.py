"""Each link, and a RAM dump, with real firmware under QEMU."""

import json
import re
import signal

import pytest

from support import command, firmware, qemu

SPLIT = ["split=6", "clock=100", "jitter=50"]
CONSOLE = command.FIRMWARE_DIR / "ports/cortex-m3/freertos.elf"


def results_of(machine):
    """Wait for the firmware's own figures."""
    results = {}
    while "lost" not in results:
        line = machine.stdout.readline()
        assert line, machine.stderr.read()
        if found := re.match(r"result (\w+) ([0-9a-f]+)$", line):
            results[found[1]] = int(found[2], 16)
    return results


def totals(path, elf):
    report = command.report(path, "--elf", elf)
    return report["events"][0]["samples"], report["lost"]


@pytest.mark.parametrize("text", [0, 1])
def test_tcp_gives_all_that_the_uart_sent(start, record, port, text):
    board, elf = "cortex-m3", firmware.image_of("cortex-m3")
    words = [*SPLIT, "drain=1", f"text={text}"]
    start([*qemu.command(board, elf, *words, serial="chardev:port", shift=3),
           *qemu.socket_flags(port.listener, "on")], pass_fds=[port.listener.fileno()])
    recorder = record("--tcp", port.address)
    assert "after the measurement had stopped" in recorder.finish()
    produced = int(re.search(rb"result produced (\w+)", recorder.path.read_bytes())[1], 16)
    assert produced > 400 and totals(recorder.path, elf) == (produced, 0)


def test_a_serial_port_joins_running_firmware(start, record):
    elf = firmware.image_of("cortex-m3")
    machine = start(qemu.command("cortex-m3", elf, "split=1000000", "clock=100", "drain=1",
                                 serial="pty", shift=3))
    recorder = record("--serial", qemu.pty_of(machine))
    recorder.wait_for_bytes(40000)
    machine.kill()
    assert "unplugged" in recorder.finish()
    named = command.samples_by("symbol", recorder.path, "--elf", elf)
    assert sum(named.values()) > 500 and "[unknown]" not in named


@pytest.mark.parametrize("board, cores", [("cortex-m3", 1), ("cortex-a53", 2)])
def test_a_debugger_gets_every_sample_or_counts_it_lost(start, record, port, board, cores):
    elf = firmware.image_of(board)
    words = [*SPLIT, "linger=1", "buffer_size=4096", f"second_core={cores - 1}"]
    machine = start([*qemu.command(board, elf, *words, cores=cores, shift=3), "-S",
                     *qemu.socket_flags(port.listener, "off"), "-gdb", "chardev:port"],
                    pass_fds=[port.listener.fileno()])
    recorder = record("--gdb", port.address, "--elf", elf, "--until-stop")
    recorder.finish()
    results = results_of(machine)
    machine.kill()
    assert results["produced"] > 400
    assert totals(recorder.path, elf) == (results["produced"] - results["lost"], results["lost"])


def test_a_dump_of_ram_holds_the_newest_samples(start, port, tmp_path):
    elf, dump = firmware.image_of("cortex-m3"), tmp_path / "ram.core"
    words = [*SPLIT, "linger=1", "buffer_size=2048", "buffer_mode=2"]
    machine = start([*qemu.command("cortex-m3", elf, *words, shift=3), "-chardev",
                     f"socket,id=port,host=127.0.0.1,port={port.listener.getsockname()[1]}",
                     "-mon", "chardev=port"])
    with port.accept() as monitor:
        results = results_of(machine)
        monitor.sendall(f'stop\npmemsave 0x20000000 0x200000 "{dump}"\nquit\n'.encode())
        machine.wait(timeout=60)
    assert results["lost"] > 0
    assert totals(dump, elf) == (results["produced"] - results["lost"], 0)
    assert command.report(dump, "--elf", elf)["overwritten"] == results["lost"]


def test_one_host_command_drives_the_boards_own(start, record):
    device = qemu.pty_of(start(qemu.command("cortex-m3", CONSOLE, serial="pty", shift=4)))
    counts = json.loads(command.bareperf("stat", "--serial", device, "-e", "task-switch",
                                         "--format",
                                         "json", "sleep", 0.1).stdout)
    assert counts["events"][0]["count"] > 0 and 0.1 <= counts["elapsed_s"] < 0.2

    recorder = record("--serial", device, "-F", 2000, "-g", "--duration", 0.25)
    assert "warning" not in recorder.finish()
    samples, lost = totals(recorder.path, CONSOLE)
    assert 450 < samples < 600 and lost == 0

    assert "the board says" in command.error_line("stat", "--serial", device, "-e", "nonsense",
                                                  "sleep", 1)
    recorder.path.unlink()
    recorder = record("--serial", device, "sleep", 100000)
    recorder.wait_for_bytes()
    recorder.process.send_signal(signal.SIGINT)
    assert "warning" not in recorder.finish()
