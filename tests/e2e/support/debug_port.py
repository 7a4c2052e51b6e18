"""A Cortex-M3's JTAG debug port, so that the real OpenOCD can run with no probe and no board.

OpenOCD's `remote_bitbang` driver wiggles the pins. Behind them are a debug port, a memory access
port and the core's debug registers, and behind those is QEMU, through its GDB stub. QEMU shows only
the stack pointer in use, so MSP and PSP both read as that.
"""

import contextlib
import re
import socket
import struct
import time

CPUID, ICSR, VTOR, AIRCR, CCR = 0xe000ed00, 0xe000ed04, 0xe000ed08, 0xe000ed0c, 0xe000ed14
DFSR, DHCSR, DCRSR, DCRDR = 0xe000ed30, 0xe000edf0, 0xe000edf4, 0xe000edf8
DWT_CTRL, DWT_PCSR, FP_CTRL = 0xe0001000, 0xe000101c, 0xe0002000
PRIVATE_BUS = 0xe0000000
DEBUG_KEY, HALT_REQUEST = 0xa05f, 3
REGISTER_READY, HALTED, ASLEEP, RETIRED, RESET = (1 << bit for bit in (16, 17, 18, 24, 25))
DATA_CACHE, CACHEABLE = 1 << 16, 1 << 27
NO_ADDRESS = 0xffffffff
SP, PC, XPSR, MSP, PSP = 13, 15, 16, 17, 18
PAGE = 1024

# Of QEMU's MPS2 boards.
COUNTER, TIMER_VALUE, TICKS_PER_MS = 0x40028018, 0x40000004, 25000


class Emulator:
    """QEMU's GDB stub. The machine must have been started with -S."""

    def __init__(self, connection):
        self.connection, self.input, self.is_running = connection, b"", False
        # Or the stub would lay the registers out for a GDB from before target descriptions.
        self.ask("qXfer:features:read:target.xml:0,ffb")

    def send(self, packet):
        self.connection.sendall(b"$%s#%02x" % (packet.encode(), sum(packet.encode()) % 256))

    def expect(self, pattern):
        while not (found := re.search(pattern, self.input)):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (more := self.connection.recv(65536)):
                raise ConnectionError("QEMU has ended")
            self.input += more
        self.input = self.input[found.end():]
        return found

    def receive(self):
        packet = self.expect(rb"\$([^#]*)#..")[1].decode()
        self.connection.sendall(b"+")
        return packet

    def ask(self, packet):
        self.stop()
        self.send(packet)
        while (answer := self.receive()).startswith("T"):
            continue
        return answer

    def stop(self):
        if self.is_running:
            self.connection.sendall(b"\x03")
            self.receive()
        self.is_running = False

    def run(self):
        if not self.is_running:
            self.send("c")
            self.expect(rb"\+")
        self.is_running = True

    def registers(self):
        """Return r0 to r15 and xPSR."""
        return struct.unpack_from("<17I", bytes.fromhex(self.ask("g")))

    def read(self, address, size):
        answer = self.ask(f"m{address:x},{size:x}")
        return bytes.fromhex(answer) if len(answer) == 2 * size else bytes(size)

    def write(self, address, data):
        self.ask(f"M{address:x},{len(data):x}:{data.hex()}")

    def pass_time(self, milliseconds):
        """Do to the board's clock and sampling timer what a halt on silicon does."""
        self.ask("Qqemu.PhyMemMode:1")
        ticks = int.from_bytes(self.read(COUNTER, 4), "little") + milliseconds * TICKS_PER_MS
        self.write(COUNTER, struct.pack("<I", ticks % 2**32))
        if any(self.read(TIMER_VALUE, 4)):
            self.write(TIMER_VALUE, struct.pack("<I", 1))
        self.ask("Qqemu.PhyMemMode:0")


class Core:
    """Memory and the debug registers. A test may change the first group of members at any time."""

    def __init__(self, emulator):
        self.fixed_pcsr = None  # what DWT_PCSR reads as, in the place of the PC
        self.is_asleep = self.is_in_reset = False
        self.halt_ms = 0  # for which timers run on during each halt
        self.has_cache = False  # then RAM stays as it was first read, except to a cacheable access
        self.is_thrifty = False  # the machine runs only for a moment before each look, to save CPU
        self.delay_s = 0  # of each exchange, as with a slow probe

        self.halts, self.pc_samples, self.is_halted = 0, 0, False
        self.emulator, self.control, self.sampled = emulator, 0, None
        self.words = {CPUID: 0x412fc231, FP_CTRL: 0x260, DWT_CTRL: 0x40000000}
        self.pages, self.stale_pages = {}, {}

    def settle(self):
        """Let the machine run on, if it was only stopped for the model to look at it."""
        if self.is_in_reset or self.is_thrifty:
            self.emulator.stop()
        elif not self.is_halted:
            self.emulator.run()

    def begin_transfer(self):
        """Memory is fetched by the page, which serves until the next transfer."""
        if not self.is_halted:
            self.pages.clear()

    def catch(self):
        """Stop the machine, once it has moved: on a busy host it may not have had the CPU."""
        for _ in range(100):
            if not self.emulator.is_running:
                self.emulator.run()
                time.sleep(0.0002)
            if (registers := self.emulator.registers()) != self.sampled:
                break
        self.sampled = registers

    def status(self):
        if self.is_in_reset:
            return self.control | RESET
        return (self.control | REGISTER_READY | ASLEEP * self.is_asleep
                | (HALTED if self.is_halted else RETIRED))

    def sample_pc(self):
        if self.is_halted or self.is_in_reset:
            return NO_ADDRESS
        self.pc_samples += 1
        if self.fixed_pcsr is not None:
            return self.fixed_pcsr
        self.catch()
        return self.sampled[PC]

    def read(self, address, is_cacheable):
        address &= ~3
        if address == DHCSR:
            return self.status()
        if address == DWT_PCSR:
            return self.sample_pc()
        if address == CCR:
            return DATA_CACHE * self.has_cache
        if address in (ICSR, VTOR):
            return int.from_bytes(self.emulator.read(address, 4), "little")
        if address >= PRIVATE_BUS:
            return self.words.get(address, 0)
        page = address - address % PAGE
        is_stale = self.has_cache and not is_cacheable
        pages = self.stale_pages if is_stale else self.pages
        if page not in pages:
            pages[page] = bytearray(self.emulator.read(page, PAGE))
        return struct.unpack_from("<I", pages[page], address - page)[0]

    def set_control(self, value):
        self.control = value & 0xf
        wants_halt = value & HALT_REQUEST == HALT_REQUEST
        if wants_halt and not self.is_halted:
            self.catch()
            self.pages.clear()
            self.halts += 1
            self.words[DFSR] = 1
        elif self.is_halted and not wants_halt and self.halt_ms:
            self.emulator.pass_time(self.halt_ms)
        self.is_halted = wants_halt

    def core_register(self, number):
        number = SP if number in (MSP, PSP) else number
        return self.sampled[number] if self.is_halted and number <= XPSR else 0

    def write(self, address, value, size):
        if address == DHCSR and value >> 16 == DEBUG_KEY:
            self.set_control(value)
        elif address == DCRSR and not value >> 16 & 1:
            self.words[DCRDR] = self.core_register(value & 0x7f)
        elif address == DFSR:
            self.words[DFSR] = self.words.get(DFSR, 0) & ~value
        elif address == AIRCR:
            self.emulator.ask("qRcmd," + b"system_reset".hex())
        elif address == FP_CTRL:
            self.words[FP_CTRL] = self.words[FP_CTRL] & ~1 | value & 1
        elif address >= PRIVATE_BUS:
            self.words[address] = value
        else:
            self.pages.clear()
            data = struct.pack("<I", value)[address % 4:][:size]
            self.emulator.write(address, data)
            if stale := self.stale_pages.get(address - address % PAGE):
                stale[address % PAGE:address % PAGE + size] = data


class AccessPorts:
    """The registers of the debug port, and of its one AHB access port."""

    CONTROL, SELECT, POWER_REQUESTS = 4, 8, 0x50000000
    CSW, TAR, DRW, BANKED = 0, 4, 12, range(16, 32)
    INCREMENT, PACKED, ENABLED = 0x30, 0x20, 0x40
    CONSTANTS = {0xf8: 0xe00ff003, 0xfc: 0x24770011}

    def __init__(self, core):
        self.core, self.port = core, {0: 0x2ba01477, self.CONTROL: 0, self.SELECT: 0}
        self.csw, self.tar = 0x23000042, 0

    def debug_port(self, register, value):
        """Write the value or, if it is None, return the register's. So does memory_port()."""
        if value is not None and register in (self.CONTROL, self.SELECT):
            self.port[register] = value
        if register == self.CONTROL:
            requests = self.port[register] & self.POWER_REQUESTS
            return requests | requests << 1
        return self.port.get(register, 0)

    def memory_port(self, register, value):
        register |= self.port[self.SELECT] & 0xff0000f0
        if register == self.CSW:
            if value is not None:
                is_packed = value & self.INCREMENT == self.PACKED
                self.csw = (value & ~self.INCREMENT if is_packed else value) | self.ENABLED
            return self.csw
        if register == self.TAR:
            self.core.begin_transfer()
            self.tar = self.tar if value is None else value
            return self.tar
        if register != self.DRW and register not in self.BANKED:
            return self.CONSTANTS.get(register, 0)
        if register in self.BANKED or not self.csw & self.INCREMENT:
            self.core.begin_transfer()
        size = 1 << (self.csw & 7)
        address = self.tar if register == self.DRW else self.tar & ~15 | register & 12
        if register == self.DRW and self.csw & self.INCREMENT:
            self.tar += size
        if value is None:
            return self.core.read(address, self.csw & CACHEABLE)
        self.core.write(address, value, size)
        return 0


def tap_states(scan, other):
    """Return {state: (the next with TMS low, the next with TMS high)} for one kind of scan."""
    names = ("select", "capture", "shift", "exit1", "pause", "exit2", "update")
    select, capture, shift, exit1, pause, exit2, update = (f"{name} {scan}" for name in names)
    return {select: (capture, other), capture: (shift, exit1), shift: (shift, exit1),
            exit1: (pause, update), pause: (pause, exit2), exit2: (shift, update),
            update: ("idle", "select dr")}


class Tap:
    """JTAG's state machine. Its input has a digit for each rising clock, and R for each read."""

    IDCODE, ABORT, DPACC, APACC = 14, 8, 10, 11
    IDENTITY, ACCEPTED = 0x4ba00477, 2
    NEXT = {"reset": ("idle", "reset"), "idle": ("idle", "select dr"),
            **tap_states("dr", "select ir"), **tap_states("ir", "reset")}
    # Shifting is most of the traffic, so it is done many bits at a time.
    SHIFTS = re.compile(rb"(?:R[45])+|[45]+")
    TDI = bytes.maketrans(b"45", b"01")

    def __init__(self, ports):
        self.ports, self.state, self.instruction = ports, "reset", self.IDCODE
        self.register, self.width, self.result = 0, 1, 0

    def shift(self, bits, count):
        """Return what comes out."""
        joined = self.register | bits << self.width
        self.register = joined >> count
        return joined & (1 << count) - 1

    def capture(self):
        if self.state == "capture ir":
            return 1, 4
        if self.instruction in (self.ABORT, self.DPACC, self.APACC):
            return self.result << 3 | self.ACCEPTED, 35
        return (self.IDENTITY, 32) if self.instruction == self.IDCODE else (0, 1)

    def clock(self, tms, tdi):
        if self.state.startswith("shift"):
            self.shift(tdi, 1)
        elif self.state.startswith("capture"):
            self.register, self.width = self.capture()
        self.state = self.NEXT[self.state][tms]
        if self.state == "reset":
            self.instruction = self.IDCODE
        elif self.state == "update ir":
            self.instruction = self.register
        elif self.state == "update dr" and self.instruction in (self.DPACC, self.APACC):
            is_memory = self.instruction == self.APACC
            port = self.ports.memory_port if is_memory else self.ports.debug_port
            self.result = port(self.register << 1 & 12,
                               None if self.register & 1 else self.register >> 3)

    def run(self, steps):
        """Return the answers to the reads."""
        answers, at = [], 0
        while at < len(steps):
            if self.state.startswith("shift") and (found := self.SHIFTS.match(steps, at)):
                bits = found[0].translate(self.TDI, b"R")
                output = self.shift(int(bits[::-1], 2), len(bits))
                if len(bits) < len(found[0]):
                    answers.append(f"{output:0{len(bits)}b}"[::-1])
                at = found.end()
                continue
            if steps[at] == ord("R"):
                answers.append(str(self.register & 1))
            else:
                self.clock(steps[at] >> 1 & 1, steps[at] & 1)
            at += 1
        return "".join(answers).encode()


def serve(connection, core):
    """Be the far end of `remote_bitbang`, until OpenOCD or QEMU ends."""
    tap = Tap(AccessPorts(core))
    idle_bytes = bytes(set(range(256)) - set(b"4567R"))
    with contextlib.suppress(ConnectionError), connection:
        while pins := connection.recv(65536):
            if answers := tap.run(pins.translate(None, idle_bytes)):
                if core.delay_s:
                    time.sleep(core.delay_s)
                connection.sendall(answers)
            core.settle()
