"""The recorder's own cost, beside perf's."""

import os
import pathlib
import statistics
import subprocess
import sys
import time

from measure import BAREPERF, ROOT, WORK, Command, heading, judge, measure, run_once, show
from recordings import NODE, PYTHON

PERF: Command = ["perf", "record", "-N", "--no-bpf-event"]
OURS: Command = [BAREPERF, "record"]
# Seconds and rounds. A long recording shows the cost of a sample without that of starting.
SHORT = 8, 5
LONG = 60, 3


def own_cpu_seconds(command: Command) -> float:
    """Return the CPU time of a command's process, without that of its children."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    # What clock_getcpuclockid() gives. It lasts until the process is collected.
    seconds = time.clock_gettime(~process.pid << 3 | 2)
    if process.wait() != 0:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return seconds


def median_cpu_seconds(own: Command, peer: Command, rounds: int) -> tuple[float, float]:
    """One run is off by up to a fifth, and the machine drifts, so the two take turns."""
    own_times, peer_times = [], []
    for _ in range(rounds):
        remove_recordings()
        own_times.append(own_cpu_seconds(own))
        peer_times.append(own_cpu_seconds(peer))
    return statistics.median(own_times), statistics.median(peer_times)


def remove_recordings() -> None:
    for path in WORK.glob("recorded-*"):
        path.unlink()


def judge_share(label: str, own: float, peer: float) -> None:
    show("bareperf", f"{own:.4f} s")
    show("perf", f"{peer:.4f} s")
    judge(label, own / peer, "x", 1, 0.25, higher_is_better=False)


def recording(recorder: Command, flags: str, path: pathlib.Path, program: Command) -> Command:
    return [*recorder, "-e", "cpu-clock:u", *flags.split(), "-o", path, "--", *program]


def top_megabytes(churn: pathlib.Path, habit: str, seconds: int) -> float:
    with subprocess.Popen([churn, habit]) as process:
        try:
            return run_once([BAREPERF, "top", "-g", "-P", str(process.pid), "--window", "2",
                             "--duration", str(seconds)]).megabytes
        finally:
            process.kill()


def top_memory() -> None:
    churn = WORK / "churn"
    subprocess.run(["gcc", "-O1", "-o", churn, ROOT / "bench/workloads/churn.c"], check=True)
    for habit in "forks", "renames":
        heading(f"top's peak memory, with a window of 2 s, on a process that {habit} without end")
        short, long = (top_megabytes(churn, habit, seconds) for seconds in (6, 30))
        show("after 6 s, and after 30 s", f"{short:.0f} MB, {long:.0f} MB")
        judge("growth", long / short, "x", 1.25, higher_is_better=False)


def run() -> None:
    top_memory()
    own_file, peer_file = WORK / "recorded-own.data", WORK / "recorded-perf.data"
    heading("record true, start to finish")
    judge_share("time over perf's", measure(recording(OURS, "", own_file, ["true"])).seconds,
                measure(recording(PERF, "", peer_file, ["true"])).seconds)

    for title, own_flags, peer_flags, program, (seconds, rounds) in [
            ("no chains (Node.js, 20 kHz)", "-F 20000", "-F 20000", NODE, SHORT),
            ("frame-pointer chains (Node.js, 20 kHz)", "-F 20000 --call-graph fp",
             "-F 20000 --call-graph fp", NODE, LONG),
            ("whole stacks without frame pointers (CPython, 2 kHz)", "-F 2000 -g",
             "-F 2000 --call-graph dwarf", PYTHON, SHORT)]:
        heading(f"The recorder's own CPU time over {seconds} s: {title}")
        own = recording(OURS, own_flags, own_file, [*program, str(seconds)])
        peer = recording(PERF, peer_flags, peer_file, [*program, str(seconds)])
        judge_share("CPU time over perf's", *median_cpu_seconds(own, peer, rounds))
    show("bareperf's file", f"{own_file.stat().st_size / 1e6:.1f} MB")
    show("perf's file", f"{peer_file.stat().st_size / 1e6:.1f} MB")
    judge("perf's file over ours", peer_file.stat().st_size / own_file.stat().st_size, "x", 20)
    remove_recordings()
