"""Writing bareperf streams by docs/stream-format.md, for cases that firmware seldom produces."""

import base64
import struct
import zlib

TASK, TIME, IP, STACK, PROCESS = 0x02, 0x10, 0x20, 0x40, 0x80
START, SLICES, WIDE, TIMELINE, TABLE = 1, 2, 4, 8, 16
STOPPED, OVERWRITES = 1, 2
HARDWARE, TIMER, SOFTWARE, RAW = range(4)
ARMV7A, AARCH64, CORTEX_M = 1, 2, 3
CUT, WHOLE, FAULT = b"\x02", b"\x03", b"\x04"
USE_EVENT, USE_TASK, USE_PROCESS, USE_IRQ, POP, PUSH, VALUE, LATE = range(0x08, 0x10)
SWITCH, IRQ_ENTER, IRQ_EXIT, STOP, CUT_CAUSE = range(0x12, 0x17)
BY_DEPTH, BY_SEARCH, BY_BOUNDS, BY_FRAME, NOT_EMBEDDED = range(1, 6)
INTERRUPTED = 0  # in a chain from the table

# An nm listing, and an address inside each of its functions.
MAIN, FILTER, CHECKSUM = 0x1010, 0x2010, 0x3010
SYMBOLS = "00001000 00000100 T main\n00002000 00000100 T filter\n00003000 00000100 T checksum\n"


def varint(number, least=1):
    digits = []
    while number or len(digits) < least:
        digits.append(number & 0x7f | 0x80)
        number >>= 7
    digits[-1] &= 0x7f
    return bytes(digits)


def signed(number, least=1):
    return varint(2 * number if number >= 0 else -2 * number - 1, least)


def sized(tag, *fields):
    body = b"".join(varint(len(field)) + field if isinstance(field, bytes) else varint(field)
                    for field in fields)
    return bytes([tag, len(body)]) + body


def target(arch=ARMV7A, cores=1, rate=1_000_000, events=1, build_id=b""):
    return sized(0x29, arch, cores, rate, events, build_id)


def event(kind=HARDWARE, number=0, period=1000, flags=1, name=b"", index=0):
    return sized(0x2a, index, kind, number, period, flags, 0, name)


def task_name(task, name, flags=0):
    return sized(0x2b, task, flags, name)


def operand(tag, number):
    return bytes([tag]) + varint(number)


def limits(most, most_of_build, searched=0, code_start=0, code_size=0):
    return sized(0x2f, most, most_of_build, searched, code_start, code_size)


def cost(elapsed, spent, longest):
    return sized(0x30, elapsed, 0, elapsed, 0, spent, 0, longest)


def cut(cause):
    return CUT + operand(CUT_CAUSE, cause)


class Chunk:
    """Records under one CONTEXT. Each method returns the chunk, so that calls can be strung."""

    def __init__(self, time=0, flags=0, fields=TASK | TIME | IP | STACK, run=1, section=0):
        self.records = sized(0x28, flags, fields, 0, 4, run, section, time % 2**32, time >> 32)
        self.fields, self.time = fields, time
        self.step = self.code = self.depth = self.samples = 0

    def add(self, *records):
        self.records += b"".join(records)
        return self

    def sample(self, time, ip, *callers):
        """`callers` are innermost first."""
        self.add(operand(POP, self.depth), operand(PUSH, len(callers)), b"\x40")
        if self.fields & TIME:
            self.add(signed(time - self.time - self.step))
            self.step, self.time = time - self.time, time
        for address in (*reversed(callers), ip):
            self.add(signed(address - self.code, least=2))
            self.code = address
        self.depth = len(callers)
        self.samples += 1
        return self

    def at(self, time, tag):
        self.add(operand(tag, time - self.time))
        self.time = time
        return self

    def switch(self, time, task):
        return self.add(operand(USE_TASK, task)).at(time, SWITCH)

    def in_irq(self, number):
        """Make what follows an interrupt's, or with None a task's."""
        return self.add(operand(USE_IRQ, 0 if number is None else number + 1))

    def enter(self, time, number):
        return self.in_irq(number).at(time, IRQ_ENTER).in_irq(None)

    def leave(self, time, number):
        return self.in_irq(number).at(time, IRQ_EXIT).in_irq(None)

    def stop(self):
        return self.at(self.time, STOP)


def first_chunk(time=0, flags=0, metadata=None, **context):
    return Chunk(time, flags | START, **context).add(metadata or target() + event())


class Core:
    """Frames one core's chunks, and keeps its counters."""

    def __init__(self, cpu=0, flags=0, sequence=0, stored=0):
        self.cpu, self.flags, self.sequence, self.stored = cpu, flags, sequence, stored

    def frame(self, chunk, lost=0, lost_other=0, version=1):
        data = b"\xf5BP" + struct.pack("<BHBB4I", version, 24 + len(chunk.records), self.cpu,
                                       self.flags, self.sequence, self.stored, lost, lost_other)
        data += chunk.records
        self.sequence = (self.sequence + 1) % 2**32
        self.stored = (self.stored + chunk.samples) % 2**32
        return data + struct.pack("<I", zlib.crc32(data))


def frames(*chunks):
    core = Core()
    return b"".join(core.frame(chunk) for chunk in chunks)


def as_lines(data):
    """Return the lines of text framing, without their ends."""
    return ["#BP:" + base64.b64encode(data[at:at + 54]).decode() for at in range(0, len(data), 54)]


def rings(slots, head, tail, lost=0, flags=0, generation=1, slot_size=256):
    """Return one core's buffer as it lies in memory. `slots` holds framed chunks or b""."""
    header = b"\xf5BPRING\x01" + struct.pack("<9I", generation, 1, len(slots), slot_size, flags,
                                             head, tail, lost, 0)
    return header + b"".join(slot[:-4].ljust(slot_size, b"\xa5") for slot in slots)
