#!/usr/bin/python3
"""Check that the host's includes run one way. A folder may use its own layer and those below."""

import pathlib
import re
import sys

HOST = pathlib.Path(__file__).resolve().parent.parent / "host"
LAYERS = [{"base"}, {"read"}, {"symbol", "unwind"}, {"record"}, {"profile", "c2c", "library"},
          {"view", "export"}, {"cli"}]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}


def upward_includes(path: pathlib.Path) -> list[str]:
    name = path.relative_to(HOST)
    included = re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
    return [f"host/{name} includes from {folder}/, which is above it" for folder in included
            if HEIGHTS[folder] > HEIGHTS[name.parts[0]]]


if __name__ == "__main__":
    faults = [fault for path in sorted(HOST.rglob("*.[ch]")) for fault in upward_includes(path)]
    sys.exit("\n".join(faults) or None)
