"""Steps a program under QEMU's user mode, and keeps its true call stack at each instruction."""

import contextlib
import dataclasses
import socket
import subprocess
import time


@dataclasses.dataclass(frozen=True)
class Architecture:
    name: str  # as uname gives it
    emulator: str
    word: int
    # Positions in the debugger's list of registers.
    count: int
    pc: int
    sp: int
    links: tuple


ARM = Architecture("armv7l", "qemu-arm", 4, 16, 15, 13, (14,))
AARCH64 = Architecture("aarch64", "qemu-aarch64", 8, 33, 32, 31, (30,))
RV32 = Architecture("riscv32", "qemu-riscv32", 4, 33, 32, 2, (1, 5))
RV64 = Architecture("riscv64", "qemu-riscv64", 8, 33, 32, 2, (1, 5))


@dataclasses.dataclass
class Moment:
    registers: list  # in perf's order
    sp: int
    stack: bytes
    frames: list  # the PC, then where each caller goes on


class Debugger:
    """The GDB remote protocol, as far as stepping needs it."""

    def __init__(self, path):
        self.link = socket.socket(socket.AF_UNIX)
        deadline = time.monotonic() + 60
        while self.link.connect_ex(str(path)):
            assert time.monotonic() < deadline, "QEMU never listened"
            time.sleep(0.01)
        self.link.settimeout(60)

    def ask(self, request):
        self.link.sendall(b"$%s#%02x" % (request.encode(), sum(request.encode()) % 256))
        reply = b""
        while reply[-3:-2] != b"#":
            more = self.link.recv(65536)
            assert more, "QEMU has ended"
            reply += more
        with contextlib.suppress(BrokenPipeError):  # after the last reply
            self.link.sendall(b"+")
        return reply[reply.index(b"$") + 1:-3].decode()

    def registers(self, arch):
        data = bytes.fromhex(self.ask("g")[:2 * arch.word * arch.count])
        return [int.from_bytes(data[at:at + arch.word], "little")
                for at in range(0, len(data), arch.word)]

    def memory(self, start, end):
        return bytes.fromhex("".join(self.ask(f"m{at:x},{min(2000, end - at):x}")
                                     for at in range(start, end, 2000)))

    def write(self, start, data):
        for at in range(0, len(data), 2000):
            part = data[at:at + 2000]
            assert self.ask(f"M{start + at:x},{len(part):x}:{part.hex()}") == "OK"


def moments(debugger, arch, signal_return):
    """Yield a Moment for each instruction until the program ends."""
    callers, top, before, link_before, is_signalled = [], None, None, None, False
    while True:
        registers = debugger.registers(arch)
        pc, sp = registers[arch.pc], registers[arch.sp]
        links = [link for link in (registers[number] & ~1 for number in arch.links)
                 if before and link - before in (2, 4) and not before < pc <= link
                 and link != signal_return and callers[-1:] != [(pc, True)]]
        link = registers[arch.links[0]] & ~1
        top = top or sp
        if is_signalled:
            callers += [(before, False), (signal_return, True)]
        elif links:
            callers.append((links[0], True))
        elif arch == ARM and callers[-1:] == [(link_before, True)] and 0 < link - link_before < 512:
            callers[-1] = (link, True)  # Thumb-1's helper for a switch returns to one of its cases
        else:
            # Routines in libgcc call into themselves, and return past that call.
            for depth, (address, is_call) in reversed(list(enumerate(callers))[-3:]):
                if 0 <= pc - address <= (0 if is_call else 4):
                    del callers[depth:]
                    break
        in_order = [pc, *registers[1:32]] if arch in (RV32, RV64) else registers
        yield Moment(in_order, sp, debugger.memory(sp, top + 8),
                     [pc, *(address for address, _ in reversed(callers))])
        before, link_before = pc, link
        stop = debugger.ask("s")
        if stop.startswith("W"):
            return
        is_signalled = stop[1:3] == "0e"
        if is_signalled:
            before = debugger.registers(arch)[arch.pc]
            debugger.ask("vCont;S0e")


@contextlib.contextmanager
def debugged(program, arch):
    """Yield a Debugger of the program, which has not run yet."""
    path = program.with_suffix(".socket")
    path.unlink(missing_ok=True)
    with subprocess.Popen([arch.emulator, "-g", path.name, program], cwd=path.parent) as emulator:
        try:
            debugger = Debugger(path)
            with debugger.link:
                yield debugger
        finally:
            emulator.kill()


def step_through(program, arch, signal_return):
    with debugged(program, arch) as debugger:
        return list(moments(debugger, arch, signal_return))
