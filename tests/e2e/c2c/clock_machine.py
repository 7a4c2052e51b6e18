"""Made-up recordings of a clock's samples, with registers, in real code that accesses memory."""

import random

from c2c.memory_file import DATA
from support import elf_program, perf_file
from support.elf_program import PID

# Each function accesses memory, and its label NAME_done is where the interrupt then finds it.
CODE = {
    "x86_64": ("gcc", {
        "bump": "lock incq (%rdi)", "read": "mov (%rdi), %rax",
        "indexed": "lock incl 4(%rdi,%rsi,4)", "idle": "imul %rax, %rax",
        "chase": "lea 8(%rsi), %rdi; mov (%rdi), %rdi"}),
    "aarch64": ("aarch64-linux-gnu-gcc", {
        "bump": ".arch armv8.1-a; ldadd x2, x3, [x0]", "read": "ldr x2, [x0]",
        "indexed": "add x4, x0, #4; str w2, [x4, x1, lsl #2]", "idle": "mul x2, x2, x2",
        "chase": "add x0, x1, #8; ldr x0, [x0]"}),
}
# The mask of sampled registers, and the positions in it of two arguments, sp and pc.
REGISTERS = {"x86_64": (0xff0fff, 5, 4, 7, 8), "aarch64": (2**33 - 1, 0, 1, 31, 32)}
PERIOD_NS = 400_000


class Machine:
    def __init__(self, folder, arch):
        compiler, functions = CODE[arch]
        source = "".join(f".globl {name}; .type {name}, %function; {name}: .cfi_startproc; {code}\n"
                         f"{name}_done: ret; .cfi_endproc; .size {name}, . - {name}\n"
                         for name, code in functions.items())
        self.arch = arch
        self.path = elf_program.compile_text(folder / "program", source, "-nostdlib", "-static",
                                             "-Wl,-e,bump", compiler=compiler, suffix=".s")
        self.address = elf_program.addresses(self.path)

    def record(self, activity, cpus=(0, 1), fields=perf_file.CPU, seed=1, tick_ns=None,
               ticks=1000, together=None):
        """`activity(thread, tick)` gives a function's name and its arguments, for each sample.

        Ticks count a thread's samples, or else the time in units of `tick_ns`. After
        `together` ticks, if that is given, each thread runs alone.
        """
        mask, *positions = REGISTERS[self.arch]
        file = perf_file.PerfFile(arch=self.arch)
        file.event(fields=perf_file.USUAL | fields | perf_file.REGS_USER,
                   user_registers=mask, period=PERIOD_NS)
        elf_program.map_program(file, self.path)
        file.mmap(PID, DATA, 1 << 20, "//anon", DATA)
        chance = random.Random(seed)
        for tick in range(ticks):
            for thread, cpu in enumerate(cpus):
                time = (tick + 1) * PERIOD_NS + chance.randrange(PERIOD_NS)
                if together and tick >= together:
                    time += thread * ticks * PERIOD_NS
                name, first, second = (*activity(thread, time // tick_ns if tick_ns else tick),
                                       0)[:3]
                pc = self.address[f"{name}_done"]
                values = dict(zip(positions, (first, second, 0x7ffc_0000_0000, pc)))
                file.sample(pc, pid=PID, tid=PID + thread, cpu=cpu, period=PERIOD_NS,
                            time=time,
                            registers=[values.get(at, 0) for at in range(mask.bit_count())])
        return file.write(self.path.with_suffix(".data"))
