"""What libbareperf's spans cost a Linux program, recorded and not."""

import pathlib
import re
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
    for path in RECORDING, pathlib.Path(f"{RECORDING}.old"):
        path.unlink(missing_ok=True)
