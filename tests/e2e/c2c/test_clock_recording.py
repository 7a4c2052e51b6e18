"""c2c record and report with no PMU, on real programs: the cases that a busy machine allows."""

import os

import pytest

from memory_file import c2c_json
from support.command import ROOT, bareperf, run

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
WORKLOADS = ROOT / "bench/c2c/workloads"
ENOUGH_SIDE_BY_SIDE = 300


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workloads")
    for name, flags in ("plain", []), ("padded", ["-DPADDED"]):
        run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", *flags, "-o", folder / name,
             WORKLOADS / "main.c", WORKLOADS / "basic.c"])
    return folder


def record(folder, *command):
    bareperf("c2c", "record", "-e", "clock", "-N", *command, cwd=folder)
    return c2c_json(folder / "perf.data")


def side_by_side(folder, command_for):
    """Record for longer until the threads have had both CPUs for a while."""
    for seconds in 0.3, 1, 3:
        result = record(folder, *command_for(seconds))
        if result["coverage"]["side_by_side"] >= ENOUGH_SIDE_BY_SIDE:
            return result
    pytest.skip("the machine is too busy to run two threads at the same time")


@pytest.mark.parametrize("name, verdict", [
    ("atomic-counters", "false-sharing"), ("spinlocks", "false-sharing"),
    ("shared-memory", "false-sharing"), ("shared-atomic", "true-sharing")])
def test_contention_is_found_and_padding_ends_it(programs, name, verdict):
    plain, padded = (side_by_side(programs, lambda seconds: (programs / variant, name, seconds))
                     for variant in ("plain", "padded"))
    assert plain["lines"][0]["verdict"] == verdict
    assert padded["lines"] == []


@pytest.mark.parametrize("name", ["read-only", "one-cpu", "forked-copies", "turns-20ms"])
def test_harmless_sharing_is_not_accused(programs, name):
    result = record(programs, programs / "plain", name, 0.4)
    assert result["coverage"]["with_address"] > 0 and result["lines"] == []


@pytest.mark.once
def test_the_examples_fields_are_named(tmp_path):
    run(["gcc", "-O2", "-g", "-pthread", ROOT / "examples/false-sharing/counters.c"], cwd=tmp_path)
    line = side_by_side(tmp_path, lambda _: ["./a.out"])["lines"][0]
    assert (line["verdict"], line["variable"]) == ("false-sharing", "statistics")
    assert {(access["offset"], access["field"], access["symbol"])
            for access in line["accesses"]} == {(0, "hits", "find_present_keys"),
                                                (8, "misses", "find_absent_keys")}
