"""Running the test firmware of tests/firmware, and reading what it recorded."""

import dataclasses
import itertools
import pathlib
import re
import shutil
import subprocess

import pytest

from support import command, qemu

# The sanitizer run keeps one board of each instruction set, which is all that the host can tell.
SANITIZED = {"cortex-a7", "cortex-a53", "cortex-m4f", "rv32"}
ARM_A = ["cortex-a7", "cortex-a7-thumb", "cortex-a53"]
CORTEX_M = ["cortex-m0plus", "cortex-m3", "cortex-m4f", "cortex-m7", "cortex-m33"]
RISCV = ["rv32", "rv64"]
ALL = ARM_A + CORTEX_M + RISCV
WITH_FRAME_POINTERS = ["cortex-a7", "cortex-a7-clang", "cortex-a53", "rv64"]

REFUSED_STATUS = 3
SPLIT = {"leaf_60": 60, "leaf_30": 30, "leaf_10": 10}


def on(boards):
    """Return a decorator that runs a test with each as its `board`."""
    return pytest.mark.parametrize("board", [
        pytest.param(board, marks=[] if board in SANITIZED else pytest.mark.once)
        for board in boards])


def image_of(board, image="slices"):
    return command.FIRMWARE_DIR / board / f"{image}.elf"


@dataclasses.dataclass
class Run:
    elf: pathlib.Path
    capture: pathlib.Path  # all that the UART sent, or a dump of RAM
    results: dict  # the firmware's own figures

    def bareperf(self, subcommand, *flags, **options):
        return command.bareperf(subcommand, "-i", self.capture, "--elf", self.elf, *flags,
                                **options)

    def report(self, *flags):
        return command.report(self.capture, "--elf", self.elf, *flags)

    def warnings(self):
        lines = self.bareperf("report", "--stdio").stderr.splitlines(keepends=True)
        return "".join(line for line in lines if line.startswith("bareperf: warning: "))

    def samples_by(self, key, *flags):
        return command.samples_by(key, self.capture, "--elf", self.elf, *flags)

    def stacks(self, *flags):
        return command.stacks(self.capture, "--elf", self.elf, "--no-inline", *flags)


def as_words(settings):
    return [f"{name}={value:d}" for name, value in settings.items()]


def results_in(output):
    results = re.findall(rb"^result ([\w.]+) ([0-9a-f]+)$", output, re.MULTILINE)
    return {name.decode(): int(value, 16) for name, value in results}


def run(folder, board, image="slices", shift=0, status=0, embeds=True, **settings):
    """Run an image with the settings that tests/firmware/image/main.c lists."""
    elf = image_of(board, image)
    if image == "table" and embeds:
        elf = pathlib.Path(shutil.copy(elf, folder))
        command.bareperf("embed", elf)
    output = qemu.capture(board, elf, *as_words(settings),
                          cores=1 + settings.get("second_core", 0), shift=shift, status=status)
    capture = folder / f"uart{len(list(folder.iterdir()))}.log"
    capture.write_bytes(output)
    return Run(elf, capture, results_in(output))


def crash(folder, board, **settings):
    """Run an image until it hangs in mid-measurement. The capture is a dump of its variables."""
    elf, dump = image_of(board), folder / "ram.bin"
    listing = command.run(["nm", elf]).stdout
    start, end = (int(re.search(rf"^(\w+) . board_bss_{edge}$", listing, re.MULTILINE)[1], 16)
                  for edge in ("start", "end"))
    words = qemu.command(board, elf, *as_words(settings), "crash=1", serial="mon:stdio",
                         cores=1 + settings.get("second_core", 0))
    with subprocess.Popen(["timeout", "180", *words], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as machine:
        output = b"".join(itertools.takewhile(lambda line: b"hangs" not in line, machine.stdout))
        # Ctrl-A C turns QEMU's console into its monitor.
        machine.communicate(f'\1cstop\nmemsave {start} {end - start} "{dump}"\nquit\n'.encode())
    return Run(elf, dump, results_in(output))


def shares(counts):
    """Return {key: its percentage of the total}."""
    total = sum(counts.values())
    return {key: 100 * count / total for key, count in counts.items()}
