"""A program to make up samples in."""

from support import perf_file
from support.command import run

FUNCTIONS = ["_start", "main", "parse", "walk", "hash", "store"]


class Program:
    """A real ELF file with a few functions, and recordings of made-up samples in it."""

    def __init__(self, folder, functions=FUNCTIONS):
        source = folder / "program.c"
        source.write_text("".join(f"void {name}(void) {{ __asm__(\".zero 32\"); }}\n"
                                  for name in functions))
        self.path = folder / "program"
        run(["gcc", "-g", "-w", "-nostdlib", "-static-pie", "-o", self.path, source])
        listing = (line.split() for line in run(["nm", self.path]).stdout.splitlines())
        self.base = 0x7000_0000
        self.address = {name: self.base + int(value, 16) + 8 for value, _, name in listing}

    def recording(self, fields=perf_file.USUAL | perf_file.CALLCHAIN | perf_file.CPU, **options):
        file = perf_file.PerfFile(**options)
        file.event(fields=fields)
        self.start(file, 1, "app")
        return file

    def start(self, file, pid, name, time=0):
        file.comm(pid, name, time)
        file.mmap(pid, self.base, 0x10000, str(self.path), time=time)

    def sample(self, file, stack, times=1, **fields):
        """`stack` names the functions from the root, as in "main;parse"."""
        chain = [self.address[name] for name in reversed(stack.split(";"))]
        for _ in range(times):
            file.sample(chain[0], chain=[perf_file.CONTEXT_USER, *chain], **fields)
