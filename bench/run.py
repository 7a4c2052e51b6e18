#!/usr/bin/python3
"""Run the benchmarks, each beside its peer.

usage: run.py [PART...]
The parts, which all run by default: analysis, latency, scaling, recorder, heap, spans, page,
c2c-report, c2c-detection, halting, agent, target
"""

import subprocess
import sys
from collections.abc import Callable

import agent
import analysis
import halting
import heap
import latency
import page
import recorder
import scaling
import spans
from c2c import detection, large_report
from measure import ROOT, WORK, heading


def script(title: str, *paths: str) -> Callable[[], None]:
    def run() -> None:
        heading(title)
        for path in paths:
            subprocess.run([sys.executable, "-B", ROOT / "bench" / path], check=True)
    return run


PARTS = {
    "analysis": analysis.run,
    "latency": latency.run,
    "scaling": scaling.run,
    "recorder": recorder.run,
    "agent": agent.run,
    "spans": spans.run,
    "heap": heap.run,
    "page": page.run,
    "c2c-report": large_report.run,
    "c2c-detection": detection.run,
    "halting": halting.run,
    "target": script("The target library's cost", "target/budgets.py"),
}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if not PARTS.keys() >= set(names):
        sys.exit(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    for name in names:
        PARTS[name]()


if __name__ == "__main__":
    main()
