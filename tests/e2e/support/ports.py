"""Running the images of tests/ports, which hold a port and a stand-in for its kernel."""

import re

from support import command, qemu

IMAGES = command.FIRMWARE_DIR / "ports"
SHIFT = 4  # 16 ns an instruction, as on a microcontroller, so that QEMU is soon done


def console_image(kernel):
    image = IMAGES / "cortex-m3" / f"{kernel}.elf"
    if kernel.endswith("_table"):
        command.bareperf("embed", image)
    return image


def console(kernel, *lines):
    """Return what a Cortex-M image prints for the lines; see tests/ports/image/console.c."""
    words = "+".join(lines).replace(",", ",,").split()
    return qemu.capture("cortex-m3", console_image(kernel), *words, shift=SHIFT).decode()


def counts(output):
    """Return {event: total} from the output of `perf stat`."""
    return {name: int(total) for name, total in re.findall(r"perf: count (\S+) (\d+)", output)}


def summary(output):
    """Return (samples, lost, bytes) from the output of `perf record`."""
    found = re.search(r"perf: (\d+) samples, (\d+) lost, (\d+) bytes", output)
    return tuple(map(int, found.groups()))


def assert_split(samples):
    """Check {leaf: samples} against 60, 30 and 10 percent, whatever prefix the names have."""
    total = sum(samples.values())
    shares = {name.rsplit("_")[-1]: 100 * count / total for name, count in samples.items()}
    assert total > 1000 and len(shares) == 3, samples
    for name, expected in ("sixty", 60), ("thirty", 30), ("ten", 10):
        assert abs(shares[name] - expected) <= 2, shares
