"""c2c record and report with no PMU, on real programs: the cases that a busy machine allows."""

import os
import re
import resource
import shutil
import time

import pytest

from memory_file import c2c_json
from support.command import ROOT, bareperf, run

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
WORKLOADS = ROOT / "bench/c2c/workloads"
SOURCES = ROOT / "tests/e2e/c2c/programs"
COMPILERS = {"cpp": ["g++", "-O2", "-g", "-pthread"], "rs": ["rustc", "-O", "-g"],
             "go": ["go", "build"]}
PADDING = {"cpp": "alignas(64)", "rs": "#[repr(align(64))]", "go": "_ [64]byte"}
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


def test_the_little_stack_that_is_kept_for_callers_makes_no_call_chains(programs):
    record(programs, programs / "plain", "read-only", 0.1)
    done = bareperf("report", "--stdio", cwd=programs)
    assert "read_only" in done.stdout and "stacks" not in done.stdout + done.stderr


@pytest.mark.once
def test_the_examples_fields_are_named(programs, tmp_path):
    run(["gcc", "-O2", "-g", "-pthread", ROOT / "examples/false-sharing/counters.c"], cwd=tmp_path)
    line = side_by_side(programs, tmp_path, lambda _: ["./a.out"])["lines"][0]
    assert (line["verdict"], line["variable"]) == ("false-sharing", "statistics")
    assert {(access["offset"], access["field"], access["symbol"])
            for access in line["accesses"]} == {(0, "hits", "find_present_keys"),
                                                (8, "misses", "find_absent_keys")}


def compiled(folder, suffix):
    path = folder / f"sharing-{suffix}"
    if not shutil.which(COMPILERS[suffix][0]):
        pytest.skip(f"needs {COMPILERS[suffix][0]}")
    if not path.exists():
        run([*COMPILERS[suffix], "-o", path, SOURCES / f"sharing.{suffix}"])
    return path


@pytest.mark.once
@pytest.mark.parametrize("suffix, name, advice, field", [
    ("cpp", "vector", "elements of slots.", r"slots\[[01]\]"),
    ("cpp", "mutexes", "Separate locks->first from locks->second", "first|second"),
    ("cpp", "pool", "elements of counts.", r"\[[0-4]\]"),
    ("rs", "fields", "Separate self.hits from self.misses", "hits|misses"),
    ("rs", "vector", "elements of slots.", r"slots\[[01]\]"),
    ("go", "fields", "Separate s.Hits from s.Misses", "Hits|Misses"),
    ("go", "slice", "elements of slots.", r"slots\[[01]?\]"),
    ("go", "global", "elements of main.packed.", r"\[[0-3]\]")])
def test_the_answer_is_in_the_programs_terms_and_its_advice_works(programs, suffix, name, advice,
                                                                  field):
    program = compiled(programs, suffix)
    plain, padded = (
        side_by_side(programs, programs, lambda seconds: (program, name, variant, seconds))
        for variant in ("plain", "padded"))
    line = plain["lines"][0]
    assert line["verdict"] == "false-sharing"
    assert advice in line["advice"] and PADDING[suffix] in line["advice"]
    source = (SOURCES / f"sharing.{suffix}").read_text().splitlines()
    writes = [access for access in line["accesses"] if access["writes"]]
    assert writes
    for access in writes:
        assert re.fullmatch(field, access["field"])
        assert access["file"].endswith(f"sharing.{suffix}")
        assert access["symbol"].endswith(source[access["line"] - 1].split("// in ")[1])
    assert padded["lines"] == []
