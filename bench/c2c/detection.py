"""Finding contention without a PMU: how often, with which verdict, and at what cost."""

import collections
import dataclasses
import json
import os
import pathlib
import statistics
import subprocess

from measure import BAREPERF, WORK, Command, heading, judge, output_of, show

SOURCES = pathlib.Path(__file__).parent / "workloads"
RECORDING = WORK / "c2c.data"
RUNS = 10
SECONDS = "0.5"
HARMFUL = 1.5
NEVER_TO_ACCUSE = {"read-only", "one-cpu", "turns-100us"}  # and every padded build
FALSE, TRUE, NONE = "false-sharing", "true-sharing", "none"


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    verdict: str
    source: str = "basic.c"
    flags: str = "-O2"

    @property
    def label(self) -> str:
        return self.name if self.flags == "-O2" else f"{self.name} {self.flags.split()[-1]}"


def cases(verdict: str, names: str, source: str = "basic.c", flags: str = "-O2") -> list[Case]:
    return [Case(name, verdict, source, flags) for name in names.split()]


TUNED = [
    *cases(FALSE, "plain-counters atomic-counters rare-read busy-writer occasional-writer "
           "hidden-writer spinlocks mutexes diluted-needed diluted-atomic diluted-plain chase "
           "spread thread-local shared-memory"),
    Case("regression", FALSE, "regression.c", "-O2 -fno-strict-aliasing"),
    Case("regression", FALSE, "regression.c", "-O0"),
    Case("shared-atomic", TRUE),
    *cases(FALSE, "long-jobs short-jobs job-objects job-columns", "pools.c"),
    *cases(TRUE, "any-counter current-counter", "pools.c"),
    Case("regression", NONE, "regression.c"),
    *cases(NONE, "read-only one-cpu forked-copies turns-20ms turns-1ms turns-100us"),
]
NEW = [
    *cases(FALSE, "histogram columns small-objects virtual-calls flag-beside-counter bytes "
           "vectors copies pointer-table", "idioms.c"),
    *cases(FALSE, "histogram small-objects virtual-calls", "idioms.c", "-O0"),
    *cases(TRUE, "one-mutex reference-count compare-and-swap readers-lock", "idioms.c"),
    *cases(NONE, "halves rare-progress own-heaps", "idioms.c"),
]


@dataclasses.dataclass
class Runs:
    step_ns: list[float] = dataclasses.field(default_factory=list)
    verdicts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @property
    def accusations(self) -> int:
        return self.verdicts.total() - self.verdicts[NONE]


def program_of(case: Case, is_padded: bool) -> pathlib.Path:
    flags = [*case.flags.split(), *["-DPADDED"] * is_padded]
    path = WORK / "".join(["c2c-", pathlib.Path(case.source).stem, *flags])
    if not path.exists() or any(path.stat().st_mtime < source.stat().st_mtime
                                for source in SOURCES.iterdir()):
        subprocess.run(["gcc", "-g", "-D_GNU_SOURCE", "-pthread", *flags, "-o", path,
                        SOURCES / "main.c", SOURCES / case.source], check=True)
    return path


def step_ns(case: Case, is_padded: bool, is_recorded: bool) -> float:
    recorder: Command = [BAREPERF, "c2c", "record", "-e", "clock", "-o", RECORDING]
    return float(output_of([*recorder * is_recorded, program_of(case, is_padded), case.name,
                            SECONDS]))


def add_run(runs: Runs, case: Case, is_padded: bool) -> None:
    """The verdict of a run is that of its worst line."""
    runs.step_ns.append(step_ns(case, is_padded, True))
    report = output_of([BAREPERF, "c2c", "report", "-i", RECORDING, "--format", "json"])
    lines = json.loads(report)["lines"]
    runs.verdicts[lines[0]["verdict"] if lines else NONE] += 1


def score(title: str, group: list[Case]) -> None:
    heading(f"c2c without a PMU, {title}: {RUNS} runs of {SECONDS} s, and as many padded")
    show("", f"{'slowdown':<10}{'expected':<15}{'right':<7}{'padded accused':<16}otherwise")
    fewest_found, accusations, other_accusations = RUNS, 0, 0
    for case in group:
        plain, padded = Runs(), Runs()
        for _ in range(RUNS):
            add_run(plain, case, False)
            add_run(padded, case, True)
        slowdown = statistics.median(plain.step_ns) / statistics.median(padded.step_ns)
        right = plain.verdicts[case.verdict]
        others = ", ".join(f"{count} {verdict}" for verdict, count in plain.verdicts.items()
                           if verdict != case.verdict)
        show(case.label,
             f"{f'{slowdown:.2f}x':<10}{case.verdict:<15}{right:<7}{padded.accusations:<16}"
             + others)
        accusations += padded.accusations
        if case.name in NEVER_TO_ACCUSE:
            accusations += plain.accusations
        elif case.verdict == NONE:
            other_accusations += plain.accusations
        if slowdown >= HARMFUL and case.verdict != NONE:
            fewest_found = min(fewest_found, right)
    judge(f"fewest right of a case slowed {HARMFUL}x or more", fewest_found, "", 0.9 * RUNS)
    judge("padded, read-only, one-CPU or turns accused", accusations, "", 0, higher_is_better=False)
    show("other harmless runs accused", other_accusations)


def show_overhead() -> None:
    """Padded, since the cost of contention varies more than this. Each sets off other traps."""
    heading("c2c without a PMU: growth of the program's own CPU time at the default rate")
    for case in cases(NONE, "diluted-needed atomic-counters chase"):
        ratios = [step_ns(case, True, True) / step_ns(case, True, False) for _ in range(RUNS)]
        judge(f"{case.name}, padded", 100 * (statistics.median(ratios) - 1), "%", 5,
              higher_is_better=False)


def run() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        heading("c2c without a PMU needs two CPUs, so it was not measured")
        return
    score("on the workloads that it was tuned on", TUNED)
    score("on workloads written after that", NEW)
    show_overhead()
    RECORDING.unlink()
