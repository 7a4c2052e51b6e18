"""jitdump files, written without a compiler."""

import struct


def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(time, address, name, code, index=0):
    return record(0, time, struct.pack("<IIQQQQ", 1, 1, address, address, len(code), index) +
                  name.encode() + b"\0" + code)


def move(time, address, index):
    return record(1, time, struct.pack("<IIQQQQQ", 1, 1, address, 0, address, 0, index))


def lines(address, entries):
    """Each entry is (offset in the code, file, line)."""
    return record(2, 0, struct.pack("<QQ", address, len(entries)) + b"".join(
        struct.pack("<QII", address + offset, line, 0) + file + b"\0"
        for offset, file, line in entries))


def jit_dump(*records, mark=0):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, mark, 1, 0, 0) + b"".join(records)
