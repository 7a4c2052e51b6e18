"""pprof profiles as input: Go's, ours, and those without names."""

import gzip
import pathlib
import re

import pytest

from support.command import bareperf, error_line, report, run, samples_by
from support.elf_program import addresses, build_id, code_segments, compile_text
from support.pprof import profile
from support.program import Program

CPU = [("samples", "count"), ("cpu", "nanoseconds")]


@pytest.fixture(scope="module")
def from_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    source = pathlib.Path(__file__).parent / "programs/profiles.go"
    run(["go", "build", "-o", folder / "profiles", source])
    run([folder / "profiles"], cwd=folder)
    return folder


@pytest.mark.parametrize("name, sample_type, unit, event", [
    ("cpu", "cpu", "ns", "cpu-clock"), ("heap", "inuse_space", "B", "live-bytes"),
    ("heap", "alloc_space", "B", "alloc-bytes"), ("heap", "alloc_objects", "", "alloc-calls")])
def test_gos_profiles_give_pprofs_own_figures(from_go, name, sample_type, unit, event):
    path = from_go / f"{name}.pprof"
    top = run(["go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none",
               f"-sample_index={sample_type}", *([f"-unit={unit}"] if unit else []), path]).stdout
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(.*inline\))?$", top, re.M)
    expected = {function: int(total) for total, function in rows if int(total)}
    assert "encoding/json.Marshal" in expected
    (ours,) = report(path, "-e", event, "--sort", "symbol")["events"]
    assert {row["symbol"]: row["children"] for row in ours["rows"]} == expected


def test_a_heap_profile_starts_with_pprofs_default_and_says_that_it_estimates(from_go):
    text = bareperf("report", "-i", from_go / "heap.pprof", "-g", "none").stdout
    assert re.search(r"^# ([\w-]+): .* bytes \(an estimate\)", text, re.M)[1] == "live-bytes"


def test_a_leak_between_two_heaps_is_told_from_noise(tmp_path):
    """As Go writes them: one block in 128 is recorded, and an entry sums up many."""
    types = [("inuse_objects", "count"), ("inuse_space", "bytes")]
    for name, leaked, steady in [("before", 5140, 5140), ("after", 51400, 4626)]:
        entries = [(["leak"], [leaked, leaked * 4096]), (["steady"], [steady, steady * 4096])]
        (tmp_path / name).write_bytes(profile(types, entries, others=[(12, 512 << 10)]))
    blocks = samples_by("symbol", tmp_path / "after", "-e", "live-bytes")
    assert blocks == {"leak": 400, "steady": 36}
    text = bareperf("diff", tmp_path / "before", tmp_path / "after").stdout
    assert re.search(r"noise +steady", text) and not re.search(r"noise +leak", text)
    assert "+450.00%" in text


def test_an_exported_heap_stays_an_estimate_and_gains_no_peak(from_go, tmp_path):
    bareperf("export", "-i", from_go / "heap.pprof", "--format", "pprof", "-o", tmp_path / "again")
    events = report(tmp_path / "again")["events"]
    assert {event["name"]: event["estimate"] for event in events} == {
        "live-bytes": True, "alloc-bytes": True, "alloc-calls": True}
    assert "peak" not in run(["go", "tool", "pprof", "-raw", tmp_path / "again"]).stdout.split(
        "Locations")[0]


def test_an_export_of_several_profiles_lasts_as_they_did(tmp_path):
    inputs = []
    for start in (1_700_000_010, 1_700_000_000):
        inputs += ["-i", tmp_path / str(start)]
        inputs[-1].write_bytes(
            profile(CPU, [(["work"], [3, 30])], others=[(9, start * 10**9), (10, 10**10)]))
    bareperf("export", *inputs, "--format", "pprof", "-o", tmp_path / "both")
    raw = run(["env", "TZ=UTC", "go", "tool", "pprof", "-raw", tmp_path / "both"]).stdout
    assert "Time: 2023-11-14 22:13:20 " in raw and "Duration: 20s" in raw


def test_our_export_reads_back_the_same(tmp_path):
    program = Program(tmp_path)
    file = program.recording()
    program.start(file, 2, "other")
    program.sample(file, "_start;main;parse;hash", 40, cpu=1)
    program.sample(file, "_start;main;walk;walk", 10, time=2000)
    program.sample(file, "_start;main;store", 30, pid=2)
    file.comm(1, "renamed", time=3000)
    program.sample(file, "parse;hash", 5, time=4000)
    file.lost(7)
    recording, exported = file.write(tmp_path / "perf.data"), tmp_path / "profile"
    bareperf("export", "-i", recording, "--format", "pprof", "-o", exported)
    for view in (["export", "--format", "folded"],
                 ["report", "-g", "none", "--sort", "comm,pid,tid,cpu,dso,symbol,srcline"]):
        before, after = (bareperf(*view, "-i", path).stdout for path in (recording, exported))
        assert after.splitlines()[1:] == before.splitlines()[1:]
    assert report(exported)["lost"] == 7


def test_addresses_are_named_from_the_program(tmp_path):
    program = compile_text(tmp_path / "program", "void work() {} int main() { work(); }")
    ((offset, address, _),) = code_segments(program)
    start, at = 0x5555_0000_0000, addresses(program)
    stack = [start + at["work"] - address, start + at["main"] - address + 5]
    (tmp_path / "profile").write_bytes(
        profile(CPU, [(stack, [3, 30])], (str(program), build_id(program).hex(), start, offset)))
    folded = bareperf("export", "-i", tmp_path / "profile", "--format", "folded").stdout
    assert folded.endswith("main;work 30\n")


def test_other_units_of_time_and_a_lone_count(tmp_path):
    path = tmp_path / "profile"
    path.write_bytes(gzip.compress(profile([("wall", "microseconds")], [(["a", "b"], [1500])])))
    assert "wall: 1 sample, 1.500 ms" in bareperf("report", "-i", path).stdout
    path.write_bytes(profile(CPU[:1], [(["a", "b"], [4]), (["b"], [2])]))
    assert samples_by("symbol", path) == {"a": 4, "b": 2}


@pytest.mark.parametrize("content, cause", [
    (profile(CPU, [(["a"], [1, -5])]), "negative values"),
    (profile(CPU, [(["a"], [1])]), "a sample has 1 values, but the profile has 2 types"),
    (profile(CPU, [(["a"], [1, 5])])[:-4], "cut short or damaged"),
    (profile(CPU * 33, []), "more than 64 sample types"),
    (profile(CPU, [(["a"] * 9000, [1, 5])]), "past the limit")],
    ids=["negative", "values", "cut", "types", "deep"])
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "profile").write_bytes(content)
    assert cause in error_line("report", "-i", tmp_path / "profile")
