"""Writing LiteOS-A's classic format."""

import struct

CPU, TID, TYPE, PERIOD, TIME, IP, CHAIN, PID = (1 << bit for bit in range(8))


def header(mask, section=0, kind=0, order="<"):
    return struct.pack(f"{order}5I", 0xefefef00, kind, 20, mask, section)


def address(value, path=None, order="<"):
    """With a path, this is the layout of a kernel that has virtual memory."""
    if path is None:
        return struct.pack(f"{order}I", value)
    size = -(-len(path) // 4) * 4
    return struct.pack(f"{order}2I{size}s", value, size, path.encode())


def stack(ip, *callers, path=None, order="<"):
    """Return the IP and CHAIN fields of a sample."""
    return (address(ip, path, order) + struct.pack(f"{order}I", len(callers))
            + b"".join(address(caller, path, order) for caller in callers))


def as_hex(data):
    """Return the lines that `perf read` prints, without their ends."""
    return [" " + data[at:at + 4].hex(" ") for at in range(0, len(data), 4)] + [""]
