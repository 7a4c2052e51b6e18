"""c2c record and report with no PMU, on real programs: the cases that a busy machine allows."""

import os
import resource
import time

import pytest

from memory_file import c2c_json
from support.command import ROOT, bareperf, run

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
WORKLOADS = ROOT / "bench/c2c/workloads"
ENOUGH_SIDE_BY_SIDE = 300
ENOUGH_CPUS = 1.3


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


def busy_cpus(programs):
    """Return how many CPUs two spinning threads get just now, with no profiler."""
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = spent(), time.monotonic()
    run([programs / "plain", "read-only", 0.2])
    return (spent() - before) / (time.monotonic() - start)


def side_by_side(programs, folder, command_for):
    """Record for longer until the threads have had both CPUs for a while."""
    cpus = []
    for seconds in 0.3, 1, 3:
        result = record(folder, *command_for(seconds))
        if result["coverage"]["side_by_side"] >= ENOUGH_SIDE_BY_SIDE:
            return result
        cpus.append(busy_cpus(programs))
    if min(cpus[1:]) < ENOUGH_CPUS:
        pytest.skip("the machine is too busy to run two threads at the same time")
    pytest.fail(f"the threads can have {cpus} CPUs, but few samples saw it: {result['coverage']}")


@pytest.mark.parametrize("name, verdict", [
    ("atomic-counters", "false-sharing"), ("spinlocks", "false-sharing"),
    ("shared-memory", "false-sharing"), ("shared-atomic", "true-sharing")])
def test_contention_is_found_and_padding_ends_it(programs, name, verdict):
    plain, padded = (
        side_by_side(programs, programs, lambda seconds: (programs / variant, name, seconds))
        for variant in ("plain", "padded"))
    assert plain["lines"][0]["verdict"] == verdict
    assert padded["lines"] == []


@pytest.mark.parametrize("name", ["read-only", "one-cpu", "forked-copies", "turns-20ms"])
def test_harmless_sharing_is_not_accused(programs, name):
    result = record(programs, programs / "plain", name, 0.4)
    assert result["coverage"]["with_address"] > 0 and result["lines"] == []


@pytest.mark.once
def test_the_examples_fields_are_named(programs, tmp_path):
    run(["gcc", "-O2", "-g", "-pthread", ROOT / "examples/false-sharing/counters.c"], cwd=tmp_path)
    line = side_by_side(programs, tmp_path, lambda _: ["./a.out"])["lines"][0]
    assert (line["verdict"], line["variable"]) == ("false-sharing", "statistics")
    assert {(access["offset"], access["field"], access["symbol"])
            for access in line["accesses"]} == {(0, "hits", "find_present_keys"),
                                                (8, "misses", "find_absent_keys")}
