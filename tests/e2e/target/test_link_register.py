"""The classic format's verdict on the link register, against the truth at every instruction."""

import bisect
import ctypes
import pathlib
import re

import pytest

from support import elf_program
from support.command import ROOT, run
from support.stepper import ARM, step_through

pytestmark = pytest.mark.once
PROGRAMS = pathlib.Path(__file__).parents[1] / "symbols/programs"
GCC = "arm-none-eabi-gcc -mcpu=cortex-a7"
CLANG = "clang --target=arm-none-eabi -mcpu=cortex-a7 -fshort-enums -I/usr/include/newlib"
LINK = 14

# Functions that call and then compute, reached directly, by tail calls and through pointers.
CALLERS = r"""
#define APART __attribute__((noinline))
#define COMPUTE for (int i = 0; i < turns; i++) { if (total & 4) total += 3; else total ^= i; }
volatile int turns = 3, total;
APART void plain_leaf(void) { for (int i = turns; i > 0; i--) total = i; total = 0; }
APART void inner(void) { plain_leaf(); total++; }
APART void after_leaf(void) { plain_leaf(); COMPUTE }
APART void after_inner(void) { inner(); COMPUTE }
APART void tail_to_leaf(void) { total++; plain_leaf(); }
APART void tail_to_caller(void) { inner(); after_inner(); }
void (*volatile pointers[])(void) = {plain_leaf, after_inner, tail_to_leaf, tail_to_caller};
APART void after_pointer(int i) { pointers[i](); COMPUTE }
void __wrap_raise_signal(void)
{
    after_leaf();
    tail_to_caller();
    for (int i = 0; i < 4; i++)
        after_pointer(i);
}
"""


@pytest.fixture(scope="module")
def is_live(tmp_path_factory):
    """The target's own function. Its branches are relative, so it can read a copy of the code."""
    library = tmp_path_factory.mktemp("link") / "link.so"
    folders = "include", "format", "target", "target/arch/armv7a"
    run(["gcc", "-shared", "-fPIC", "-O1", "-DBAREPERF_CLASSIC_FORMAT=1", "-o", library,
         *(f"-I{ROOT / folder}" for folder in folders), ROOT / "target/arch/armv7a/armv7a_link.c"])
    function = ctypes.CDLL(str(library)).bareperf_arch_link_is_live
    function.restype = ctypes.c_bool
    return function


def build(folder, compiler):
    (folder / "callers.c").write_text(CALLERS)
    run([*compiler.split(), "-fno-omit-frame-pointer", "-c", PROGRAMS / "stepped.c", "callers.c"],
        cwd=folder)
    run([*GCC.split(), "-static", "-nostartfiles", "-Wl,-e,_start,--wrap=raise_signal", "stepped.o",
         "callers.o", PROGRAMS / "stepped_start.S", "-o", "program"], cwd=folder)
    return folder / "program"


def symbols(program):
    """Return sorted (address, name) pairs: those that mark the state, and those of functions."""
    listing = run(["arm-none-eabi-nm", "-n", "--special-syms", program]).stdout
    pairs = [(int(address, 16), name) for address, name in re.findall(r"(\w+) [tT] (\S+)", listing)]
    return ([pair for pair in pairs if pair[1].startswith("$")],
            [pair for pair in pairs if not pair[1].startswith("$")])


def name_at(pairs, address):
    return pairs[bisect.bisect_right(pairs, (address, "~")) - 1][1]


@pytest.mark.parametrize("compiler", [f"{GCC} -O2 -marm", f"{GCC} -Os -mthumb",
                                      f"{CLANG} -Oz -marm", f"{CLANG} -Oz -mthumb"],
                         ids=["gcc-arm", "gcc-thumb", "clang-arm", "clang-thumb"])
def test_a_stale_link_is_never_taken_and_a_leafs_always_is(is_live, compiler, tmp_path):
    program = build(tmp_path, compiler)
    states, functions = symbols(program)
    run(["arm-none-eabi-objcopy", "-O", "binary", "-j", ".text", program, tmp_path / "text"])
    code = ctypes.create_string_buffer((tmp_path / "text").read_bytes())
    start = ctypes.addressof(code)
    bounds = (ctypes.c_size_t * 3)(0, start, start + len(code) - 1)
    moved_by = start - states[0][0]

    listing = run(["arm-none-eabi-objdump", "-d", program]).stdout
    saves_link = re.findall(r"<(\w+)>:\n(?:.+\n)*?.*push.*lr}", listing)
    leaves = {"plain_leaf", "leaf", "compare"} - set(saves_link)

    stale, in_leaf = [], []
    for moment in step_through(program, ARM, elf_program.addresses(program)["signal_return"] & ~1):
        pc, *callers = moment.frames
        is_thumb = name_at(states, pc).startswith("$t")
        verdict = is_live(ctypes.c_size_t(pc + moved_by + is_thumb), bounds)
        if callers and moment.registers[LINK] & ~1 != callers[0]:
            stale.append((verdict, name_at(functions, pc), hex(pc)))
        elif name_at(functions, pc) in leaves:
            in_leaf.append(verdict)
    assert len(stale) > 500 and not [place for verdict, *place in stale if verdict]
    is_gcc_thumb = compiler.startswith(GCC) and "thumb" in compiler  # gives even a leaf a frame
    assert all(in_leaf) and (len(in_leaf) > 100 or is_gcc_thumb)
