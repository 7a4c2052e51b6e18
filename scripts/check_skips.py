#!/usr/bin/python3
"""Print the tests that were skipped. With CI=true, fail unless tests/allowed_skips.txt has them.

usage: check_skips.py JUNIT-FILE...     (as `ctest --output-junit` writes them)

CTest counts a pytest file or a cmocka program as passed whatever it skips, so their output is read.
"""

import collections
import os
import pathlib
import re
import sys
import xml.etree.ElementTree as xml
from collections.abc import Iterator

ALLOWED = pathlib.Path(__file__).resolve().parent.parent / "tests/allowed_skips.txt"
PYTEST_SKIP = re.compile(r"^SKIPPED \[\d+\] (\S+): (.*)", re.MULTILINE)
PYTEST_EXPECTED_FAILURE = re.compile(r"^XFAIL (\S+)", re.MULTILINE)
CMOCKA_SKIP = re.compile(r"^\[  SKIPPED \] (\w+)$", re.MULTILINE)


def skips_in(results: str) -> Iterator[tuple[str, str]]:
    """Yield the place and the reason of each."""
    for test in xml.parse(results).iter("testcase"):
        name, output = test.attrib["name"], test.findtext("system-out", "")
        if test.attrib["status"] not in ("run", "fail"):
            skipped = test.find("skipped")
            yield name, test.attrib["status"] if skipped is None else skipped.attrib["message"]
        yield from PYTEST_SKIP.findall(output)
        yield from ((case, "expected to fail") for case in PYTEST_EXPECTED_FAILURE.findall(output))
        yield from ((name, case) for case in CMOCKA_SKIP.findall(output))


def main() -> int:
    allowed = tuple(line for line in ALLOWED.read_text().splitlines()
                    if line and not line.startswith("#"))
    places = collections.defaultdict(set)
    for results in sys.argv[1:]:
        for place, reason in skips_in(results):
            places[reason].add(place)

    print("Skipped:" if places else "No test was skipped.")
    for reason in sorted(places):
        print(f"  {reason}{'' if reason.startswith(allowed) else '  (not allowed in CI)'}")
        print("".join(f"      {place}\n" for place in sorted(places[reason])), end="")
    refused = any(not reason.startswith(allowed) for reason in places)
    return int(refused and os.environ.get("CI") == "true")


if __name__ == "__main__":
    sys.exit(main())
