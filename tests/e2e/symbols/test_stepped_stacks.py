"""The unwinder against the true call stack at every instruction, on other architectures."""

import functools
import pathlib

import pytest

from support import elf_program, perf_file
from support.command import run
from support.stepper import AARCH64, ARM, RV32, RV64, step_through

PROGRAMS = pathlib.Path(__file__).parent / "programs"
ARM_GCC = "arm-none-eabi-gcc"
RISCV_GCC = "riscv64-unknown-elf-gcc --specs=picolibc.specs -T empty.ld"
AARCH64_GCC = "aarch64-linux-gnu-gcc --specs=picolibc.specs -T empty.ld -no-pie"
CLANG = "clang -I/usr/include/newlib --target="

# The architecture, the compiler, and the linker if that is another program.
BUILDS = {
    "cortex-m0": (ARM, f"{ARM_GCC} -O2 -mcpu=cortex-m0plus", None),
    "cortex-m3": (ARM, f"{ARM_GCC} -O2 -mcpu=cortex-m3 -funwind-tables", None),
    "cortex-m3-O0": (ARM, f"{ARM_GCC} -O0 -mcpu=cortex-m3", None),
    "arm": (ARM, f"{ARM_GCC} -O2 -marm -mcpu=arm926ej-s", None),
    "thumb-clang": (ARM, f"{CLANG}thumbv7a-none-eabi -O2 -fshort-enums",
                    f"{ARM_GCC} -mcpu=cortex-a7 -mthumb"),
    "aarch64-signed": (AARCH64, f"{AARCH64_GCC} -O2 -mbranch-protection=pac-ret", None),
    "aarch64-clang": (AARCH64, f"{CLANG}aarch64-none-elf -O2", AARCH64_GCC),
    "rv32": (RV32, f"{RISCV_GCC} -O2 -march=rv32imac -mabi=ilp32", None),
    "rv64": (RV64, f"{RISCV_GCC} -Os -msave-restore -march=rv64imac -mabi=lp64", None),
}


def build(name, program, *flags):
    _, compiler, linker = BUILDS[name]
    # picolibc's own script places code where user mode cannot.
    program.with_name("empty.ld").write_text("SECTIONS {} INSERT AFTER .text;\n")
    run([*compiler.split(), *flags, "-c", PROGRAMS / "stepped.c", "-o", f"{program}.o"])
    run([*(linker or compiler).split(), "-static", "-nostartfiles", "-Wl,-e,_start,--build-id",
         "-o", program, f"{program}.o", PROGRAMS / "stepped_start.S"], cwd=program.parent)
    return program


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
