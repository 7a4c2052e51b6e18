"""c2c report beside perf's, on a made-up recording of a million hardware samples."""

import itertools
import pathlib
import random
import re
import struct
from collections.abc import Iterator

from measure import BAREPERF, WORK, Command, heading, judge, measure, output_of, show, show_ours

SAMPLES, LINES, THREADS = 1_000_000, 100_000, 8
PID, CODE, DATA = 4200, 0x5500_0000_0000, 0x7e00_0000_0000
# IP, TID, TIME, ADDR, CPU, PERIOD, WEIGHT and DATA_SRC.
FIELDS = 0xc18f
# The values of perf_mem_data_src, and how often each occurs.
SOURCES = {0x142: 20, 0x242: 12, 0x442: 5, 0x200842: 7, 0x800842: 12, 0x808042: 6, 0x1042: 6,
           0x144: 25, 0x184: 7}
SAMPLES_PER_ROUND = 4096
NR_CPUS, NUMA_TOPOLOGY = 7, 14


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def mapping(start: int, size: int, offset: int, inode: int, name: bytes) -> bytes:
    return record(10, struct.pack("<IIQQQQQQII16sII16x", PID, PID, start, size, offset, 0, inode, 0,
                                  7, 2, name, PID, PID))


def records() -> Iterator[bytes]:
    """Every line is sampled once, and after that the line of rank r with a weight of 1/r."""
    chance = random.Random(1)
    yield mapping(CODE, 0x10000, 0, 1, b"[program]")
    yield mapping(DATA, 64 * LINES, DATA, 0, b"//anon")
    lines = chance.sample(range(LINES), LINES)
    weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(LINES)))
    lines += chance.choices(lines, cum_weights=weights, k=SAMPLES - LINES)
    sources = chance.choices(list(SOURCES), list(SOURCES.values()), k=SAMPLES)
    for index, (line, source) in enumerate(zip(lines, sources)):
        thread = chance.randrange(THREADS)
        yield record(9, struct.pack(
            "<QIIQQQQQQ", CODE + line % 64 * 16 + source % 8, PID, PID + thread,
            10**9 + 9000 * index,
            DATA + 64 * line + 8 * thread, thread, 1000, 30 + index % 400, source))
        if index % SAMPLES_PER_ROUND == 0:
            yield record(68, b"")


def write_recording(path: pathlib.Path) -> None:
    sample_id_all = 1 << 18
    attribute = struct.pack("<IIQQQQQ", 4, 128, 0x1cd, 1000, FIELDS, 0, sample_id_all).ljust(144,
                                                                                             b"\0")
    data = b"".join(records())
    cpus = struct.pack("<II", THREADS, THREADS)
    nodes = struct.pack("<I", 2) + b"".join(struct.pack("<IQQI8s", node, 1, 1, 8, members)
                                            for node, members in enumerate([b"0-3", b"4-7"]))
    start = 104 + len(attribute)
    end = start + len(data) + 32
    path.write_bytes(b"".join([
        struct.pack("<8s6Q16xQ24x", b"PERFILE2", 104, len(attribute), 104, len(attribute), start,
                    len(data), 1 << NR_CPUS | 1 << NUMA_TOPOLOGY),
        attribute, data, struct.pack("<4Q", end, len(cpus), end + len(cpus), len(nodes)), cpus,
        nodes]))


def totals(command: Command) -> list[tuple[str, str]]:
    return re.findall(r"^  (\w.*?) +: +(\d+)$", output_of(command), re.MULTILINE)


def run() -> None:
    heading(f"c2c report --stdio, {SAMPLES:,} hardware samples over {LINES:,} lines")
    path = WORK / "c2c-hardware.data"
    write_recording(path)
    ours: Command = [BAREPERF, "c2c", "report", "--stdio", "-i", path]
    perfs: Command = ["perf", *ours[1:]]
    counts = totals(ours)
    show(f"the {len(counts)} totals equal perf's", "yes" if counts == totals(perfs) else "NO")
    own, peer = show_ours(ours[1:]), measure(perfs)
    path.unlink()
    show("perf", peer)
    judge("speed over perf", peer.seconds / own.seconds, "x", 10)
    judge("perf's memory over ours", peer.megabytes / own.megabytes, "x", 3)
