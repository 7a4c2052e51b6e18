"""Real ELF files, and made-up recordings of chosen places in them."""

import re

from . import perf_file
from .command import bareperf, run

PID = 4_200_000  # above any pid that Linux gives
MMAP_HAS_BUILD_ID = 1 << 14


def compile_text(path, source, *flags, compiler="gcc", suffix=".c"):
    """Compile `source` to the file `path`, in its folder."""
    path.with_suffix(suffix).write_text(source)
    run([compiler, "-w", "-o", path, path.with_suffix(suffix).name, *flags], cwd=path.parent)
    return path


def addresses(path, *flags):
    """Return {symbol: address}."""
    lines = (line.split() for line in run(["nm", *flags, path]).stdout.splitlines())
    return {words[2]: int(words[0], 16) for words in lines if len(words) == 3}


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run(["readelf", "-n", path]).stdout)
    return bytes.fromhex(found[1]) if found else b""


def code_segments(path):
    """Return the (offset, address, size) of each executable segment."""
    rows = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R.E", run(["readelf", "-lW", path]).stdout)
    return [tuple(int(number, 16) for number in row) for row in rows]


def map_file(file, start, size, path, offset=0, identity=b"", pid=PID, **options):
    """Add a mapping that carries a build id, if there is one."""
    if not identity:
        file.mmap(pid, start, size, str(path), offset, **options)
        return
    body = file.pack("IIQQQB3x20sII", pid, pid, start, size, offset, len(identity), identity, 5, 2)
    file.side_record(10, body + perf_file.encoded(str(path)), 0, pid, pid,
                     misc=options.get("misc", perf_file.USER) | MMAP_HAS_BUILD_ID)


def map_program(file, path, recorded_path=None, **options):
    """Map a program where it was linked, in whole pages as Linux would."""
    file.comm(PID, "app")
    options.setdefault("identity", build_id(path))
    for offset, address, size in code_segments(path):
        slack = address % 4096
        map_file(file, address - slack, size + slack, recorded_path or path, offset - slack,
                 **options)


def recording_of(path, places, arch="x86_64", **options):
    """Write a recording with one sample at each address, beside the program."""
    file = perf_file.PerfFile(arch=arch)
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    map_program(file, path, **options)
    for time, place in enumerate(places, 1):
        file.sample(place, pid=PID, time=time * 1000)
    return file.write(path.with_suffix(".data"))


def parse_script(text):
    """Return {(tid, time): [(address, function, object), ...]} from perf's text layout."""
    samples = {}
    for block in filter(str.strip, text.split("\n\n")):
        head, *lines = block.strip("\n").split("\n")
        key = re.search(r"(\d+) +(?:\[\d+\] +)?(\d+\.\d+):", head).groups()
        frames = (re.match(r"\s*(\w+) (.*?)(?:\+0x\w+)? \((.*)\)$", line) for line in lines)
        samples[key] = [(int(frame[1], 16), frame[2], frame[3]) for frame in frames if frame]
    return samples


def script(recording, *flags):
    return parse_script(bareperf("script", "-i", recording, *flags).stdout)


def leaf_names(recording, *flags):
    """Return the real function of each sample, in order."""
    return [frames[0][1] for frames in script(recording, "--no-inline", *flags).values()]
