"""How the time of a report grows when a recording is ten times as large along one axis."""

import pathlib
import random
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator

from measure import BAREPERF, ROOT, WORK, Command, heading, judge

sys.path.append(str(ROOT / "tests/e2e"))
from support import perf_file, stream  # type: ignore[import]  # noqa: E402

FOLDER = WORK / "scaling"
PID = 4_200_000  # above any that Linux gives
BASE = 0x7f00_0000_0000
FUNCTION_SIZE = 64
FUNCTIONS = 100
DEEPEST = 8000
RUNS = 7


class Process:
    """A made-up perf.data of a process with named JIT code. Each record moves its time on."""

    def __init__(self) -> None:
        self.file = perf_file.PerfFile()
        self.file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
        self.file.comm(PID, "app")
        self.file.mmap(PID, BASE, 2 * DEEPEST * FUNCTION_SIZE, "//anon")
        self.random = random.Random(1)

    @property
    def now(self) -> int:
        return len(self.file.records)

    def function(self) -> int:
        return BASE + self.random.randrange(FUNCTIONS) * FUNCTION_SIZE + 8

    def sample(self, *chain: int, pid: int = PID, event: int = 0) -> None:
        self.file.sample(chain[0], pid, self.now, self.file.events[event],
                         chain=[perf_file.CONTEXT_USER, *chain])


def renames(process: Process, size: int) -> None:
    for job in range(size):
        process.file.comm(PID, f"job{job % 7}", process.now)
        process.sample(process.function())


def remaps(process: Process, size: int) -> None:
    for turn in range(size):
        process.file.mmap(PID, 0x10000, 0x1000, f"/missing/plugin{turn % 2}.so", time=process.now)
        process.sample(0x10008, process.function())


def maps(process: Process, size: int) -> None:
    for address in range(BASE - 0x2000, BASE - 0x2000 * size, -0x2000):
        process.file.mmap(PID, address, 0x1000, "/missing/library.so", time=process.now)
        process.sample(address + 8)


def forks(process: Process, size: int) -> None:
    for child in range(PID + 1, PID + size):
        process.file.fork(child, child, child - 1, process.now)
        process.sample(process.function(), process.function(), pid=child)


def events(process: Process, size: int) -> None:
    for number in range(1, size):
        process.file.event(f"event{number}", fields=process.file.events[0].fields, config=number)
        for _ in range(4):
            process.sample(process.function(), BASE + 8, event=number)


def depth(process: Process, size: int) -> None:
    callers = range(BASE + 8, BASE + size * FUNCTION_SIZE, FUNCTION_SIZE)
    for leaf in range(300):
        process.sample(BASE + (size + leaf) * FUNCTION_SIZE, *callers)


def reused_ids(size: int) -> Iterator[bytes]:
    core = stream.Core()
    for turn in range(size):
        chunk = stream.Chunk(turn * 1000) if turn else stream.first_chunk()
        chunk.add(stream.task_name(0, b"task%d" % (turn % 5)))
        yield core.frame(chunk.sample(turn * 1000 + 5, stream.FILTER, stream.MAIN))


def reboots(size: int) -> Iterator[bytes]:
    for boot in range(size):
        chunk = stream.first_chunk().add(stream.task_name(0, b"task%d" % (boot % 2)))
        yield stream.frames(chunk.sample(5, stream.FILTER, stream.MAIN))


Writer = Callable[[pathlib.Path, int], Command]


def on_linux(fill: Callable[[Process, int], None]) -> Writer:
    def write(path: pathlib.Path, size: int) -> Command:
        process = Process()
        fill(process, size)
        process.file.write(path)
        count = size + 300 if fill is depth else FUNCTIONS
        (FOLDER / f"tmp/perf-{PID}.map").write_text("".join(
            f"{BASE + n * FUNCTION_SIZE:x} {FUNCTION_SIZE:x} function{n}\n" for n in range(count)))
        return ["--sysroot", FOLDER]
    return write


def on_target(chunks: Callable[[int], Iterator[bytes]]) -> Writer:
    def write(path: pathlib.Path, size: int) -> Command:
        path.write_bytes(b"".join(chunks(size)))
        (FOLDER / "symbols").write_text(stream.SYMBOLS)
        return ["--symbols", FOLDER / "symbols"]
    return write


AXES = [
    ("renames of a thread", on_linux(renames), 10_000),
    ("maps at one address", on_linux(remaps), 10_000),
    ("maps side by side", on_linux(maps), 10_000),
    ("forks in a chain", on_linux(forks), 5_000),
    ("uses of one task id", on_target(reused_ids), 5_000),
    ("reboots", on_target(reboots), 5_000),
    ("events", on_linux(events), 1_000),
    ("frames in a stack", on_linux(depth), DEEPEST // 10),
]


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def least_cpu_seconds(write: Writer, size: int) -> float:
    path = FOLDER / "recording"
    command: Command = [BAREPERF, "report", "--stdio", "-i", path, *write(path, size)]
    seconds = min(cpu_seconds(command) for _ in range(RUNS))
    path.unlink()
    return seconds


def run() -> None:
    heading("CPU time of a call-graph report, at ten times the size")
    (FOLDER / "tmp").mkdir(parents=True, exist_ok=True)
    for name, write, size in AXES:
        small, large = (least_cpu_seconds(write, count) for count in (size, 10 * size))
        judge(f"{10 * size:,} {name}, {large:.3f} s", large / small, "x", 12,
              higher_is_better=False)
