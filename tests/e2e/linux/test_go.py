"""Go programs: stacks that go on from one memory to another, and names from Go's own table."""

import os
import pathlib
import platform
import random
import re
import shutil

import pytest

from measuring import share_through
from support import elf_program
from support.command import bareperf, run, stacks

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="checked on x86-64 alone")
SOURCES = pathlib.Path(__file__).parent / "programs"
MAIN = "runtime.main;main.main"
ROOTS = {"runtime.goexit", "runtime.mstart", "runtime.mcall", "runtime.morestack", "runtime.rt0_go"}


@pytest.fixture(scope="session")
def go_build(programs, tmp_path_factory):
    environment = {**os.environ, "GOCACHE": str(tmp_path_factory.mktemp("go"))}

    def build(source, *flags, **variables):
        letters = filter(str.isalnum, "".join([*flags, *variables.values()]))
        path = programs / "-".join([source, *letters])[:200]
        if not path.exists():
            run(["go", "build", *flags, "-o", path, SOURCES / f"{source}.go"],
                env=environment | variables)
        return path
    return build


def go_stacks(recording, *flags):
    """Return [(frames, samples)], without the task and the suffix of assembly functions."""
    return [([name.removesuffix(".abi0") for name in stack[1:]], count)
            for stack, count in stacks(recording, *flags).items()]


def assert_under(found, inner, outer, least=10):
    """Nearly all samples in `inner` have `outer` among its callers."""
    inside = [(stack[:stack.index(inner)], n) for stack, n in found if inner in stack]
    total = sum(n for _, n in inside)
    assert total >= least and sum(n for stack, n in inside if outer in stack) > 0.9 * total, inside


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
@pytest.mark.parametrize("method", [["-g"], ["--call-graph", "fp"], ["-g", "--timer"]])
def test_work_on_the_system_stack_stays_under_its_caller(me, go_build, method, flags):
    me.record(*method, go_build("switches", *flags), "traces")
    assert_under(go_stacks(me.data), "runtime.systemstack", "main.traces")
    assert "warning" not in bareperf("report", "-i", me.data).stderr


@pytest.mark.parametrize("method", [["-g"], ["--call-graph", "fp"], ["--call-graph", "dwarf"]])
def test_no_caller_is_invented_for_a_growing_stack_or_the_scheduler(me, go_build, method):
    me.record(*method, go_build("switches"), "grows")
    found = [stack for stack, _ in go_stacks(me.data)]
    growing = [stack[:stack.index("runtime.morestack")] for stack in found
               if "runtime.copystack" in stack and "runtime.morestack" in stack]
    assert growing and not any("runtime.newproc" in callers for callers in growing)
    assert all(stack[0] in ROOTS - {"runtime.goexit"}
               for stack in found if "runtime.schedule" in stack and stack[0] != "[cut]")


@pytest.mark.parametrize("source, what, inner, outer", [
    ("switches", "clock", "time.now", "main.repeat"),
    ("switches", "raises", "runtime.sigtramp", "main.raises"),
    ("calls_c", "works", "c_works", "main.entersC"),
    ("calls_c", "back", "main.calledBack", "main.entersC"),
])
def test_other_changes_of_stack_are_crossed(me, go_build, source, what, inner, outer):
    me.record("-g", "-F", 2000, go_build(source), what)
    assert_under(go_stacks(me.data), inner, outer)


@pytest.mark.once
@pytest.mark.parametrize("what", ["crowds", "crowds_back"])
def test_c_that_hides_the_goroutine_is_told_to_keep_frame_pointers(me, go_build, what):
    me.record("-g", go_build("calls_c"), what)
    flags = re.search("CGO_CFLAGS='(.*)'", bareperf("report", "-i", me.data).stderr)[1]
    program = go_build("calls_c", CGO_CFLAGS=flags)
    me.record("--call-graph", "dwarf,63K", program, what)
    said = bareperf("report", "-i", me.data).stderr
    assert "'bareperf record -g'" in said and "CGO_CFLAGS" not in said
    me.record("-g", program, what)
    assert_under(go_stacks(me.data), f"c_{what}", "main.entersC")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_a_copy_that_ends_at_a_change_of_stack_is_not_called_short(me, go_build, flags):
    program = go_build("switches", *flags)
    me.record("--call-graph", "dwarf,63K", program, "traces")
    said = bareperf("report", "-i", me.data).stderr
    assert re.search("Go changes stacks in runtime.*'bareperf record -g'", said), said
    me.record("-g", program, "traces")
    assert "broken or cut" not in bareperf("report", "-i", me.data).stderr


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_a_wait_in_c_has_its_go_callers(request, go_build, user):
    user = request.getfixturevalue(user)
    user.record("--off-cpu", go_build("calls_c"), "waits")
    found = go_stacks(user.data, "--event", "offcpu-time")
    assert_under(found, "c_waits", "main.entersC", least=3)


def source_frames(program, places):
    """Return the (function, "file:line") at each place, from the innermost call outwards."""
    text = bareperf("script", "-i", elf_program.recording_of(program, places), "--lines").stdout
    return [re.findall(r"(?m)^\s+\w+ (\S+?)(?:\.abi0)?(?:\+0x\w+)? \(.*\n  (\S+:\d+)", sample)
            for sample in text.strip().split("\n\n")]


@pytest.mark.parametrize("flags", [[], ["-ldflags=-linkmode=external"]])
def test_gos_table_gives_the_names_lines_and_inlined_calls_of_dwarf(tmp_path, go_build, flags):
    program = pathlib.Path(shutil.copy(go_build("switches", *flags), tmp_path / "program"))
    functions = re.findall(r"(?m)^(\w+) (\w+) [tT] (?:time|main|os|syscall)\.",
                           run(["nm", "-S", program]).stdout)
    places = random.Random(1).sample(
        [int(start, 16) + step for start, size in functions for step in range(int(size, 16))], 4000)
    expected = source_frames(program, places)
    assert sum(len(frames) > 1 for frames in expected) > 200
    # Go's DWARF differs from its table at a few instructions, so its own tool judges the line.
    answers = run(["go", "tool", "addr2line", program], input="\n".join(map(hex, places))).stdout
    for frames, line in zip(expected, answers.splitlines()[1::2], strict=True):
        frames[0] = (frames[0][0], os.path.basename(line))
    run(["strip", program])
    found = source_frames(program, places)
    assert [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]][:3] == []


def test_record_rebuild_record_diff(me, go_build):
    for name, flags, what in ("before", [], "grinds"), ("after", ["-ldflags=-s -w"], "traces"):
        shutil.copy(go_build("switches", *flags), me.folder / "program")
        me.record("-g", "-o", name, "./program", what)
    assert share_through(me.folder / "before", f"{MAIN};main.repeat;main.grinds") > 0.8
    done = me.run("bareperf", "diff", "before", "after")
    assert "main.grinds" in done.stdout and "warning" not in done.stderr
