"""pprof profiles, written without bareperf."""

from support.stream import varint


def message(*fields):
    """Each field is (number, value), where a value is a number, text or bytes."""
    def encode(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value % 2**64)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value
    return b"".join(encode(*field) for field in fields)


def profile(types, samples, mapping=("", "", 0, 0), others=()):
    """`samples` are (frames from the leaf, values). A frame is a name or an address."""
    strings = [""]

    def string(text):
        strings.append(text)
        return len(strings) - 1

    path, build_id, start, offset = mapping
    fields = [(1, message((1, string(name)), (2, string(unit)))) for name, unit in types]
    fields.append((3, message((1, 7), (2, start), (4, offset), (5, string(path)),
                              (6, string(build_id)))))
    ids = {}
    for frames, values in samples:
        fields.append((2, message(*((1, ids.setdefault(frame, len(ids) + 1)) for frame in frames),
                                  *((2, value) for value in values))))
    for frame, number in ids.items():
        if isinstance(frame, int):
            fields.append((4, message((1, number), (2, 7), (3, frame))))
        else:
            fields.append((4, message((1, number), (4, message((1, number), (2, 10))))))
            fields.append((5, message((1, number), (2, string(frame)))))
    return message(*fields, *others, *((6, text) for text in strings))
