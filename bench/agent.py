"""The agent's own cost: CPU time beside perf's recorder, bytes, and memory under churn."""

import os
import pathlib
import re
import shutil
import subprocess
import time

from measure import BAREPERF, ROOT, WORK, Command, heading, judge, show
from recorder import PERF, own_cpu_seconds
from recordings import NODE, PYTHON

SECONDS = 60
PROCESSES = 100_000
FOLDER = WORK / "agent"
AGENT: Command = [BAREPERF, "agent", "-o", FOLDER]


def measure_cpu() -> None:
    cores = len(os.sched_getaffinity(0))
    heading(f"The agent for {SECONDS} s, with Node.js and CPython keeping {cores} CPUs busy")
    shutil.rmtree(FOLDER, ignore_errors=True)
    services = [subprocess.Popen([*(NODE, PYTHON)[core % 2], str(3 * SECONDS)], cwd=WORK)
                for core in range(cores)]
    try:
        own = own_cpu_seconds([*AGENT, "--duration", str(SECONDS)])
        peer = own_cpu_seconds([*PERF, "-a", "-e", "cpu-clock", "-F", "99", "--call-graph", "dwarf",
                                "-o", WORK / "recorded-agent", "--", "sleep", str(SECONDS)])
    finally:
        for service in services:
            service.kill()
            service.wait()
    paths = list(FOLDER.iterdir())
    samples = sum(int(count) for path in paths for count in re.findall(r"(\d+)samples", path.name))
    busy_seconds = samples / 99
    show("CPUs that it found busy", f"{busy_seconds / SECONDS:.2f}")
    show("perf record, which does not unwind or name", f"{100 * peer / busy_seconds:.2f}%")
    judge("own CPU for each busy CPU, with its start", 100 * own / busy_seconds, "%", 1, 0.3,
          higher_is_better=False)
    size = sum(path.stat().st_size for path in paths)
    show("bytes for each busy CPU and second", f"{size / busy_seconds:.0f}")
    show("perf record's", f"{(WORK / 'recorded-agent').stat().st_size / busy_seconds:.0f}")
    (WORK / "recorded-agent").unlink()


def megabytes(pid: int, field: str) -> float:
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def measure_memory() -> None:
    heading(f"The agent while {PROCESSES:,} short processes come and go")
    program = WORK / "short_lived"
    subprocess.run(["gcc", "-O2", "-o", program, ROOT / "bench/workloads/short_lived.c"],
                   check=True)
    with subprocess.Popen(AGENT, stderr=subprocess.PIPE, text=True) as agent:
        try:
            time.sleep(1)
            sizes = []
            for _ in range(10):
                subprocess.run([program, str(PROCESSES // 10)], check=True)
                sizes.append(megabytes(agent.pid, "VmRSS"))
            peak = megabytes(agent.pid, "VmHWM")
        finally:
            agent.terminate()
        said = agent.communicate()[1]
    show("resident after each tenth, in MB", " ".join(f"{size:.0f}" for size in sizes))
    show("samples", re.findall(r"took \d+ samples, and lost \d+", said)[0])
    judge("peak", peak, " MB", 150, 50, higher_is_better=False)


def run() -> None:
    if os.geteuid() != 0:
        heading("The agent: skipped, since sampling the whole system needs root")
        return
    measure_cpu()
    measure_memory()
