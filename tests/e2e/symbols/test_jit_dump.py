"""JIT code that is named, by time, from a jitdump file."""

import platform
import re
import shutil

import pytest

from support import machine, perf_file
from support.command import bareperf, samples_by, stacks
from support.elf_program import PID, compile_text, leaf_names
from support.jit_dump import jit_dump, lines, load, move, record

NOPS = b"\x90" * 31 + b"\xc3"
AT = 0x10000


def recording_with(folder, dump, samples, is_ours=True):
    """`samples` are (time, address)."""
    (folder / "jit-1.dump").write_bytes(dump)
    file = perf_file.PerfFile()
    if is_ours:
        file.features[5] = file.string("bareperf 1")
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN, flags=("sample_id_all",))
    file.mmap(PID, 0x1000, 0x1000, "/jit-1.dump")
    for time, address in samples:
        file.mmap(PID, AT, 0x1000, "//anon", time=time)  # as after each change of protection
        file.sample(address, pid=PID, time=time)
    return file.write(folder / "perf.data")


REUSED = jit_dump(
    lines(AT, [(0, b"a.js", 3), (8, b"\xff", 4)]), load(2000, AT, "first", NOPS, index=1),
    record(9, 0, b"unknown"), load(4000, AT + 4, "second", NOPS), move(6000, AT + 0x100, index=1))
SAMPLES = [(1000, AT + 8), (3000, AT + 8), (5000, AT + 8), (7000, AT + 0x101), (8000, AT + 0x800)]


def test_an_address_has_the_name_that_it_had_at_the_time(tmp_path):
    recording = recording_with(tmp_path, REUSED, SAMPLES)
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(f"{AT + 0x800:x} 10 only in the map\n")
    flags = ["--sysroot", tmp_path]
    expected = ["[unknown]", "first", "second", "first", "only in the map"]
    assert leaf_names(recording, *flags) == expected
    assert samples_by("srcline", recording, "--symbol", "first", *flags) == {
        "a.js:3": 1, "a.js:4": 1}
    assert "ret" in bareperf("annotate", "-i", recording, "--stdio", "second", *flags).stdout

    bareperf("archive", "-i", recording, "-o", tmp_path / "packed", *flags)
    assert leaf_names(tmp_path / "packed") == expected


def test_v8s_spoiled_names_of_scripts_are_mended_only_where_they_fit(tmp_path):
    spoiled = b"\x8c|\1\0\0\0\0\0\xe1n\xd8\x10!e\xfay"
    entries = [(64, spoiled + b"own.js", 3), (72, spoiled + b"not.js", 4), (80, b"node:fs", 5)]
    dump = jit_dump(lines(AT, entries), load(0, AT, "JS:*f /srv/my project/own.js:1:9", NOPS),
                    mark=0xDEADBEEF)
    recording = recording_with(tmp_path, dump, [(1, AT), (2, AT + 8), (3, AT + 16)])
    assert samples_by("srcline", recording, "--sysroot", tmp_path) == {
        "own.js:3": 1, "[unknown]": 1, "node:fs:5": 1}


def test_another_clock_is_a_warning(tmp_path):
    recording = recording_with(tmp_path, REUSED, SAMPLES[1:3], is_ours=False)
    assert leaf_names(recording, "--sysroot", tmp_path) == ["second", "second"]
    assert "record -k mono" in bareperf("report", "-i", recording, "--sysroot", tmp_path).stderr


@pytest.mark.parametrize("dump, cause, name", [
    (b"", "not a jitdump file", "[unknown]"),
    (REUSED[:30], "its header is cut short", "[unknown]"),
    (jit_dump(load(0, AT, "kept", NOPS), record(0, 0, b"short")), "is damaged at byte 133", "kept"),
    (jit_dump(load(0, AT, "kept", NOPS), load(0, AT, "unfinished", NOPS))[:-1], "", "kept")],
    ids=["empty", "header", "record", "unfinished"])
def test_damage_costs_only_what_follows(tmp_path, dump, cause, name):
    recording = recording_with(tmp_path, dump, SAMPLES[:1])
    warnings = bareperf("report", "-i", recording, "--sysroot", tmp_path).stderr
    assert cause in warnings if cause else "jit-1.dump" not in warnings
    assert leaf_names(recording, "--sysroot", tmp_path) == [name]


@pytest.mark.once
def test_nodes_hot_loop_is_named_and_annotated(tmp_path):
    machine.need_perf()
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    (tmp_path / "hot.js").write_text("""function hot(values) {
  let sum = 1;
  for (let i = 0; i < values.length; i++) {
    sum = (sum * 7 + 1) % values[i];
  }
  return sum;
}
const values = new Int32Array(20000).fill(1000003);
while (process.cpuUsage().user < 700000) hot(values);
""")
    bareperf("record", "-g", "node", "--perf-prof", "--no-turbo-inlining", "hot.js", cwd=tmp_path)
    recording = tmp_path / "perf.data"
    functions = samples_by("symbol", recording)
    hottest = max(functions, key=functions.get)
    assert re.fullmatch(r"\w+:\*hot .*hot.js:1.*", hottest)
    by_line = samples_by("srcline", recording, "--symbol", hottest)
    assert by_line["hot.js:4"] > functions[hottest] / 2
    listing = bareperf("annotate", "-i", recording, "--stdio", hottest).stdout
    assert re.search(r"% values\[i\];\n(.*\n){0,25}.*div ", listing)


TRAMPOLINES = r"""
#include <string.h>
#include <sys/mman.h>
static void (*trampoline)(int, int, int, void *);
__attribute__((noinline)) void call(int depth);
__attribute__((noinline)) void _PyEval_EvalFrameDefault(int depth)
{
    if (depth)
        call(depth - 1);
    for (volatile long left = depth ? 0 : 50000000; left; left--)
        continue;
}
void call(int depth) { trampoline(depth, 0, 0, _PyEval_EvalFrameDefault); }
int main(void)
{
    trampoline = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), CODE, sizeof CODE);
    call(2);
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the trampolines are x86-64 code")
@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
@pytest.mark.parametrize("code", ["4883ec08ffd14883c408c3", "554889e5ffd15dc3"],
                         ids=["bare", "with a frame record"])
def test_stacks_go_through_trampolines_like_pythons(tmp_path, code, frames):
    machine.need_perf()
    literal = re.sub("..", r"\\x\g<0>", code)
    program = compile_text(tmp_path / "python", TRAMPOLINES, "-O1", frames, f'-DCODE="{literal}"')
    bareperf("record", "-g", "-e", "cpu-clock:u", program, cwd=tmp_path)
    found = stacks(tmp_path / "perf.data")
    hottest = list(max(found, key=found.get))
    turn = ["call", "[unknown]", "_PyEval_EvalFrameDefault"]
    assert hottest[-10:] == ["main", *turn * 3]
