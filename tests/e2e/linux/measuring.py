"""Running stat and record as one user or another, and reading what they leave."""

import collections
import json
import os
import re
import subprocess
import time

from support.command import run, stacks

NOBODY = 65534
UNASSIGNED_UID = 65533
SPLIT = {"leaf_60": 60, "leaf_30": 30, "leaf_10": 10}


class User:
    """Runs programs in a folder of its own. The test programs and bareperf are on its PATH."""

    def __init__(self, folder, programs):
        self.folder = folder
        self.data = folder / "perf.data"
        self.options = {"cwd": folder, "env": {
            **os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}}

    def become(self, uid):
        """Does nothing without root."""
        if os.geteuid() == 0:
            self.options.update(user=uid, group=uid, extra_groups=[])
            os.chown(self.folder, uid, uid)

    def run(self, *words, **options):
        return run(words, **{**self.options, **options})

    def start(self, *words, **options):
        return subprocess.Popen([str(word) for word in words], stderr=subprocess.PIPE, text=True,
                                **{**self.options, **options})

    def record(self, *words, **options):
        """Return what record said."""
        return self.run("bareperf", "record", *words, **options).stderr

    def stat(self, *words, under=(), **options):
        self.run(*under, "bareperf", "stat", "--format", "json", "-o", "counts.json", *words,
                 **options)
        return json.loads((self.folder / "counts.json").read_text())

    def counts(self, events, *words, **options):
        return {event["name"]: event["count"]
                for event in self.stat("-e", events, *words, **options)["events"]}


def perf(command, recording, *flags):
    """Linux perf reads the recording. It is piped in if it is bytes."""
    is_piped = isinstance(recording, bytes)
    done = run(["perf", command, "-f", "-i", "-" if is_piped else recording, *flags], text=False,
               input=recording if is_piped else b"")
    return done.stdout.decode(errors="replace")


def perf_samples_by_symbol(recording):
    text = perf("report", recording, "--stdio", "--no-children", "-g", "none", "--sort", "symbol",
                "-n")
    rows = re.findall(r"^ +[\d.]+% +(\d+) +\[.\] (\S+)", text, re.MULTILINE)
    return {symbol: int(count) for count, symbol in rows}


def user_stacks(recording, *flags):
    """Return {stack: samples} of the samples that are in one of split's leaves."""
    return {stack: count for stack, count in stacks(recording, *flags).items()
            if stack[-1] in SPLIT}


def assert_split(weights):
    total = sum(weights.get(name, 0) for name in SPLIT)
    shares = {name: 100 * weights.get(name, 0) / total for name in SPLIT}
    assert all(abs(shares[name] - share) <= 5 for name, share in SPLIT.items()), shares


def assert_split_with_callers(recording, *callers, flags=()):
    """`callers` must come just before each leaf's own caller, in every sample."""
    by_leaf = collections.Counter()
    for stack, count in user_stacks(recording, *flags).items():
        wanted = (*callers, stack[-1].replace("leaf", "call"), stack[-1])
        assert stack[-len(wanted):] == wanted
        by_leaf[stack[-1]] += count
    assert sum(by_leaf.values()) >= 300
    assert_split(by_leaf)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def share_through(recording, frames, *flags):
    """Return the part of the samples whose stacks have `frames`, such as "main;work", in a row."""
    found = stacks(recording, *flags)
    through = (n for stack, n in found.items() if f";{frames};" in f";{';'.join(stack)};")
    return sum(through) / sum(found.values())
