"""A sample's cost with LiteOS-A's default options and flags, in the tests' stand-in for it."""

import pathlib
import re
import sys

from tools import ROOT, output_of

BOARD = "cortex-a7-clang"
HEADER_BYTES = 20
# The IP and seven callers, each with the path "kernel", and the length of the chain.
SAMPLE_BYTES = 8 * 16 + 4


def measure(checkout: pathlib.Path, work: pathlib.Path) -> float:
    """Return the mean instructions of a sample with the IP and a chain."""
    folder = work / "liteos_a"
    output_of("cmake", "-S", ROOT / "tests/ports/image", "-B", folder, "-G", "Ninja",
              "--toolchain", checkout / f"cmake/toolchains/{BOARD}.cmake", f"-Dtop={checkout}")
    output_of("cmake", "--build", folder, "--target", "cost")
    said = output_of(ROOT / "examples/boards/qemu", BOARD, folder / "liteos_a/cost.elf")
    instructions, samples, size = map(int, re.findall(r"\d+", said))
    if size != HEADER_BYTES + samples * SAMPLE_BYTES:
        sys.exit(f"some samples for LiteOS-A were lost or lack callers: {said}")
    return round(instructions / samples)
