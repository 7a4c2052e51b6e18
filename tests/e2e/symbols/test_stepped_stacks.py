"""The unwinder against the true call stack at every instruction, on other architectures."""

import functools

import pytest

from support import elf_program, perf_file
from support.stepped_program import BUILDS, build
from support.stepper import step_through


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
