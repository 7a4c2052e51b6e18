"""Builds of one small program, with every kind of frame, for a debugger to step through."""

import shutil
import struct

from support import elf_program
from support.command import ROOT, bareperf, run
from support.stepper import AARCH64, ARM, RV32, RV64, debugged

PROGRAMS = ROOT / "tests/e2e/symbols/programs"
ARM_GCC = "arm-none-eabi-gcc"
RISCV_GCC = "riscv64-unknown-elf-gcc --specs=picolibc.specs -T empty.ld"
AARCH64_GCC = "aarch64-linux-gnu-gcc --specs=picolibc.specs -T empty.ld -no-pie"
CLANG = "clang -I/usr/include/newlib --target="

# The architecture, the compiler, and the linker if that is another program.
BUILDS = {
    "cortex-m0": (ARM, f"{ARM_GCC} -O2 -mcpu=cortex-m0plus", None),
    "cortex-m0-Os": (ARM, f"{ARM_GCC} -Os -mcpu=cortex-m0plus", None),
    "cortex-m0-clang": (ARM, f"{CLANG}thumbv6m-none-eabi -Os -fshort-enums",
                        f"{ARM_GCC} -mcpu=cortex-m0plus"),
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


def arch_folder(name):
    arch = BUILDS[name][0]
    if arch == ARM:
        return "cortex_m" if "cortex-m" in name else "armv7a"
    return "aarch64" if arch == AARCH64 else "riscv"


def build(name, program, *flags):
    """The program also has the target's walk and room for its table, for walks()."""
    _, compiler, linker = BUILDS[name]
    # picolibc's own script places code where user mode cannot.
    program.with_name("empty.ld").write_text("SECTIONS {} INSERT AFTER .text;\n")
    includes = ["include", "target", "format", f"target/arch/{arch_folder(name)}"]
    run([*compiler.split(), *flags, "-c", PROGRAMS / "stepped.c", "-o", f"{program}.o"])
    run([*compiler.split(), "-ffreestanding", "-DBAREPERF_TABLE_SIZE=8192", "-c",
         *(f"-I{ROOT / folder}" for folder in includes), PROGRAMS / "replay.c"], cwd=program.parent)
    run([*(linker or compiler).split(), "-static", "-nostartfiles", "-o", program,
         "-Wl,-e,_start,--build-id,-u,replay", f"{program}.o", PROGRAMS / "stepped_start.S",
         "replay.o"], cwd=program.parent)
    return program


def with_table(program):
    copy = shutil.copy(program, program.with_name(f"{program.name}-table"))
    bareperf("embed", copy, "--stack", "1:2")  # replay.c has bounds of its own
    return copy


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
            yield [entry & ~1 for entry in entries[:count]], not cut
