"""Recording a heap, and reading its events."""

import pathlib

from support.command import bareperf, report, run

PROGRAMS = pathlib.Path(__file__).parent / "programs"
EVENTS = ["alloc-bytes", "alloc-calls", "peak-bytes", "live-bytes"]
MB = 1 << 20


def build(compiler, source, output, *flags):
    run([compiler, "-O2", "-g", "-pthread", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
         "-D_GNU_SOURCE", "-o", output, PROGRAMS / source, *flags])
    return output


class Heap:
    """A recording. Each event's member gives {symbol: its own period}."""

    def __init__(self, path, *flags):
        self.path = path
        self.json = report(path, "--sort", "symbol", *flags)
        self.events = {event["name"]: event for event in self.json["events"]}
        self.bytes, self.calls, self.peak, self.live = map(self.own, EVENTS)

    def own(self, event, member="period"):
        return {row["symbol"]: row[member] for row in self.events[event]["rows"] if row[member]}

    def total(self, event):
        return self.events[event]["period"]


def record(folder, *words, **options):
    """Return the heap, with what record printed as its `done`."""
    path = folder / "heap.data"
    done = bareperf("record", "-N", "-o", path, *words, **options)
    heap = Heap(path, "--no-inline")
    heap.done = done
    return heap


def within_a_tenth(found, wanted):
    return all(abs(found.get(name, 0) - value) <= value / 10 for name, value in wanted.items())
