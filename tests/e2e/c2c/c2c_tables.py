"""Reads the tables that both `perf c2c report --stdio` and bareperf print."""

import dataclasses
import itertools
import re
import shutil

import pytest

from memory_file import VIEWS, c2c_text
from support.command import run

needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="needs linux-perf")

LINE_COLUMNS, SHARE_COLUMN = 22, 3
ROW = re.compile(r"(?: +[\d.]+%){5} +0")
HEADING = re.compile(r"(?: +\d+){6} +0(x\w+)?$")


@dataclasses.dataclass
class Tables:
    totals: list
    lines: list  # each as its cells, without the index, and then its heading and its rows

    def in_any_order(self):
        return sorted([cells, heading, *sorted(rows)] for cells, heading, *rows in self.lines)


def cells_of(row):
    return row.replace("{", " { ").replace("}", " } ").split()


def parse(text):
    # A line that two processes map may be shown at the address of either.
    first_view, second_view = (f"{view >> 20:x}" for view in VIEWS.values())
    text = text.replace(second_view, first_view).replace("-nan%", "0.0%")
    text = re.sub(r"\b(0x0+|0{16})\b", "0", re.sub(r"\b0x0+(?=\w)", "0x", text))
    summaries, _, rest = text.partition("Shared Data Cache Line Table")
    table, _, pareto = rest.partition("Shared Cache Line Distribution Pareto")
    totals = re.findall(r"^  (\S.*?) +: +(\S.*)$", summaries, re.MULTILINE)
    lines = [[row.split()[1:1 + LINE_COLUMNS]] for row in table.splitlines()
             if re.match(r" +\d+ +0[x ]", row)]
    index = None
    for row in pareto.splitlines():
        if HEADING.match(row):
            index = int(row.split()[0])
            lines[index].append(row.split()[1:])
        elif ROW.match(row):
            lines[index].append(cells_of(row))
    return Tables([row for row in totals if row[0] != "Cacheline size"], lines)


def perf_text(recording, *flags):
    return run(["perf", "c2c", "report", "--stdio", "-f", "-i", recording, *flags]).stdout


def assert_as_in_perf(recording, *flags):
    """Equal costs may come in any order. Returns our tables."""
    own = parse(c2c_text(recording, "--stdio", *flags))
    peer = parse(perf_text(recording, *flags))
    assert own.totals == peer.totals and len(own.totals) >= 50
    assert [line[0][SHARE_COLUMN] for line in own.lines] == [
        line[0][SHARE_COLUMN] for line in peer.lines]
    for line, wanted in itertools.zip_longest(own.in_any_order(), peer.in_any_order()):
        assert line == wanted, f"\n{line}\n{wanted}"
    return own
