"""Inlined calls and source lines, against binutils and LLVM."""

import collections
import json
import os
import pathlib
import random
import re
import shutil

import pytest

from support.command import BAREPERF, bareperf, run, samples_by
from support.elf_program import addresses, compile_text, recording_of, script

C = """
#define INLINE static inline __attribute__((always_inline))
volatile int sink;
INLINE void innermost(int n) {
    sink += n;
    sink ^= n;
}
INLINE void middle(int n) {
    for (int i = 0; i < n; i++) {
        int twice = sink * 2;
        innermost(twice);
    }
    sink--;
}
int main(void) {
    middle(sink);
    innermost(3);
    return sink;
}
"""
CXX = """
volatile int sink;
namespace space {
template <class T> struct Box {
    __attribute__((always_inline)) void put(T n) { sink += n; }
};
__attribute__((noinline)) void work(int n) {
    Box<int>().put(n);
    auto again = [](int m) __attribute__((noinline)) { Box<long>().put(m); };
    again(n);
    sink--;
}
}
int main() { space::work(sink); }
"""


def by_binutils(program, places):
    """Return the (function, "file:line") at each place, from the innermost call outwards."""
    text = run(["addr2line", "-afie", program, *map(hex, places)]).stdout
    blocks = [block.split("\n") for block in re.split(r"(?m)^0x\w+\n", text)[1:]]
    return [[(name, pathlib.Path(line.split()[0]).name)
             for name, line in zip(block[::2], block[1::2])] for block in blocks]


def main_places(program):
    (row,) = (line.split() for line in run(["nm", "-S", program]).stdout.splitlines()
              if line.endswith(" main"))
    return range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))


@pytest.mark.parametrize("command", [
    "gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g -gdwarf64", "gcc -g -flto",
    "gcc -g -gz", "clang -gdwarf-4", "clang -gdwarf-5",
])
def test_calls_and_lines_are_those_of_addr2line(tmp_path, command):
    compiler, *flags = command.split()
    # addr2line misreads some of these forms, so it gets the same code in a plain one.
    plain = compile_text(tmp_path / "program", C, "-O2", "-gdwarf-4", compiler=compiler)
    wanted = by_binutils(plain, main_places(plain))
    assert any(len(levels) == 3 for levels in wanted)
    program = compile_text(tmp_path / "program", C, "-O2", *flags, compiler=compiler)
    recording = recording_of(program, main_places(program))

    assert [[name for _, name, _ in frames] for frames in script(recording).values()] == [
        [name for name, _ in levels] for levels in wanted]
    lines = collections.Counter(levels[0][1] for levels in wanted
                                if levels[0][1][-2:] not in (":0", ":?"))
    found = {pathlib.Path(line).name: n
             for line, n in samples_by("srcline", recording).items()}
    assert {line: n for line, n in found.items() if line.startswith("program.c:")} == lines


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_methods_have_their_whole_names(tmp_path, compiler):
    program = compile_text(tmp_path / "program", CXX, "-O1", "-g", compiler=compiler, suffix=".cc")
    starts = [address for name, address in addresses(program).items() if "4work" in name]
    places = [start + step for start in starts for step in range(8)]
    found = {tuple(name for _, name, _ in frames)
             for frames in script(recording_of(program, places)).values()}
    assert ("space::Box<int>::put", "space::work") in found
    assert any(stack[0] == "space::Box<long>::put" and "operator()" in stack[1] for stack in found)


@pytest.mark.once
def test_a_large_program_has_the_calls_and_lines_of_llvm_and_needs_no_other_tool(tmp_path):
    if not shutil.which("llvm-symbolizer"):
        pytest.skip("llvm-symbolizer is not installed")
    program = pathlib.Path(shutil.copy(BAREPERF, tmp_path))
    functions = re.findall(r"(?m)^(\w+) (\w+) t ", run(["nm", "-S", program]).stdout)
    places = random.Random(1).sample(
        [int(start, 16) + step for start, size in functions for step in range(int(size, 16))],
        16000)
    answers = run(["llvm-symbolizer", "--output-style=JSON", "-e", program],
                  input="".join(f"{place:#x}\n" for place in places)).stdout
    text = bareperf("script", "-i", recording_of(program, places), "--lines",
                    env={**os.environ, "PATH": ""}).stdout

    ours = [re.findall(r"(?m)^  (\S+:\d+)", sample) for sample in text.strip().split("\n\n")]
    theirs = [[f"{os.path.basename(level['FileName'])}:{level['Line']}"
               for level in json.loads(answer)["Symbol"] if level["Line"]]
              for answer in answers.splitlines()]
    assert len(ours) == 16000 and sum(len(levels) > 1 for levels in theirs) > 1000
    assert [pair for pair in zip(places, ours, theirs) if pair[1] != pair[2]][:3] == []


def test_discarded_functions_do_not_cover_firmware_at_address_zero(tmp_path):
    unused = "void unused(void) {\n" + "middle(sink);\n" * 30 + "}\n"
    vectors = '__asm__(".section .init, \\"ax\\"; .global vectors; vectors: .zero 8; .text");\n'
    program = compile_text(tmp_path / "firmware", C + unused + vectors, "-O2", "-g",
                           "-mcpu=cortex-m3", "-nostdlib", "-ffunction-sections",
                           "-Wl,--gc-sections,-e,main,--section-start=.init=0,-Ttext=8,--build-id",
                           compiler="arm-none-eabi-gcc")
    main = addresses(program)["main"] & ~1
    assert main < 0x100
    recording = recording_of(program, range(main, main + 32, 2), arch="armv7l")
    lines = [int(line.rsplit(":", 1)[1])
             for line in samples_by("srcline", recording, "--no-inline")]
    assert lines and max(lines) <= C.count("\n")
    assert {frames[-1][1] for frames in script(recording).values()} == {"main"}
