#!/usr/bin/python3
"""Measure the target library's cost under QEMU, and fail if a figure is over its bar.

Prints the table and writes build/bench/target.json. docs/target-cost.md gives the method.
"""

import argparse
import dataclasses
import json
import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build/bench"
CORTEX_A, CORTEX_M = "cortex-a7", "cortex-m4f"
RING_SIZE = 20480  # as CMakeLists.txt sets it
FEWEST_STACKS = 200
FEWEST_CALLERS = 10


@dataclasses.dataclass(frozen=True)
class Budget:
    label: str
    bar: int
    goal: int


BUDGETS = {
    "instructions_ip": Budget("Instructions, IP only", 100, 60),
    "instructions_chain10": Budget("Instructions, IP and 10 callers", 350, 220),
    "hook_stopped": Budget("Software hook, stopped", 5, 3),
    "hook_counting": Budget("Software hook, counting", 30, 15),
    "bytes_per_sample": Budget("Bytes per sample: task, time and 10 callers", 14, 8),
    "bytes_per_sample_cortex_m": Budget("The same on Cortex-M with GCC", 48, 20),
    "code_full": Budget("Code and constants, LiteOS-A's feature set", 5500, 4000),
    "code_minimal": Budget("Code and constants, timer sampling alone", 2500, 2000),
    "stack_bytes": Budget("Stack used by a sample", 200, 128),
    "instructions_drain": Budget("Instructions to drain a sample", 250, 120),
    "static_ram": Budget("Static RAM on one core, the ring aside", 1500, 1000),
}

Scenario = dict[str, int]


def output_of(*command: str | pathlib.Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=900,
                          stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build(board: str) -> None:
    folder = WORK / "target" / board
    if not (folder / "build.ninja").exists():
        output_of("cmake", "-S", HERE, "-B", folder, "-G", "Ninja",
                  "--toolchain", ROOT / f"cmake/toolchains/{board}.cmake")
    output_of("cmake", "--build", folder)


def run(board: str, image: str, *names: str) -> dict[str, Scenario]:
    """Return the totals of the scenarios that cost.c has under these names, and of the hooks."""
    output = output_of(ROOT / "examples/boards/qemu", board, WORK / "target" / board / image,
                       "-semihosting-config", ",".join(f"arg={word}" for word in (image, *names)))
    scenarios: dict[str, Scenario] = {}
    for line in output.splitlines():
        name, figure, value = line.replace(".", " ").split()
        scenarios.setdefault(name, {})[figure] = int(value)
    return scenarios


def mean(scenario: Scenario, figure: str) -> float:
    return round(scenario[figure] / scenario["samples"], 1)


def demanding(scenario: Scenario) -> Scenario:
    """Return the scenario, unless its stacks are too few or too shallow to measure with."""
    if scenario["stacks"] < FEWEST_STACKS or mean(scenario, "callers") < FEWEST_CALLERS:
        sys.exit(f"the workload has become too easy: {scenario}")
    return scenario


def sizes(library: str) -> tuple[int, int]:
    """Return the bytes of code and constants, and those of RAM."""
    listing = output_of("arm-none-eabi-size", "-A", WORK / "target" / CORTEX_A / f"{library}.elf")
    rows = [line.split() for line in listing.splitlines() if line.startswith(".")]
    section = {".rodata": 0, ".data": 0} | {row[0]: int(row[1]) for row in rows}
    return (section[".text"] + section[".rodata"] + section[".data"],
            section[".data"] + section[".bss"] - RING_SIZE)


def budgeted_figures() -> dict[str, float]:
    chains = run(CORTEX_A, "chains", "ip", "chain", "wire")
    chain, wire = demanding(chains["chain"]), demanding(chains["wire"])
    cortex_m = demanding(run(CORTEX_M, "slices", "wire")["wire"])
    return {
        "instructions_ip": mean(chains["ip"], "instructions"),
        "instructions_chain10": mean(chain, "instructions"),
        "hook_stopped": chains["hook"]["stopped"],
        "hook_counting": chains["hook"]["counting"],
        "bytes_per_sample": mean(wire, "bytes"),
        "bytes_per_sample_cortex_m": mean(cortex_m, "bytes"),
        "code_full": sizes("full")[0],
        "code_minimal": sizes("minimal")[0],
        "stack_bytes": max(each["stack_bytes"] for each in (chains["ip"], chain, wire, cortex_m)),
        "instructions_drain": mean(wire, "drain"),
        "static_ram": max(sizes("full")[1], sizes("default")[1]),
    }


def print_budgets(figures: dict[str, float]) -> None:
    print(f"  {'':<46}{'Measured':>9}{'Bar':>7}{'Goal':>7}")
    for name, budget in BUDGETS.items():
        value = figures[name]
        verdict = ("goal met" if value <= budget.goal else
                   "bar met" if value <= budget.bar else "BAR MISSED")
        print(f"  {budget.label:<46}{value:>9g}{budget.bar:>7}{budget.goal:>7}  {verdict}")


def print_other_cases() -> None:
    chains = run(CORTEX_A, "chains", "wire", "cut", "maze")
    cases = {
        "Frame pointers": chains["wire"],
        "Frame pointers, cut at 10 callers": chains["cut"],
        "Frame pointers, stacks in random order": chains["maze"],
        "Stack slices": run(CORTEX_A, "slices", "wire")["wire"],
    }
    print(f"\n  {'Samples with task, time and stack':<42}{'Instructions':>13}{'Worst':>7}"
          f"{'Bytes':>7}{'Stacks':>8}")
    for label, case in cases.items():
        print(f"  {label:<42}{mean(case, 'instructions'):>13g}{case['worst']:>7}"
              f"{mean(case, 'bytes'):>7g}{case['stacks']:>8}")

    print(f"\n  {'Other builds':<46}{'Code':>9}{'RAM':>7}")
    for label, library in (("Timer sampling alone", "minimal"),
                           ("The same with frame pointers", "minimal_chains"),
                           ("LiteOS-A's feature set", "full"), ("Default options", "default")):
        code, ram = sizes(library)
        print(f"  {label:<46}{code:>9}{ram:>7}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["build", "budgets"], help="stop after this step")
    only = parser.parse_args().only

    build(CORTEX_A)
    build(CORTEX_M)
    if only == "build":
        return 0
    figures = budgeted_figures()
    (WORK / "target.json").write_text(json.dumps(figures, indent=2) + "\n")
    print_budgets(figures)
    if only is None:
        print_other_cases()
    return int(any(figures[name] > budget.bar for name, budget in BUDGETS.items()))


if __name__ == "__main__":
    sys.exit(main())
