#!/usr/bin/python3
"""usage: check_layers.py [HOST_FOLDER]

Check that the host's includes run one way. A folder may use those in the rows below its own, and
those in its own row as long as no chain of includes leads back to it."""

import graphlib
import pathlib
import re
import sys

HOST = pathlib.Path(__file__).resolve().parent.parent / "host"
ROWS = [{"base"}, {"read", "write"}, {"symbol", "unwind", "access"}, {"record"},
        {"profile", "c2c", "library"}, {"view", "export", "agent"}, {"cli"}]
HEIGHTS = {folder: height for height, folders in enumerate(ROWS) for folder in folders}

# For each folder and each other folder that it uses, the files that do so.
Uses = dict[str, dict[str, list[pathlib.Path]]]


def find_uses(host: pathlib.Path) -> Uses:
    uses: Uses = {}
    for path in sorted(host.glob("*/**/*.[ch]")):
        name = path.relative_to(host)
        used = uses.setdefault(name.parts[0], {})
        for folder in set(re.findall(r'^#include "(?:\.\./)*(\w+)/', path.read_text(), re.M)):
            if folder != name.parts[0]:
                used.setdefault(folder, []).append(name)
    return uses


def find_faults(uses: Uses) -> list[str]:
    unplaced = set(uses).union(*uses.values()) - set(HEIGHTS)
    if unplaced:
        return [f"{folder}/ is in no row" for folder in sorted(unplaced)]
    upward = [f"{name} includes from {other}/, which is above it"
              for folder, used in uses.items() for other, names in used.items() for name in names
              if HEIGHTS[other] > HEIGHTS[folder]]
    if upward:
        return upward
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]  # each folder is used by the next
        return [f"{uses[user][used][0]} includes from {used}/, which is part of a cycle"
                for used, user in zip(cycle, cycle[1:])]
    return []


if __name__ == "__main__":
    faults = find_faults(find_uses(pathlib.Path(sys.argv[1]) if sys.argv[1:] else HOST))
    sys.exit("\n".join(faults) or None)
