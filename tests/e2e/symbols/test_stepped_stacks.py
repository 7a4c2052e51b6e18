"""The host's unwinder and the target's walk against the true call stack at every instruction."""

import functools
import random
import re

import pytest

from support import elf_program, perf_file
from support.stepped_program import BUILDS, build, walks, with_table
from support.stepper import Moment, debugged, step_through

# For a few instructions, these keep the return address in a register that a sample does not have.
HELPERS = r"__riscv_save_\d+|__aeabi_ldivmod|__aeabi_dadd"


@pytest.fixture(scope="module")
def stepped(tmp_path_factory):
    @functools.cache
    def build_and_step(name):
        arch = BUILDS[name][0]
        program = build(name, tmp_path_factory.mktemp("step") / "program", "-g")
        signal_return = elf_program.addresses(program)["signal_return"] & ~1
        return program, arch, step_through(program, arch, signal_return)
    return build_and_step


def assert_right(program, arch, moments):
    file = perf_file.PerfFile(arch=arch.name)
    file.event(fields=perf_file.USUAL | perf_file.REGS_USER | perf_file.STACK_USER,
               user_registers=2**len(moments[0].registers) - 1)
    elf_program.map_program(file, program)
    for time, moment in enumerate(moments, 1):
        file.sample(moment.frames[0], pid=elf_program.PID, time=time * 1000,
                    registers=moment.registers, stack=perf_file.padded(moment.stack))
    found = elf_program.script(file.write(program.with_suffix(".data")), "--no-inline")
    assert len(found) == len(moments) > 500

    (offset, address, _), = elf_program.code_segments(program)
    stacks = [[(place - offset + address, name) for place, name, _ in frames]
              for frames in found.values()]
    wrong = [(moment.frames, stack) for moment, stack in zip(moments, stacks)
             if [place for place, _ in stack] != moment.frames]
    assert len(wrong) <= len(moments) // 200, wrong[:5]
    assert ["leaf", "on_signal", "signal_return", "raise_signal", "main", "_start"] in (
        [name for _, name in stack] for stack in stacks)


def without_call_frames(program):
    data = program.read_bytes()
    copy = program.with_name("bare")
    copy.write_bytes(data.replace(b".debug_frame\0", b".other_frame\0")
                     .replace(b".eh_frame\0", b".no_frame\0"))
    copy.chmod(0o755)
    return copy


@pytest.mark.parametrize("name", BUILDS)
def test_stacks_are_right_at_every_instruction(stepped, name):
    assert_right(*stepped(name))


# The first of these has .ARM.exidx.
@pytest.mark.parametrize("name",
                         ["cortex-m3", "cortex-m3-O0", "arm", "thumb-clang", "aarch64-signed"])
def test_stacks_need_no_call_frame_information(stepped, name):
    program, arch, moments = stepped(name)
    assert_right(without_call_frames(program), arch, moments)


def test_riscv_code_needs_no_debug_information(stepped):
    program, arch, moments = stepped("rv32")
    assert_right(build("rv32", program.with_name("plain")), arch, moments)


def assert_table_right(program, arch, moments):
    """No stack may be wrong, and only those in a few of libgcc's helpers may be cut."""
    symbols = elf_program.addresses(program)
    signal_return = symbols["signal_return"] & ~1
    moments = list({tuple(moment.frames): moment for moment in moments
                    if not any(0 <= frame - signal_return < 8 for frame in moment.frames)}.values())
    assert len(moments) > 300
    wrong, cut_in = [], set()
    for moment, (entries, is_whole) in zip(moments, walks(with_table(program), arch, moments)):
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


@pytest.mark.parametrize("name", BUILDS)
def test_the_table_is_right_at_every_instruction(stepped, name):
    assert_table_right(*stepped(name))


@pytest.mark.parametrize("name", ["cortex-m3-O0", "aarch64-signed"])
def test_the_table_needs_no_call_frame_information(stepped, name):
    program, arch, moments = stepped(name)
    assert_table_right(without_call_frames(program), arch, moments)


@pytest.mark.parametrize("name", ["cortex-m3-O0", "aarch64-clang"])
def test_the_walk_reads_nothing_above_a_stack_of_nonsense(stepped, name):
    program, arch, _ = stepped(name)
    program = with_table(program)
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
