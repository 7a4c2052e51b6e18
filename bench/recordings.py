"""The recordings that the benchmark reads. perf makes them from real programs."""

import pathlib
import struct
import subprocess

from measure import ROOT, WORK, Command

SECONDS = "15"
NODE: Command = ["node", ROOT / "bench/workloads/service.js"]
PYTHON: Command = ["/usr/bin/python3", ROOT / "bench/workloads/service.py"]


def recorded(name: str, flags: str, program: Command) -> pathlib.Path:
    path = WORK / f"{name}.data"
    print(f"recording {path.name} for {SECONDS} s", flush=True)
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", *flags.split(), "-o", path,
                    "--", *program, SECONDS], check=True)
    path.with_suffix(".data.old").unlink(missing_ok=True)
    return path


def whole_chains() -> pathlib.Path:
    return recorded("whole-chains", "-F 20000 -g", NODE)


def broken_chains() -> pathlib.Path:
    return recorded("broken-chains", "-F 20000 -g", PYTHON)


def stack_copies() -> pathlib.Path:
    return recorded("stack-copies", "-F 2000 --call-graph dwarf", PYTHON)


def repeated(source: pathlib.Path, times: int) -> pathlib.Path:
    """Write a copy in which each sample occurs `times` times, so the distinct stacks stay."""
    data = source.read_bytes()
    start, size = struct.unpack_from("=QQ", data, 40)
    samples = bytearray()
    offset = start
    while offset < start + size:
        kind, _, length = struct.unpack_from("=IHH", data, offset)
        if kind == 9:
            samples += data[offset:offset + length]
        offset += length

    growth = len(samples) * (times - 1)
    head, features = bytearray(data[:start + size]), bytearray(data[start + size:])
    struct.pack_into("=Q", head, 48, size + growth)
    for entry in range(0, 16 * int.from_bytes(data[72:104], "little").bit_count(), 16):
        struct.pack_into("=Q", features, entry,
                         struct.unpack_from("=Q", features, entry)[0] + growth)
    path = source.with_suffix(f".x{times}.data")
    with open(path, "wb") as file:
        file.writelines([head, *[samples] * (times - 1), features])
    return path
