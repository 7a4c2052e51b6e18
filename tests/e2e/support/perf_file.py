"""Writes perf.data files of any form and byte order, for tests that need known contents."""

import dataclasses
import pathlib
import platform
import struct
import subprocess

from support.stream import varint

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR) = (
    1 << bit for bit in range(20))
USUAL = IP | TID | TIME | PERIOD | IDENTIFIER
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
FORMAT_ID, FORMAT_GROUP = 4, 8
BRANCH_CALL_STACK, BRANCH_HW_INDEX = 1 << 11, 1 << 17
FLAG_BITS = {"exclude_kernel": 5, "sample_id_all": 18, "context_switch": 26}


@dataclasses.dataclass
class Event:
    name: str
    id: int
    fields: int = USUAL
    type: int = 1
    config: int = 0
    period: int = 1000
    read_format: int = 0
    branch_type: int = 0
    user_registers: int = 0
    interrupt_registers: int = 0
    flags: tuple = ("sample_id_all",)


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def encoded(text):
    return (text if isinstance(text, bytes) else text.encode()) + b"\0"


class PerfFile:
    def __init__(self, order="<", arch="x86_64", attr_size=128):
        self.order, self.attr_size = order, attr_size
        self.events, self.records = [], []
        self.features = {3: self.string(platform.node()), 6: self.string(arch),
                         7: self.pack("II", 4, 4)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = padded(encoded(text), 64)
        return self.pack("I", len(data)) + data

    def event(self, name="cpu-clock", **settings):
        self.events.append(Event(name, 100 + len(self.events), **settings))
        return self.events[-1]

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body, misc=0):
        self.records.append(self.framed(kind, body, misc))

    def side_record(self, kind, body, time, pid=0, tid=0, cpu=0, misc=0):
        event = self.events[0]
        parts = [(TID, self.pack("II", pid, tid)), (TIME, self.words([time])),
                 (ID, self.words([event.id])), (STREAM_ID, self.words([event.id])),
                 (CPU, self.pack("II", cpu, 0)), (IDENTIFIER, self.words([event.id]))]
        trailer = b"".join(data for field, data in parts if event.fields & field)
        self.record(kind, padded(body) + trailer, misc)

    def comm(self, pid, name, time=0, tid=None, is_exec=False):
        tid = pid if tid is None else tid
        self.side_record(3, self.pack("II", pid, tid) + encoded(name), time, pid, tid,
                         misc=is_exec << 13)

    def fork(self, pid, tid, parent, time):
        self.side_record(7, self.pack("IIIIQ", pid, parent, tid, parent, time), time, pid, tid)

    def mmap(self, pid, start, size, path, offset=0, time=0, misc=USER, inode=0, flags=2):
        body = self.pack("IIQQQIIQQII", pid, pid, start, size, offset, 0, 0, inode, 0, 5, flags)
        self.side_record(10, body + encoded(path), time, pid, pid, misc=misc)

    def lost(self, count, time=1):
        self.side_record(2, self.words([self.events[0].id, count]), time)

    def switch(self, pid, time, is_out, cpu=0):
        self.side_record(14, b"", time, pid, pid, cpu, misc=is_out << 13)

    def timeline(self, names, *entries):
        """Each entry is (tag, time, A, B), as host/read/perf/timeline_format.h has them."""
        body, last = varint(len(names)) + b"".join(name + b"\0" for name in names), 0
        for tag, time, *operands in entries:
            body += b"".join(map(varint, [tag, 2 * abs(time - last) + (time < last), *operands]))
            last = time
        self.record(78, self.words([0x62700010, self.events[0].id]) + padded(body))

    def sample(self, ip, pid=1, time=1, event=None, tid=None, cpu=0, period=1000, mode=USER,
               chain=None, address=0, counters=(), raw=bytes(4), branches=(), hardware_index=0,
               registers=None, stack=b"", weight=0, data_source=0, physical_address=0):
        """`counters` are (event, value); `branches` are (from, to); `registers` are values."""
        event = event or self.events[0]
        words, pack = self.words, self.pack
        chain = [CONTEXT_USER if mode == USER else CONTEXT_KERNEL, ip] if chain is None else chain
        read = [word for member, value in counters for word in (value, member.id)]
        index = [hardware_index] if event.branch_type & BRANCH_HW_INDEX else []
        interrupted = bin(event.interrupt_registers).count("1")
        parts = [
            (IDENTIFIER, lambda: words([event.id])),
            (IP, lambda: words([ip])),
            (TID, lambda: pack("II", pid, pid if tid is None else tid)),
            (TIME, lambda: words([time])),
            (ADDR, lambda: words([address])),
            (ID, lambda: words([event.id])),
            (STREAM_ID, lambda: words([event.id])),
            (CPU, lambda: pack("II", cpu, 0)),
            (PERIOD, lambda: words([period])),
            (READ, lambda: words([len(counters)] * bool(event.read_format & FORMAT_GROUP) + read)),
            (CALLCHAIN, lambda: words([len(chain), *chain])),
            (RAW, lambda: pack("I", len(raw)) + raw),
            (BRANCH_STACK, lambda: words(
                [len(branches), *index, *(word for pair in branches for word in (*pair, 0))])),
            (REGS_USER, lambda: words([2, *registers] if registers else [0])),
            (STACK_USER, lambda: words([len(stack)]) + (stack and stack + words([len(stack)]))),
            (WEIGHT, lambda: words([weight])),
            (DATA_SRC, lambda: words([data_source])),
            (TRANSACTION, lambda: words([0])),
            (REGS_INTR, lambda: words([2] + [7] * interrupted)),
            (PHYS_ADDR, lambda: words([physical_address])),
        ]
        self.record(9, b"".join(make() for field, make in parts if event.fields & field), mode)

    def describe_tracepoint(self, subsystem, name, number, fields, print_format):
        """`fields` are (declaration, offset, size), after the type that starts every record."""
        rows = [f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
                for declaration, offset, size in [("unsigned short common_type", 0, 2), *fields]]
        text = (f"name: {name}\nID: {number}\nformat:\n{rows[0]}\n{''.join(rows[1:])}\n"
                f"print fmt: {print_format}\n").encode()
        self.features[1] = (b"\x17\x08\x44tracing0.6\0\0\x08" + self.pack("I", 4096) +
                            b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) +
                            self.pack("II", 0, 1) + encoded(subsystem) +
                            self.pack("IQ", 1, len(text)) + text)

    def attribute(self, event):
        flags = bytearray(8)
        for bit in (FLAG_BITS[name] for name in event.flags):
            flags[bit // 8] |= 1 << (bit % 8 if self.order == "<" else 7 - bit % 8)
        data = (self.pack("IIQQQQ", event.type, self.attr_size, event.config, event.period,
                          event.fields, event.read_format) + flags + bytes(24) +
                self.pack("QQIIQ", event.branch_type, event.user_registers, 0, 0,
                          event.interrupt_registers))
        return data.ljust(self.attr_size, b"\0")[:self.attr_size]

    def all_features(self):
        names = self.pack("II", len(self.events), self.attr_size)
        for event in self.events:
            names += (self.attribute(event) + self.pack("I", 1) + self.string(event.name) +
                      self.words([event.id]))
        return dict(sorted({12: names, **self.features}.items()))

    def compressed(self, data, kind):
        """Cut one zstd stream into records, without regard to the records inside it."""
        stream = subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
        pieces = [stream[start:start + 97] for start in range(0, len(stream), 97)]
        return b"".join(
            self.framed(81, piece) if kind == 1 else
            self.framed(83, padded(self.words([len(piece)]) + piece)) for piece in pieces)

    def as_file(self, data=None, extra_features=None):
        data = b"".join(self.records) if data is None else data
        features = dict(sorted({**self.all_features(), **(extra_features or {})}.items()))
        ids = self.words([event.id for event in self.events])
        attrs = b"".join(self.attribute(event) + self.words([104 + 8 * index, 8])
                         for index, event in enumerate(self.events))
        data_offset = 104 + len(ids) + len(attrs)
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for content in features.values():
            table += self.words([offset, len(content)])
            offset += len(content)
        bits = sum(1 << feature for feature in features)
        header = self.words([0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                             len(attrs), data_offset, len(data), 0, 0,
                             *(bits >> shift & (2**64 - 1) for shift in range(0, 256, 64))])
        return header + ids + attrs + data + table + b"".join(features.values())

    def as_pipe(self):
        start = [self.framed(64, self.attribute(event) + self.words([event.id]))
                 for event in self.events]
        start += [self.framed(80, self.words([feature]) + content)
                  for feature, content in self.all_features().items()]
        return self.words([0x32454c4946524550, 16]) + b"".join(start + self.records)

    def write(self, path, form="file"):
        """`form` is file, pipe, zstd1, zstd2 or folder."""
        path = pathlib.Path(path)
        if form == "folder":
            path.mkdir()
            (path / "data").write_bytes(self.as_file(self.records[0], {24: self.words([1])}))
            (path / "data.0").write_bytes(b"".join(self.records[1::2]))
            (path / "data.1").write_bytes(b"".join(self.records[2::2]))
        elif form.startswith("zstd"):
            data = self.compressed(b"".join(self.records), int(form[-1]))
            path.write_bytes(self.as_file(data, {27: self.pack("5I", 0, 1, 1, 1, 1 << 20)}))
        else:
            path.write_bytes(self.as_pipe() if form == "pipe" else self.as_file())
        return path
