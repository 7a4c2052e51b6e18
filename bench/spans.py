"""What spans cost a Linux program, recorded and not, and what a timeline adds to a wait."""

import os
import pathlib
import re
import statistics
import subprocess

from measure import BAREPERF, ROOT, WORK, Command, heading, judge, show

PROGRAM = WORK / "spans"
RECORDING = WORK / "spans.data"
RECORD: Command = [BAREPERF, "record", "--timeline", "-N", "-o", RECORDING, "--"]


def run_program(command: Command) -> tuple[list[float], str]:
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return [float(word) for word in done.stdout.split()], done.stderr


def show_losses(said: str) -> None:
    losses = re.search(r"(\d+) begins and ends of spans were lost, against (\d+) kept", said)
    kept = re.search(r"recorded (\d+) begins and ends", said)
    if losses:
        show("begins and ends kept; lost", f"{int(losses[2]):,}; {int(losses[1]):,}")
    elif kept:
        show("begins and ends kept; lost", f"{int(kept[1]):,}; 0")
    else:
        raise SystemExit(f"no spans were recorded:\n{said}")


def judge_cost(title: str, command: Command, bar: float) -> tuple[float, str]:
    """Return what two readings of the clock cost, and what the recorder said."""
    heading(f"The CPU time of a span's begin and end: {title}")
    (mean, slowest, clocks), said = run_program(command)
    judge("mean of 2 million", mean, " ns", bar, higher_is_better=False)
    show("in the slowest 10,000", f"{slowest:.1f} ns")
    return clocks, said


def microseconds_per_wait(recorder: Command) -> float:
    """Two processes on one CPU wake each other through pipes. This is their CPU time alone."""
    rounds = 20000
    times = WORK / "waits.time"
    subprocess.run([*recorder, "taskset", "-c", str(max(os.sched_getaffinity(0))), "/usr/bin/time",
                    "-f", "%U %S", "-o", times, "perf", "bench", "sched", "pipe", "-l",
                    str(rounds)], check=True, capture_output=True)
    return sum(map(float, times.read_text().split())) * 1e6 / (2 * rounds)


def show_cost_of_waits() -> None:
    heading(f"The CPU time of a task switch in 'perf bench sched pipe', as user {os.geteuid()}")
    recorders: dict[str, Command] = {"unrecorded": [], "record --timeline": RECORD}
    if os.geteuid() == 0:
        recorders["perf record -g, of switches"] = [
            "perf", "record", "-N", "--no-bpf-event", "-o", RECORDING, "--switch-events", "-g",
            "-e", "context-switches", "-c", "1", "--"]
    turns = [[microseconds_per_wait(recorder) for recorder in recorders.values()] for _ in range(3)]
    for label, times in zip(recorders, zip(*turns)):
        show(label, f"{statistics.median(times):.1f} us (at most {max(times):.1f})")


def run() -> None:
    library = BAREPERF.parent
    # The flags are those of pkg-config, for a tree that is not installed.
    subprocess.run(["gcc", "-O2", "-I", ROOT / "include", "-DBAREPERF_LINUX_LIBRARY",
                    ROOT / "bench/workloads/spans.c", "-o", PROGRAM, "-L", library,
                    f"-Wl,-rpath,{library}", "-lbareperf"], check=True)
    judge_cost("unrecorded", [PROGRAM], 5)
    clocks, said = judge_cost("recorded, in bursts of 10,000", [*RECORD, PROGRAM], 200)
    show("two readings of the clock alone", f"{clocks:.1f} ns")
    show_losses(said)
    show("the file", f"{RECORDING.stat().st_size / 1e6:.1f} MB")
    heading("A thread that does nothing but mark spans, and never pauses")
    show_losses(run_program([*RECORD, PROGRAM, "flat-out"])[1])
    show_cost_of_waits()
    for path in RECORDING, pathlib.Path(f"{RECORDING}.old"):
        path.unlink(missing_ok=True)
