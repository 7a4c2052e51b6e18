"""Archives as docs/archives.md describes them, written without bareperf."""

import struct


def stored_frame(contents):
    """A zstd frame of one block, which is not compressed."""
    return (struct.pack("<IBI", 0xFD2FB528, 0xA0, len(contents)) +
            (len(contents) << 3 | 1).to_bytes(3, "little") + contents)


def archive(members, origin="origin", version=1):
    return b"\x89BPARCH\n" + bytes([version]) + b"".join(
        f"{name}\0{origin}\0\0".encode() + stored_frame(contents)
        for name, contents in members.items()) + b"\0"
