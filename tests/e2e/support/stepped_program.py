"""Builds of one small program, with every kind of frame, for a debugger to step through."""

from support.command import ROOT, run
from support.stepper import AARCH64, ARM, RV32, RV64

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


def build(name, program, *flags, more_sources=()):
    """Each further source has a function of its own name, which the linker keeps."""
    _, compiler, linker = BUILDS[name]
    # picolibc's own script places code where user mode cannot.
    program.with_name("empty.ld").write_text("SECTIONS {} INSERT AFTER .text;\n")
    sources = [PROGRAMS / "stepped.c", *more_sources]
    run([*compiler.split(), *flags, "-c", *sources], cwd=program.parent)
    run([*(linker or compiler).split(), "-static", "-nostartfiles", "-Wl,-e,_start,--build-id",
         *(f"-Wl,-u,{source.stem}" for source in more_sources), "-o", program,
         *(f"{source.stem}.o" for source in sources), PROGRAMS / "stepped_start.S"],
        cwd=program.parent)
    return program
