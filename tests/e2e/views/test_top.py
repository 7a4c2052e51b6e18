"""top, on a process, on the whole system, and on boards under QEMU."""

import os
import re
import signal
import subprocess

import pytest

from support import firmware, machine, ports, qemu
from support.command import bareperf, error_line, read_one_line, run, samples_by
from support.terminal import Terminal

SPINNER = """\
#include <signal.h>
#include <stdio.h>
static volatile int turned;
static void turn(int number) { turned = number; }
__attribute__((noipa)) void first_loop(void) { while (!turned) {} }
__attribute__((noipa)) void second_loop(void) { while (turned) {} }
int main(void)
{
    signal(SIGUSR1, turn);
    puts("ready");
    fflush(stdout);
    first_loop();
    second_loop();
}
"""
QUICKLY = ["--delay", 0.1, "--window", 1]


@pytest.fixture
def start():
    """Return a function that starts a process, and gives it with its first line of output."""
    processes = []

    def start_process(words):
        processes.append(subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL,
                                          stdout=subprocess.PIPE, text=True, errors="replace"))
        return processes[-1], processes[-1].stdout.readline()

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def spinner(start, tmp_path):
    (tmp_path / "spinner.c").write_text(SPINNER)
    run(["gcc", "-g", "-O1", "-o", "spinner", "spinner.c"], cwd=tmp_path)
    return start([tmp_path / "spinner"])[0]


@pytest.fixture
def serial_board(start):
    def start_board(elf, *arguments):
        machine, line = start(qemu.command("cortex-m3", elf, *arguments, serial="pty", shift=4))
        return machine, re.search(r"/dev/pts/\d+", line)[0]
    return start_board


def shares(text):
    """Return {the last word of each row: its first percentage}."""
    return {name: float(share) for share, name in
            re.findall(r"^[ +]+([\d.]+)% .* (\S+)$", text, re.MULTILINE)}


def test_a_process_is_followed_as_it_changes_and_ends(spinner):
    with Terminal("top", "-g", "-P", spinner.pid, *QUICKLY) as terminal:
        terminal.wait_for(f"process {spinner.pid}: the last 1 s", "first_loop")
        terminal.press("f", "/", "first", "Enter", "Enter")
        screen = terminal.wait_for("frozen", "<- main")
        assert screen.count("<- main") == 1
        spinner.send_signal(signal.SIGUSR1)
        terminal.press("a")
        terminal.wait_for("first_loop in spinner", "while (!turned)")
        terminal.press("q", "Escape", "f")
        terminal.wait_for("second_loop", without=["first_loop", "frozen"])
        terminal.press("?")
        terminal.wait_for("freeze the rows")
        spinner.kill()
        spinner.wait()
        assert shares(terminal.wait_for("exit status 0"))["second_loop"] > 80


def test_z_forgets_and_ctrl_c_ends(spinner):
    with Terminal("top", "-P", spinner.pid, "--delay", 0.1, "--window", 1000) as terminal:
        terminal.wait_for("first_loop")
        spinner.send_signal(signal.SIGUSR1)
        terminal.wait_for("first_loop", "second_loop")
        terminal.press("z")
        terminal.wait_for("second_loop", without=["first_loop"])
        terminal.press("C-c")
        terminal.wait_for("second_loop", "exit status 0", without=["? help"])
    assert spinner.poll() is None


def test_the_whole_system_is_printed_to_a_pipe(spinner):
    if os.geteuid() != 0 and machine.sysctl("perf_event_paranoid") > 0:
        pytest.skip("needs root, or kernel.perf_event_paranoid=0")
    done = bareperf("top", "--duration", 1, "--delay", 0.4, "--rows", 1000)
    assert re.search(r"spinner +spinner +first_loop", done.stdout.split("Samples")[-1])


def test_a_closed_pipe_ends_it(spinner):
    status, line, errors = read_one_line("top", "-P", spinner.pid, "--delay", 0.05)
    assert status == 1 and "Broken pipe" in errors and " samples, 0 lost" in line


def test_firmware_that_measures_itself_on_a_serial_link(serial_board):
    elf = firmware.image_of("cortex-m3")
    machine, device = serial_board(elf, "split=1000000", "clock=200", "jitter=50", "drain=1")
    with Terminal("top", "--serial", device, "--elf", elf, "--delay", 0.1, "--window", 100,
                  "--sort", "symbol") as terminal:
        screen = terminal.wait_until(lambda screen: re.search(r"clock: \d\d+,\d+ samples", screen))
        leaves = [share for name, share in shares(screen).items() if name.startswith("leaf")]
        assert leaves == pytest.approx([60, 30, 10], abs=4)
        terminal.press("Enter")
        terminal.wait_for("<- main")
        machine.kill()
        terminal.wait_for("unplugged", "exit status 1")


def test_the_agent_names_a_boards_samples_too(serial_board, tmp_path):
    elf = firmware.image_of("cortex-m3")
    _, device = serial_board(elf, "split=1000000", "clock=200", "jitter=50", "drain=1")
    said = bareperf("agent", "--serial", device, "--elf", elf, "-o", tmp_path, "--interval", 0.5,
                    "--duration", 3).stderr
    first, *others = tmp_path.glob("*.pb.gz")
    samples = samples_by("symbol", first, *(f"--input={path}" for path in others))
    assert others and f"took {sum(samples.values())} samples" in said
    assert samples["leaf_60"] > samples["leaf_30"] > samples["leaf_10"]


def test_a_boards_perf_command_is_started_and_stopped(serial_board):
    elf = ports.console_image("freertos")
    _, device = serial_board(elf)
    with Terminal("top", "--serial", device, "--elf", elf, *QUICKLY) as terminal:
        terminal.wait_for("with -F 100")
        terminal.quit()
    with Terminal("top", "--serial", device, "--elf", elf, "-F", 200, *QUICKLY) as terminal:
        terminal.wait_for("clock: ", "100.0% named")
        terminal.quit()
    assert "the board says" in error_line("top", "--serial", device, "-e", "bad", "--delay", 100)


def test_wrong_usage_is_explained():
    assert "-P 1234" in error_line("top", "-p", 1234, status=2)
    assert "--delay" in error_line("top", "--delay", 0, status=2)
    assert "board" in error_line("top", "--serial", os.devnull, "-C", 0, status=2)
