"""Timing commands side by side, and printing the results against their bars."""

import dataclasses
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parent.parent
BAREPERF = ROOT / "build/bareperf"
WORK = ROOT / "build/bench"
# An earlier build of the command, to time beside this one.
BASELINE = os.environ.get("BAREPERF_BASELINE")

Command = list[str | pathlib.Path]

# A command is repeated until it has run this often, or for this long.
MOST_RUNS = 11
ENOUGH_SECONDS = 4.0
MOST_TIME_OVER_BASELINE = 1.1


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    stderr: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def run_once(command: Command) -> Cost:
    # A child inherits its parent's peak memory, so the small time(1) must be the parent.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command], check=False,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return Cost(seconds, int(peak.read()) / 1024, done.stderr)


def measure_in_turns(*commands: Command) -> list[Cost]:
    """Return each one's median wall time and highest peak memory. Taking turns evens out drift."""
    rounds: list[list[Cost]] = []
    while len(rounds) < MOST_RUNS and sum(costs[0].seconds for costs in rounds) < ENOUGH_SECONDS:
        rounds.append([run_once(command) for command in commands])
    return [Cost(statistics.median(cost.seconds for cost in costs),
                 max(cost.megabytes for cost in costs), costs[-1].stderr) for costs in zip(*rounds)]


def measure(command: Command) -> Cost:
    return measure_in_turns(command)[0]


def show_ours(words: Command, label: str = "bareperf") -> Cost:
    """Measure and show bareperf with these arguments, and the baseline if there is one."""
    builds: Command = [BAREPERF, BASELINE] if BASELINE else [BAREPERF]
    own, *earlier = measure_in_turns(*([build, *words] for build in builds))
    show(label, own)
    for baseline in earlier:
        show("baseline", baseline)
        judge("time over the baseline's", own.seconds / baseline.seconds, "x",
              MOST_TIME_OVER_BASELINE, higher_is_better=False)
    return own


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True,
                          errors="replace").stdout


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(label: str, value: object) -> None:
    print(f"  {label:<44}{value}", flush=True)


def judge(label: str, value: float, unit: str, bar: float, goal: float | None = None,
          higher_is_better: bool = True) -> None:
    def reaches(target: float) -> bool:
        return value >= target if higher_is_better else value <= target

    verdict = ("goal met" if goal is not None and reaches(goal) else
               "bar met" if reaches(bar) else "BAR MISSED")
    targets = f"bar {bar:g}{unit}" + ("" if goal is None else f", goal {goal:g}{unit}")
    show(label, f"{f'{value:.2f}{unit}':<12}{verdict} ({targets})")
