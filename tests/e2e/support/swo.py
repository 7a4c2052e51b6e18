"""Writing a Cortex-M's trace: ITM and DWT packets, and TPIU frames around them."""

import struct

SLEEP, OVERFLOW, SYNC = b"\x15\x00", b"\x70", bytes(5) + b"\x80"
FULL_SYNC, HALF_SYNC = b"\xff\xff\xff\x7f", b"\xff\x7f"
ENTER, EXIT, RETURN = 1, 2, 3
ITM, ETM, PADDING = 1, 2, 0
# Global timestamps, a counter's wrap, and data trace.
OTHER_PACKETS = [b"\x94\x81\x82\x03", b"\xb4\x81\x80\x80\x00", b"\x05\x20",
                 b"\x47\x10\x20\x00\x08", b"\x4e\x10\x10", b"\x8f\x17\x17\x0e\x70"]


def pc(address):
    return struct.pack("<BI", 0x17, address)


def exception(what, number):
    return struct.pack("<BH", 0x0e, what << 12 | number)


def timestamp(ticks, is_delayed=False):
    if 1 <= ticks <= 6 and not is_delayed:
        return bytes([ticks << 4])
    digits = [ticks >> shift & 0x7f | 0x80 for shift in range(0, max(ticks.bit_length(), 1), 7)]
    return bytes([0xd0 if is_delayed else 0xc0, *digits[:-1], digits[-1] & 0x7f])


def stimulus(port, data, width=4):
    """Return the packets of writes of that width, and of single bytes for what is left over."""
    whole = len(data) - len(data) % width
    header = port << 3 | {1: 1, 2: 2, 4: 3}[width]
    return ([bytes([header]) + data[at:at + width] for at in range(0, whole, width)]
            + [bytes([port << 3 | 1, byte]) for byte in data[whole:]])


def frames(pieces):
    """Return the list of frames for (source, bytes) pairs. Padding fills the last one."""
    trace = [(source, byte) for source, data in pieces for byte in data]
    result, source, at = [], None, 0

    def peek(offset=0):
        return trace[at + offset] if at + offset < len(trace) else (PADDING, 0)

    while at < len(trace):
        frame, extra = bytearray(), 0
        for pair in range(8):
            is_last = pair == 7
            if peek()[0] != source:
                source = peek()[0]
                frame += bytes([source << 1 | 1, peek()[1]][:2 - is_last])
                at += not is_last
            elif not is_last and peek(1)[0] != source:
                source = peek(1)[0]
                frame += bytes([source << 1 | 1, peek()[1]])
                extra |= 1 << pair
                at += 1
            else:
                frame += bytes([peek()[1] & 0xfe, peek(1)[1]][:2 - is_last])
                extra |= (peek()[1] & 1) << pair
                at += 2 - is_last
        result.append(bytes(frame) + bytes([extra]))
    return result


def sparse_frames(packets, source=ITM):
    """Return the frames of a formatter that falls idle after each packet."""
    return [frame for packet in packets for frame in frames([(source, packet)])]


def dense_frames(packets, random, source=ITM):
    """Return the frames of a formatter that is kept busy, with the help of an ETM."""
    return frames([piece for packet in packets
                   for piece in ((source, packet), (ETM, random.randbytes(random.randrange(4))))])
