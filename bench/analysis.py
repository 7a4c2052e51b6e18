"""Reports, beside perf and samply, on the same files."""

import collections
import json
import pathlib
import shutil

import recordings
from measure import (BAREPERF, WORK, Command, Cost, heading, judge, measure, output_of, show,
                     show_ours)


def ours(path: pathlib.Path, flags: str = "--no-inline", label: str = "bareperf") -> Cost:
    return show_ours(["report", "--stdio", "-i", path, *flags.split()], label)


def perfs(path: pathlib.Path, flags: str = "") -> Cost:
    return measure(["perf", "report", "--stdio", "--no-inline", "-i", path, *flags.split()])


def compare(own: Cost, peer_name: str, peer: Cost, bar: float, goal: float | None) -> None:
    show(peer_name, peer)
    judge(f"speed over {peer_name}", peer.seconds / own.seconds, "x", bar, goal)


def compare_with_samply(own: Cost, path: pathlib.Path, bar: float, goal: float) -> None:
    if not shutil.which("samply"):
        show("samply", "not on PATH (conda-forge has it), so not compared")
        return
    profile = WORK / "samply.json"
    compare(own, "samply", measure(["samply", "import", "--save-only", "-o", profile, path]), bar,
            goal)
    profile.unlink()


def show_agreement(path: pathlib.Path) -> None:
    """Compare the samples of each symbol that perf names. Names stay mangled, to be alike."""
    flags: Command = ["-i", path, "--no-demangle", "--no-children", "--sort", "symbol"]
    event, = json.loads(output_of([BAREPERF, "report", "--format", "json", *flags]))["events"]
    own: collections.Counter[str] = collections.Counter()
    for row in event["rows"]:
        own[row["symbol"]] += row["samples"]
    peer: collections.Counter[str] = collections.Counter()
    for line in output_of(["perf", "report", "--stdio", "-g", "none", "--no-inline", "-q", "-F",
                           "sample,symbol", *flags]).splitlines():
        words = line.split()
        if len(words) >= 3 and not words[2].startswith("0"):
            peer[words[2]] += int(words[0])
    show("samples", f"{event['samples']:,} in {path.stat().st_size / 2**20:.0f} MB")
    show("of those that perf names, named alike", f"{(own & peer).total() / peer.total():.2%}")


def call_graph(path: pathlib.Path) -> Cost:
    heading("Call-graph report, whole frame-pointer chains (Node.js)")
    show_agreement(path)
    own, peer = ours(path), perfs(path)
    compare(own, "perf", peer, 10, None)
    compare_with_samply(own, path, 4, 10)
    judge("perf's memory over ours", peer.megabytes / own.megabytes, "x", 3)
    judge("memory", own.megabytes, " MB", 100, higher_is_better=False)
    return own


def flat_and_script(path: pathlib.Path) -> None:
    heading("Flat report, same file")
    own = ours(path, "--no-inline --no-children -g none")
    compare(own, "perf", perfs(path, "--no-children -g none"), 4, 10)

    heading("script, same file")
    own = show_ours(["script", "--no-inline", "-i", path])
    compare(own, "perf", measure(["perf", "script", "--no-inline", "-i", path]), 5, 10)


def page(path: pathlib.Path, report: Cost) -> None:
    heading("HTML export, same file")
    own = show_ours(["export", "--format", "html", "--no-inline", "-i", path])
    judge("time over the call-graph report's", own.seconds / report.seconds, "x", 2,
          higher_is_better=False)


def growth(path: pathlib.Path, report: Cost) -> None:
    heading("Call-graph report, every sample of that file ten times")
    larger = recordings.repeated(path, 10)
    own = ours(larger)
    larger.unlink()
    judge("growth of time", own.seconds / report.seconds, "x", 11, higher_is_better=False)
    show("growth of memory", f"{own.megabytes / report.megabytes:.2f}x")


def broken_stacks(path: pathlib.Path) -> None:
    heading("Call-graph report, broken stacks (perf record -g on CPython)")
    show_agreement(path)
    own = ours(path)
    show("warns of broken stacks", "yes" if "stacks are broken" in own.stderr else "NO")
    compare(own, "perf", perfs(path), 20, 100)
    judge("memory", own.megabytes, " MB", 200, higher_is_better=False)


def dwarf_stacks(path: pathlib.Path) -> None:
    heading("Call-graph report, DWARF samples (CPython)")
    show_agreement(path)
    own = ours(path)
    compare(own, "perf", perfs(path), 15, 50)
    compare_with_samply(own, path, 1.5, 4)
    detailed = ours(path, "--sort comm,dso,symbol,srcline", "bareperf with inline frames and lines")
    judge("cost of those", detailed.seconds / own.seconds, "x", 3, 1.5, higher_is_better=False)


def run() -> None:
    whole, broken, copies = (recordings.whole_chains(), recordings.broken_chains(),
                             recordings.stack_copies())
    report = call_graph(whole)
    flat_and_script(whole)
    page(whole, report)
    growth(whole, report)
    broken_stacks(broken)
    dwarf_stacks(copies)
