"""How fast `latency` reads a timeline, and whether its memory follows the timeline's length."""

import json
import pathlib
import random
import resource
import shutil
import subprocess
import sys

from measure import (BAREPERF, ROOT, WORK, Command, heading, judge, measure, output_of, show,
                     show_ours)

sys.path.append(str(ROOT / "tests/e2e"))
from support import stream, timeline  # type: ignore[import]  # noqa: E402
from support.timeline_stream import (  # type: ignore[import]  # noqa: E402
    DELAY, ENTER, LEAVE, MUTEX, QUEUE)

FOLDER = WORK / "latency"
LEAST_MILLIONS_A_SECOND = 5
TASKS = {0: "idle", 1: "logger", 2: "telemetry", 3: "control"}
TICK_US, TICKS_IN_CHUNK, KINDS_OF_CHUNK = 1000, 7, 500
LOCK, INBOX, SYSTICK, UART = 0x2000_0040, 0x2000_0080, 15, 20
PIPE_LOOPS = 400_000


def add_tick(chunk: timeline.Timeline, at: int, dice: random.Random) -> None:
    """A millisecond of three tasks that share a mutex, with a sample and two interrupts."""
    def soon(most: int = 9) -> int:
        return int(chunk.mark) + dice.randint(1, most)

    chunk.moment(at, ENTER, SYSTICK).ready(soon(), 1).profiler(soon(), 2)
    chunk.moment(soon() + 11, LEAVE, SYSTICK).run(soon(), 1).holder(soon(), 1, LOCK)
    chunk.moment(soon(), ENTER, UART).ready(soon(), 2).ready(soon(), 3)
    chunk.moment(soon(), LEAVE, UART).run(soon(), 3).begin(soon(), "control step")
    chunk.wait(soon(), MUTEX, LOCK).run(soon(), 2).begin(soon(), "send")
    chunk.sampled(chunk.mark, dice.choice([stream.FILTER, stream.CHECKSUM]), stream.MAIN)
    chunk.end(soon(300), "send").wait(soon(), QUEUE, INBOX).run(soon(), 1)
    chunk.holder(soon(100), timeline.NOBODY, LOCK).ready(soon(), 3).run(soon(), 3)
    chunk.end(soon(200), "control step").wait(soon(), DELAY).run(soon(), 1)
    chunk.wait(soon(), DELAY).run(soon(), 0)


def write_board(path: pathlib.Path, seconds: int) -> None:
    """Chunks tell time by differences, so a few hundred can be used again at any time."""
    dice = random.Random(1)
    kinds = []
    for _ in range(KINDS_OF_CHUNK):
        chunk = timeline.Timeline(0, 0)
        chunk.records = b""
        for tick in range(TICKS_IN_CHUNK):
            add_tick(chunk, tick * TICK_US, dice)
        kinds.append(chunk)
    first = timeline.Timeline(0, 0, timeline.metadata(TASKS)).name(LOCK, "bus_lock")
    core = stream.Core()
    with path.open("wb") as file:
        file.write(core.frame(first.priority(0, 1, 1).priority(0, 2, 2).priority(0, 3, 3)))
        for at in range(0, seconds * 1_000_000, TICKS_IN_CHUNK * TICK_US):
            kind = dice.choice(kinds)
            chunk = timeline.Timeline(at, 0).add(kind.records)
            chunk.samples = kind.samples
            file.write(core.frame(chunk))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_latency(label: str, words: Command, least_wakeups: int) -> tuple[float, float]:
    """Return its seconds and its megabytes."""
    before = children_cpu_seconds()
    found = json.loads(output_of([BAREPERF, *words, "--format", "json"]))
    cpu_seconds = children_cpu_seconds() - before
    records, wakeups = found["records"], sum(task["wakeup"]["count"] for task in found["tasks"])
    if wakeups < least_wakeups:
        sys.exit(f"{label}: latency found {wakeups} wake-ups, and not {least_wakeups}")
    cost = show_ours(words, f"{label}, {records / 1e6:.1f} million records")
    judge("million records a second", records / 1e6 / cost.seconds, "", LEAST_MILLIONS_A_SECOND)
    show("million records a second of CPU time", f"{records / 1e6 / cpu_seconds:.2f}")
    return cost.seconds, cost.megabytes


def run_board() -> None:
    heading("latency on a made-up board with a 1 kHz tick, with its worst cases explained")
    symbols = FOLDER / "symbols"
    symbols.write_text(stream.SYMBOLS)
    megabytes = []
    for minutes in (6, 60):
        path = FOLDER / f"{minutes}-minutes.data"
        write_board(path, 60 * minutes)
        words: Command = ["latency", "-i", path, "--symbols", symbols]
        megabytes.append(time_latency(f"{minutes} minutes", words, 4 * 60_000 * minutes)[1])
        path.unlink()
    judge("memory for ten times the length", megabytes[1] / megabytes[0], "x", 1.5,
          higher_is_better=False)


def run_linux() -> None:
    heading("latency on `perf bench sched pipe`, each tool on its own recording")
    ours, theirs = FOLDER / "pipe.data", FOLDER / "sched.data"
    workload = ["--", "perf", "bench", "sched", "pipe", "-l", str(PIPE_LOOPS)]
    if not shutil.which("perf") or subprocess.run(
            ["perf", "sched", "record", "-o", str(theirs), *workload], capture_output=True,
            check=False).returncode:
        show("skipped", "needs perf, and the right to trace the scheduler")
        return
    output_of([BAREPERF, "record", "--timeline", "-o", ours, *workload])
    seconds, _ = time_latency("bareperf", ["latency", "-i", ours], PIPE_LOOPS // 4)
    peer = measure(["perf", "sched", "latency", "-i", theirs])
    show("perf sched latency", peer)
    show("perf's time over ours", f"{peer.seconds / seconds:.2f}x")
    ours.unlink()
    theirs.unlink()


def run() -> None:
    FOLDER.mkdir(exist_ok=True)
    run_board()
    run_linux()
