"""Each remedy for a Linux recording is followed, and its warning must go."""

import pathlib
import re
import shlex
import shutil
import subprocess

import pytest

from support import command, elf_program, machine

BROKEN, UNNAMED, HIDDEN = "broken or cut", "no map of its JIT code", "'s interpreter"
FRAME_POINTERS = r"calls with (.*) and record with -g again"

DEEP = """
#ifndef ROOM
#define ROOM 1000
#endif
volatile long sink;
__attribute__((noinline)) void down(int depth) {
    volatile char room[ROOM];
    for (int i = 0; i < ROOM; i += 100)
        room[i] = 1;
    if (depth)
        down(depth - 1);
    else
        for (long i = 0; i < 150000000; i++)
            sink += i;
    sink += room[0];
}
int main(void) { down(DEPTH); }
"""
JAVA = """
class Mill {
    static long grind(long x) { for (int i = 0; i < 1000; i++) x = x * 31 + (x >> 7); return x; }
    public static void main(String[] words) {
        long x = 1, end = System.nanoTime() + 700_000_000L;
        while (System.nanoTime() < end) x = grind(x);
    }
}
"""


def warnings(user):
    return user.run("bareperf", "report", "--stdio").stderr


def remove_jit_maps(user):
    for pid in command.samples_by("pid", user.data):
        pathlib.Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def deep(user, depth, *flags):
    return elf_program.compile_text(user.folder / "deep", DEEP, "-O1", f"-DDEPTH={depth}", *flags)


def advised(pattern, text):
    found = re.search(pattern, text)
    assert found, text
    return found[1].split()


@pytest.mark.parametrize("recorder, remedy", [
    ("bareperf record --call-graph dwarf", "holds only 8192 bytes.*'(bareperf record -g)'"),
    ("perf record -N --no-bpf-event -e cpu-clock:u -g", "frame pointers.*'(bareperf record -g)'")])
def test_other_ways_to_take_stacks_are_told_to_unwind(me, recorder, remedy):
    machine.need_perf()
    program = deep(me, 20)
    me.run(*recorder.split(), "-o", me.data, program)
    me.run(*advised(remedy, warnings(me)), program)
    assert BROKEN not in warnings(me)


def test_a_short_copy_is_told_to_be_longer(me):
    program = deep(me, 20)
    me.record("-g", "--stack-size", "4K", program)
    me.record("-g", *advised(r"record with (--stack-size \w+)", warnings(me)), program)
    assert BROKEN not in warnings(me)


@pytest.mark.parametrize("flags", ["", "-m 256K", "--stack-size 16K"])
def test_a_frame_beyond_any_copy_is_told_to_use_frame_pointers(me, flags):
    me.record("-g", *flags.split(), deep(me, 0, "-DROOM=200000"))
    said = warnings(me)
    assert "a frame of 195 KB in down" in said and "--stack-size" not in said
    me.record("-g", *flags.split(), deep(me, 0, "-DROOM=200000", *advised(FRAME_POINTERS, said)))
    assert BROKEN not in warnings(me)


def test_a_stack_beyond_any_copy_is_told_to_use_frame_pointers(me):
    me.record("-g", deep(me, 90))
    me.record("-g", deep(me, 90, *advised(FRAME_POINTERS, warnings(me))))
    assert BROKEN not in warnings(me)


def test_frame_pointers_are_not_advised_to_code_that_has_them(me):
    me.record("-g", deep(me, 300, "-fno-omit-frame-pointer"))
    said = warnings(me)
    assert "down keeps a frame pointer" in said and "-fno-omit" not in said


def test_rust_is_told_its_own_flag(me):
    """A C function stands in for Rust's, by its symbol, so that this needs no rustc."""
    me.record("-g", deep(me, 0, "-DROOM=200000", "-Ddown=_RNvCs1234_3big4work"))
    assert advised(FRAME_POINTERS, warnings(me)) == ["-C", "force-frame-pointers=yes"]


def test_code_without_call_frame_information_is_named(me):
    bare = "-fno-asynchronous-unwind-tables"
    me.record("-g", deep(me, 3, bare))
    said = warnings(me)
    assert "record -g" not in said
    me.record("-g", deep(me, 3, bare, *advised(r"down in deep has no .* with (-\S+),", said)))
    assert BROKEN not in warnings(me)


@pytest.mark.once
def test_java_is_told_flags_that_it_takes(me):
    (me.folder / "Mill.java").write_text(JAVA)
    me.record("-g", "javac", "-J-Xshare:auto", "-J-XX:TieredStopAtLevel=1", "Mill.java")
    assert "JDK tools need -J before each flag" in warnings(me)

    def record(*flags):
        me.record("-g", "java", *flags, "Mill")
        said = warnings(me)
        remove_jit_maps(me)
        return said

    flags = advised(UNNAMED + r".*run java with ([^,]+),", record())
    said = record(*flags, "-Xint")
    assert UNNAMED not in said and BROKEN not in said
    said = record(*flags, *advised(HIDDEN + r".*run java with (\S+), and without -Xint", said))
    assert not any(warning in said for warning in (UNNAMED, BROKEN, HIDDEN))


def test_node_is_told_how_to_show_interpreted_functions(me):
    script = "function grind(x){for(let i=0;i<1.5e7;i++)x=(x*31+i)%9973;return x};grind(1)"
    node = ["node", "--no-opt", "--no-sparkplug"]
    me.record("-g", *node, "-e", script)
    me.record("-g", *node, *advised(HIDDEN + r".*run node with (.*)", warnings(me)), "-e", script)
    said, stacks = warnings(me), command.stacks(me.data)
    remove_jit_maps(me)
    in_grind = sum(count for stack, count in stacks.items() if "grind" in ";".join(stack))
    # A bytecode's handler that makes no frame hides its caller from any walk by frame pointers.
    assert HIDDEN not in said and in_grind > sum(stacks.values()) / 10


def test_nodes_own_code_under_compiled_functions_is_not_its_interpreter(me):
    script = ("const text = JSON.stringify([...Array(5000).keys()].map(i => ({i})));"
              "function parse() { return JSON.parse(text) } %PrepareFunctionForOptimization(parse);"
              "parse(); %OptimizeFunctionOnNextCall(parse);"
              "for (const end = Date.now() + 500; Date.now() < end;) parse()")
    me.record("-g", "node", "--allow-natives-syntax", "--perf-basic-prof", "-e", script)
    said, objects = warnings(me), command.samples_by("dso", me.data)
    remove_jit_maps(me)
    assert "node" in max(objects, key=objects.get) and HIDDEN not in said


def test_python_is_told_only_what_its_version_can_do(me):
    python = shutil.which("python3")
    script = "def grind():\n for i in range(4000000): i * i\ngrind()"
    minor = int(me.run(python, "-c", "import sys; print(sys.version_info[1])").stdout)
    me.record("-g", python, "-c", script)
    if minor < 12:
        assert f"Python 3.{minor} cannot show them" in warnings(me)
        return
    flags = advised(HIDDEN + ".*run python with (.*)", warnings(me))
    me.record("-g", python, *flags, "-c", script)
    said, stacks = warnings(me), command.stacks(me.data)
    remove_jit_maps(me)
    assert HIDDEN not in said and any("py::grind" in ";".join(stack) for stack in stacks)


def test_perfs_way_to_attach_ends_with_the_command_that_was_meant(me):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            path = "it's $(a) b.data"
            last = me.record("-gp", busy.pid, "-o", path, "sleep", 0.2).splitlines()[-1]
            meant = last.split("run: ")[1]
            assert shlex.split(meant) == ["bareperf", "record", "-gP", str(busy.pid), "-o", path,
                                          "sleep", "0.2"]
            assert meant in me.run("bareperf", "report", "--stdio", "-i", path).stderr
            assert "to attach" not in me.run("sh", "-c", meant).stderr
            assert set(command.samples_by("pid", me.folder / path)) == {busy.pid}
        finally:
            busy.kill()


@pytest.mark.parametrize("flags, difference", [
    ("-e cpu-clock:u -F 1000", None), ("-e cpu-clock:u -F 3000", "3000 samples a second"),
    ("-e cpu-clock:u -F 1000 -g", "unwound stacks"), ("-e cpu-clock -F 1000", "only user mode")])
def test_diff_tells_how_two_recordings_were_made_differently(root, flags, difference):
    program = deep(root, 1)
    root.record("-e", "cpu-clock:u", "-F", 1000, program)
    assert "; only user mode" in root.run("bareperf", "report", "--stdio").stdout
    root.record(*flags.split(), program)
    assert command.report(root.data)["user_mode_only"] == (":u" in flags)
    said = re.findall("made differently.*", root.run("bareperf", "diff").stderr)
    assert [difference in line for line in said] == [True] * bool(difference)
