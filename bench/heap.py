"""What recording a heap costs, beside heaptrack. A time is the CPU time of all processes."""

import os
import shutil
import statistics
import subprocess
import sys

from measure import BAREPERF, ROOT, WORK, Command, heading, judge, show

FOLDER = WORK / "heap"
SAMPLED: Command = [BAREPERF, "record", "--heap", "-o", FOLDER / "sampled.data", "--"]
EXACT: Command = [BAREPERF, "record", "--heap-exact", "-o", FOLDER / "exact.data", "--"]
# --raw leaves the names for later, as bareperf does. Finding those of cc1plus exhausts its memory.
HEAPTRACK: Command = ["heaptrack", "--raw", "-o", FOLDER / "heaptrack"]
SLOW_ROUNDS = 3
# Nearly all that is compiled is libstdc++'s.
CXX_SOURCE = '#include <regex>\nbool has(char *s) { return std::regex_search(s, std::regex(s)); }\n'
PYTHON_SOURCE = ("import ast, glob\n"
                 "for path in sorted(glob.glob(ast.__file__.replace('ast.py', '*.py'))):\n"
                 "    ast.parse(open(path, 'rb').read())\n")


def cpu_seconds(command: Command) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return float(usage.ru_utime + usage.ru_stime)


def slowdown(recorder: Command, program: Command, rounds: int) -> tuple[float, float]:
    """Return the plain run's time and the ratio. Taking turns evens out drift."""
    pairs = [(cpu_seconds(program), cpu_seconds([*recorder, *program])) for _ in range(rounds)]
    return (statistics.median(plain for plain, _ in pairs),
            statistics.median(recorded / plain for plain, recorded in pairs))


def compare(title: str, program: Command, rounds: int, bar: float, goal: float,
            slow_rounds: int = SLOW_ROUNDS) -> None:
    heading(f"CPU time under record --heap, over the plain run's: {title}")
    plain, ratio = slowdown(SAMPLED, program, rounds)
    show("plain", f"{plain:.3f} s")
    judge("--heap", ratio, "x", bar, goal, higher_is_better=False)
    show("--heap-exact", f"{slowdown(EXACT, program, slow_rounds)[1]:.2f}x")
    show("heaptrack --raw", f"{slowdown(HEAPTRACK, program, slow_rounds)[1]:.2f}x")
    show("files", ", ".join(f"{path.name} {path.stat().st_size / 1e6:.1f} MB"
                            for path in sorted(FOLDER.glob("*.*")) if path.suffix != ".old"))


def run() -> None:
    FOLDER.mkdir(exist_ok=True)
    small = WORK / "allocations"
    subprocess.run(["gcc", "-O2", "-o", small, ROOT / "bench/workloads/allocations.c"], check=True)
    compare("4 million small allocations", [small], 21, 2, 1.2)

    # heaptrack follows no children, so the compiler proper is run without its driver.
    source = WORK / "regex.ii"
    subprocess.run(["g++", "-xc++", "-O2", "-E", "-o", source, "-"], input=CXX_SOURCE, text=True,
                   check=True)
    compiler = subprocess.run(["g++", "-print-prog-name=cc1plus"], check=True, text=True,
                              capture_output=True).stdout.strip()
    compare("g++ -O2 on <regex>", [compiler, "-quiet", "-fpreprocessed", "-O2", source, "-o",
                                   os.devnull], 11, 1.05, 1.01)
    # Its three ratios lie close together, so each needs many pairs.
    compare("CPython parsing its library", [sys.executable, "-c", PYTHON_SOURCE], 31, 1.05, 1.01,
            slow_rounds=15)
    shutil.rmtree(FOLDER)
