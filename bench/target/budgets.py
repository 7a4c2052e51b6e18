#!/usr/bin/python3
"""Measure the target library's cost under QEMU, and fail if a figure has grown by over a tenth.

Prints the tables and writes build/bench/target.json. docs/target-cost.md gives the method.
"""

import argparse
import dataclasses
import itertools
import json
import pathlib
import sys

import liteos_a
from images import CORTEX_M, Bench, Case, Row
from tools import HERE, ROOT

WORK = ROOT / "build/bench"
REACHED = HERE / "reached.json"
HEADROOM = 1.1
# Nearly all stacks are whole, so a tenth of the rest can be less than one sample.
LEAST_WHOLE_HEADROOM = 0.1
FIRMWARE = ("tasks", "single")
LEVELS = ("O2", "Os")
RATES = (100, 500, 1000)
TEXT_RATE = 500
FRAME_POINTERS = Case("chains", "single", "O2", TEXT_RATE)


@dataclasses.dataclass(frozen=True)
class Budget:
    label: str
    bar: float | None = None
    goal: float | None = None


BUDGETS = {
    "table.mean": Budget("Table: instructions, mean", 800, 400),
    "table.worst": Budget("Table: instructions, worst", 2500, 1200),
    "table.text_bytes": Budget("Table: bytes as text at 500 Hz", 18, 10),
    "table.whole_percent": Budget("Table: whole stacks, %", 99.5, 99.99),
    "table.share_percent": Budget("Table: its share of the code, %", 6, 3),
    "table.stack_bytes": Budget("Table: bytes of stack in the handler"),
    "table.drain": Budget("Table: instructions to drain a sample"),
    "table.running_mask": Budget("Table: longest other mask, while running"),
    "table.control_mask": Budget("Table: longest mask in start or stop"),
    "table.code": Budget("Table: bytes of code at -Os", 9000, 5000),
    "table.ram": Budget("Table: bytes of RAM, the buffer aside"),
    "slices.mean": Budget("Slices: instructions, mean", 3000, 1200),
    "slices.worst": Budget("Slices: instructions, worst", 8000, 4000),
    "slices.text_bytes": Budget("Slices: bytes as text at 500 Hz"),
    "slices.whole_percent": Budget("Slices: whole stacks, %"),
    "slices.stack_bytes": Budget("Slices: bytes of stack in the handler"),
    "slices.drain": Budget("Slices: instructions to drain a sample"),
    "slices.running_mask": Budget("Slices: longest other mask, while running"),
    "slices.control_mask": Budget("Slices: longest mask in start or stop"),
    "slices.code": Budget("Slices: bytes of code at -Os", 9000, 5000),
    "slices.ram": Budget("Slices: bytes of RAM, the buffer aside"),
    "timer.code": Budget("Timer alone: bytes of code at -Os", 3000, 2000),
    "timer.ram": Budget("Timer alone: bytes of RAM, the buffer aside"),
    "liteos_a.mean": Budget("LiteOS-A's build: instructions, IP and chain", 1800, 900),
    "chains.mean": Budget("Frame pointers: instructions, mean"),
    "chains.worst": Budget("Frame pointers: instructions, worst"),
    "hook.stopped": Budget("Software hook: instructions, stopped"),
    "hook.counting": Budget("Software hook: instructions, counting"),
    "switch.mean": Budget("Task switch: instructions", 121, 60),
    "switch.bytes": Budget("Task switch: bytes", 5.0, 3),
    "ranked_switch.mean": Budget("Task switch with its priority: instructions", 121, 60),
    "ranked_switch.bytes": Budget("Task switch with its priority: bytes", 5.0, 3),
    "interrupt.mean": Budget("Interrupt entry or exit: instructions", 103, 50),
    "interrupt.bytes": Budget("Interrupt entry or exit: bytes", 3.5, 2.5),
    "span.mean": Budget("Span begin or end: instructions", 107, 50),
    "span.bytes": Budget("Span begin or end: bytes", 4.0, 3),
    "ready.mean": Budget("Task ready: instructions"),
    "ready.bytes": Budget("Task ready: bytes"),
    "block.mean": Budget("Wait, its stack aside: instructions"),
    "block.bytes": Budget("Wait, its stack aside: bytes"),
    "timeline.worst": Budget("Any of those: instructions, worst"),
    "waits.code": Budget("Spans and waits: more bytes of code at -Os"),
    "waits.ram": Budget("Spans and waits: more bytes of RAM"),
    "heap.stopped_allocation": Budget("Allocation: instructions, stopped"),
    "heap.stopped_release": Budget("Release: instructions, stopped"),
    "heap.allocation": Budget("Allocation: instructions, recording"),
    "heap.release": Budget("Release: instructions, recording"),
    "heap.text_bytes": Budget("Allocation and release: bytes as text"),
    "heap.code": Budget("Heap records: more bytes of code at -Os"),
    "heap.ram": Budget("Heap records: more bytes of RAM"),
    "depth.code": Budget("Stack records: more bytes of code at -Os"),
    "depth.ram": Budget("Stack records: more bytes of RAM"),
}
TIMELINE_RECORDS = ("switch", "ranked_switch", "interrupt", "span", "ready", "block")

Figures = dict[str, float]


def measure_rows(bench: Bench, cases: list[Case]) -> dict[Case, Row]:
    print(f"  {'':<37}{'Mean':>8}{'Worst':>7}{'Bytes':>7}{'Whole':>9}{'Depth':>7}"
          f"{'Stack':>7}{'Drain':>7}{'Samples':>9}{'Lost':>6}")
    rows = {}
    for case in cases:
        row = rows[case] = bench.row(case)
        print(f"  {case.board.name:<10}{case.build:<7}{case.firmware:<7}-{case.level}"
              f"{case.hz:>6} Hz {row.mean:>8.0f}"
              f"{row.worst:>7}{row.text_bytes:>7.1f}{row.whole_percent:>8.2f}%{row.depth:>7.1f}"
              f"{row.stack_bytes:>7}{row.drain:>7.0f}{row.samples:>9}{row.lost:>6}", flush=True)
    return rows


def worst_figures(bench: Bench, build: str, rows: dict[Case, Row]) -> Figures:
    """Return the worst of each figure among the build's rows at -O2."""
    own = {case: row for case, row in rows.items() if (case.build, case.level) == (build, "O2")}
    at_text_rate = [row for case, row in own.items() if case.hz == TEXT_RATE]
    figures = {name: max(getattr(row, name) for row in own.values())
               for name in ("mean", "worst", "stack_bytes", "drain")}
    figures["text_bytes"] = max(row.text_bytes for row in at_text_rate)
    figures["whole_percent"] = min(row.whole_percent for row in own.values())
    figures["running_mask"], figures["control_mask"] = bench.masks(
        Case(build, "tasks", "O2", TEXT_RATE))
    figures["code"], figures["ram"] = bench.sizes(build)
    return {f"{build}.{name}": value for name, value in figures.items()}


def timeline_figures(bench: Bench) -> Figures:
    figures: Figures = {}
    worsts = []
    for kind in TIMELINE_RECORDS:
        figures[f"{kind}.mean"], worst, figures[f"{kind}.bytes"] = bench.timeline_record(kind)
        worsts.append(worst)
    figures["timeline.worst"] = max(worsts)
    figures["waits.code"], figures["waits.ram"] = (
        more - less for more, less in zip(bench.sizes("waits"), bench.sizes("slices")))
    return figures


def memory_figures(bench: Bench) -> Figures:
    figures = {f"heap.{name}": value for name, value in bench.heap_hooks().items()}
    for build in "heap", "depth":
        figures[f"{build}.code"], figures[f"{build}.ram"] = (
            more - less for more, less in zip(bench.sizes(build), bench.sizes("table")))
    return figures


def budgeted_figures(bench: Bench, rows: dict[Case, Row]) -> Figures:
    figures: Figures = {}
    for build in bench.builds:
        figures |= worst_figures(bench, build, rows)
    if "table" in bench.builds:
        figures["table.share_percent"] = max(
            bench.table_share(Case("table", firmware, "O2", TEXT_RATE)) for firmware in FIRMWARE)
    figures["liteos_a.mean"] = liteos_a.measure(bench.checkout, bench.work)
    figures["chains.mean"] = rows[FRAME_POINTERS].mean
    figures["chains.worst"] = rows[FRAME_POINTERS].worst
    figures["timer.code"], figures["timer.ram"] = bench.sizes("timer")
    figures["hook.stopped"], figures["hook.counting"] = bench.hooks()
    if bench.has_waits:
        figures |= timeline_figures(bench)
    if bench.has_heap:
        figures |= memory_figures(bench)
    return {name: figures[name] for name in BUDGETS if name in figures}


def higher_is_better(name: str) -> bool:
    return name.endswith("whole_percent")


def meets(name: str, value: float, limit: float) -> bool:
    return value >= limit if higher_is_better(name) else value <= limit


def gate_of(name: str, reached: float) -> float:
    if higher_is_better(name):
        return round(min(100 - HEADROOM * (100 - reached), reached - LEAST_WHOLE_HEADROOM), 2)
    return round(HEADROOM * reached, 1)


def verdict(name: str, value: float) -> str:
    budget = BUDGETS[name]
    if budget.bar is None or budget.goal is None:
        return ""
    return ("goal met" if meets(name, value, budget.goal) else
            "bar met" if meets(name, value, budget.bar) else "BAR MISSED")


def print_budgets(figures: Figures, gates: Figures) -> None:
    print(f"\n  {'The worst of the rows at -O2':<46}{'Measured':>9}"
          f"{'Gate':>9}{'Bar':>9}{'Goal':>9}")
    for name, value in figures.items():
        budget = BUDGETS[name]
        cells = "".join(f"{'' if cell is None else f'{cell:g}':>9}"
                        for cell in (value, gates.get(name), budget.bar, budget.goal))
        print(f"  {budget.label:<46}{cells}  {verdict(name, value)}".rstrip())


def passes_gates(figures: Figures, gates: Figures) -> bool:
    failed = [name for name, gate in gates.items()
              if name not in figures or not meets(name, figures[name], gate)]
    for name in failed:
        print(f"{name} is {figures.get(name, 'missing')}, and its gate {gates[name]}; "
              "if that is meant, run bench/target/budgets.py --quick --accept", file=sys.stderr)
    return not failed


def parse_case(text: str) -> Case:
    build, firmware, level, hz = text.split(",")
    return Case(build, firmware, level, int(hz))


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", type=parse_case, action="append", metavar="CASE",
                        help="measure only this row, such as table,tasks,O2,500")
    parser.add_argument("--timeline", action="store_true", help="measure only its records")
    parser.add_argument("--memory", action="store_true", help="measure only heap and stack records")
    parser.add_argument("--quick", action="store_true", help="leave out the rows with no gate")
    parser.add_argument("--configure", action="store_true",
                        help="only write the compiler's commands, which the linter needs")
    parser.add_argument("--command", type=pathlib.Path, default=ROOT / "build/bareperf",
                        help="the bareperf that embeds and reports")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--accept", action="store_true", help=f"rewrite {REACHED.name}")
    source.add_argument("--checkout", type=pathlib.Path,
                        help="measure this copy of the library, with no gates")
    return parser.parse_args()


def main() -> int:
    flags = parse_flags()
    work = WORK / (f"target-{flags.checkout.resolve().name}" if flags.checkout else "target")
    bench = Bench((flags.checkout or ROOT).resolve(), flags.command.resolve(), work)
    if flags.configure:
        bench.configure(CORTEX_M, "O2")
        return 0
    if flags.timeline or flags.memory:
        print_budgets((timeline_figures if flags.timeline else memory_figures)(bench), {})
        return 0
    if flags.row:
        measure_rows(bench, flags.row)
        return 0

    levels = LEVELS[:1] if flags.quick else LEVELS
    cases = [Case(build, firmware, level, hz) for build, level, firmware, hz
             in itertools.product(bench.builds, levels, FIRMWARE, RATES)]
    rows = measure_rows(bench, [*cases, FRAME_POINTERS])
    figures = budgeted_figures(bench, rows)
    listed = [dataclasses.asdict(case) | dataclasses.asdict(row) for case, row in rows.items()]
    work.with_name(f"{work.name}.json").write_text(
        json.dumps({"figures": figures, "rows": listed}, indent=2) + "\n")
    if flags.checkout:
        print_budgets(figures, {})
        return 0
    if flags.accept:
        REACHED.write_text(json.dumps(figures, indent=2) + "\n")
    gates = {name: gate_of(name, value) for name, value in json.loads(REACHED.read_text()).items()}
    print_budgets(figures, gates)
    return 0 if passes_gates(figures, gates) else 1


if __name__ == "__main__":
    sys.exit(main())
