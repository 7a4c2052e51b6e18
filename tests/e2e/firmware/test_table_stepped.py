"""The target's own walk, by an embedded table, against the true call stack at every instruction."""

import pathlib
import random
import re
import struct

import pytest

from support import elf_program
from support.command import ROOT, bareperf
from support.stepped_program import BUILDS, build
from support.stepper import AARCH64, ARM, Moment, debugged, step_through

REPLAY = pathlib.Path(__file__).with_name("replay.c")
NOT_CUT = 0
# For a few instructions, these keep the return address in a register that a sample does not have.
HELPERS = r"__riscv_save_\d+|__aeabi_ldivmod|__aeabi_dadd"


def folder_of(name):
    arch = BUILDS[name][0]
    if arch == ARM:
        return "cortex_m" if "cortex-m" in name else "armv7a"
    return "aarch64" if arch == AARCH64 else "riscv"


def build_with_walk(name, program, *flags):
    arch_folder = ROOT / "target/arch" / folder_of(name)
    includes = [ROOT / "include", ROOT / "target", ROOT / "format", arch_folder]
    return build(name, program, "-DBAREPERF_TABLE_SIZE=8192", "-ffreestanding", *flags,
                 *(f"-I{folder}" for folder in includes), more_sources=[REPLAY])


def walks(program, arch, moments):
    """Run replay.c on each moment, and yield its entries and whether they are whole."""
    at = elf_program.addresses(program)
    word = "I" if arch.word == 4 else "Q"
    with debugged(program, arch) as debugger:
        for stop, start in (("main", ""), ("replay_pause", f"{at['replay']:x}")):
            debugger.ask(f"Z0,{at[stop] & ~1:x},2")
            debugger.ask(f"c{start}")
        for moment in moments:
            # An interrupt would have overwritten what lies under the stack pointer.
            debugger.write(moment.sp - 64, b"\x55" * 64 + moment.stack)
            debugger.write(at["replay_input"], struct.pack(
                f"<{len(moment.registers) + 2}{word}", moment.frames[0],
                moment.sp + len(moment.stack), *moment.registers))
            debugger.ask("s")
            assert debugger.ask("c").startswith("T05"), "the walk faulted"
            output = debugger.memory(at["replay_output"], at["replay_output"] + 18 * arch.word)
            cut, count, *entries = struct.unpack(f"<18{word}", output)
            yield [entry & ~1 for entry in entries[:count]], cut == NOT_CUT


def check(name, program):
    """No stack may be wrong, and only those in a few of libgcc's helpers may be cut."""
    arch = BUILDS[name][0]
    summary = bareperf("embed", program, "--stack", "1:2").stdout
    symbols = elf_program.addresses(program)
    signal_return = symbols["signal_return"] & ~1
    moments = list({tuple(moment.frames): moment
                    for moment in step_through(program, arch, signal_return)
                    if not any(0 <= frame - signal_return < 8 for frame in moment.frames)}.values())
    assert len(moments) > 300
    wrong, cut_in = [], set()
    for moment, (entries, is_whole) in zip(moments, walks(program, arch, moments)):
        pc, *callers = moment.frames
        function = max((start, name) for name, start in symbols.items() if start <= pc + 1)[1]
        if function.startswith("__riscv_save_"):
            del callers[0]  # the function whose frame it is making
        if entries != (callers if is_whole else callers[:len(entries)]):
            wrong.append((f"{pc:x}", callers, entries))
        elif not is_whole:
            cut_in.add(function)
    assert wrong == []
    assert [name for name in cut_in if not re.fullmatch(HELPERS, name)] == []
    assert not cut_in or "will have no callers at some instructions" in summary


@pytest.mark.parametrize("name", BUILDS)
def test_the_walk_is_right_at_every_instruction(tmp_path, name):
    check(name, build_with_walk(name, tmp_path / "program", "-g"))


@pytest.mark.parametrize("name", ["cortex-m3-O0", "rv32"])
def test_the_walk_needs_no_call_frame_information(tmp_path, name):
    check(name, build_with_walk(name, tmp_path / "program"))


@pytest.mark.parametrize("name", ["cortex-m3-O0", "aarch64-clang"])
def test_the_walk_reads_nothing_above_a_stack_of_nonsense(tmp_path, name):
    arch = BUILDS[name][0]
    program = build_with_walk(name, tmp_path / "program", "-g")
    bareperf("embed", program, "--stack", "1:2")
    with debugged(program, arch) as debugger:
        top = debugger.registers(arch)[arch.sp] & ~0xfff
        while debugger.ask(f"M{top:x},1:00") == "OK":
            top += 0x1000  # up to the end of the stack's pages
    symbols, chance = elf_program.addresses(program), random.Random(1)

    def code():
        return symbols[chance.choice(["main", "qsort", "bareperf_table_walk"])] + 2 * (
            chance.randrange(-200, 200))

    def word():
        return chance.choice([code(), code(), top + chance.randrange(-300, 300, 2),
                              chance.getrandbits(8 * arch.word)])

    def moment():
        sp = top - arch.word * chance.randrange(40)
        registers = [sp if number == arch.sp else word() for number in range(arch.count)]
        stack = b"".join(word().to_bytes(arch.word, "little") for _ in range(sp, top, arch.word))
        return Moment(registers, sp, stack, [code()])

    depths = [len(entries) for entries, _ in walks(program, arch, [moment() for _ in range(600)])]
    assert len(depths) == 600 and max(depths) >= 2
