"""Running the test firmware of tests/firmware, and reading what it recorded."""

import dataclasses
import pathlib
import re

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
    capture: pathlib.Path  # all that the UART sent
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


def run(folder, board, image="slices", shift=0, status=0, **settings):
    """Run an image with the settings that tests/firmware/image/main.c lists."""
    elf = image_of(board, image)
    output = qemu.capture(board, elf, *(f"{name}={value:d}" for name, value in settings.items()),
                          cores=1 + settings.get("second_core", 0), shift=shift, status=status)
    capture = folder / f"uart{len(list(folder.iterdir()))}.log"
    capture.write_bytes(output)
    results = re.findall(rb"^result ([\w.]+) ([0-9a-f]+)$", output, re.MULTILINE)
    return Run(elf, capture, {name.decode(): int(value, 16) for name, value in results})


def shares(counts):
    """Return {key: its percentage of the total}."""
    total = sum(counts.values())
    return {key: 100 * count / total for key, count in counts.items()}
