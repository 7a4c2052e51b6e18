"""Inputs past every limit of docs/limits.md, under a cap on memory and time."""

import gzip
import json
import os
import struct
import subprocess

import pytest

from support import elf_program, perf_file, stream
from support.command import BAREPERF, bareperf, run

CAPS = ["prlimit", f"--as={1 << 30}", "--cpu=10"]
HUGE = 2**62
SAMPLES_ARE_IN_A_FOLDER = 24


@pytest.fixture
def capped(tmp_path):
    """Report on some bytes, and return the finished process. ASan cannot live under such a cap."""
    def report(content, status):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        done = run([*CAPS, BAREPERF, "report", "--format", "json", "-i", path], status=status,
                   env={**os.environ, "BAREPERF_THREADS": "2"})
        assert status == 0 or len(done.stderr.splitlines()) == 1
        return done
    return report


def one_sample(**event):
    file = perf_file.PerfFile()
    file.event(**event)
    file.sample(0x1000)
    return file


def patched(data, offset, number):
    return data[:offset] + struct.pack("<Q", number) + data[offset + 8:]


def samples_in(done):
    return sum(event["samples"] for event in json.loads(done.stdout)["events"])


def zstd_of_zeros():
    return run(["zstd", "-c"], input=bytes(32 << 20), text=False).stdout * 1000


def many_events():
    file = perf_file.PerfFile()
    attribute = file.attribute(file.event())
    return file.as_pipe() + file.framed(64, attribute) * 70000


def compressed_five_times():
    data = one_sample().as_file()
    for _ in range(5):
        data = gzip.compress(data)
    return data


def bomb_in_records():
    file, bomb = one_sample(), zstd_of_zeros()
    file.records += [file.framed(81, bomb[at:at + 60000]) for at in range(0, len(bomb), 60000)]
    return file.as_file()


SCRIPT_HEAD = "app 1 1.000000: 1 cycles:\n"
REFUSED = {
    "a decompression bomb": (zstd_of_zeros, "grows more than 1000 times"),
    "a bomb in perf's records": (bomb_in_records, "grows more than 1000 times"),
    "compression within compression": (compressed_five_times, "more than 4 times"),
    "events": (many_events, "more than 65536 events"),
    "the header's size": (lambda: patched(one_sample().as_file(), 8, HUGE), "header"),
    "an attribute's size": (lambda: patched(one_sample().as_file(), 16, HUGE), "event"),
    "the attributes' total": (lambda: patched(one_sample().as_file(), 32, HUGE), "event"),
    "a folded stack": (lambda: "a;b 1\n" + "f;" * 100000 + "g 1\n", "8192 frames or more"),
    "a printed stack": (lambda: SCRIPT_HEAD + "\t1000 f+0x1 (/a)\n" * 100000,
                        "8192 frames or more"),
    "a folded name": (lambda: "a;b 1\na;" + "n" * (20 << 20) + " 1\n", "longer than 16 MB"),
    "a printed name": (lambda: SCRIPT_HEAD + "\t1000 f+0x1 (/a)\n\t1000 " + "n" * (20 << 20),
                       "longer than 16 MB"),
}


@pytest.mark.once
@pytest.mark.parametrize("limit", REFUSED)
def test_past_a_limit_is_one_error(capped, limit):
    make, cause = REFUSED[limit]
    assert cause in capped(make(), status=1).stderr


@pytest.mark.once
def test_the_deepest_stack_and_a_long_name_are_read(capped):
    text = "".join(f"f{depth};" for depth in range(8191)) + "n" * (1 << 20) + " 3\n"
    rows = json.loads(capped(text, status=0).stdout)["events"][0]["rows"]
    assert len(rows) >= 8191 and rows[0]["symbol"] == "n" * (1 << 20)


@pytest.mark.once
def test_a_count_that_the_data_cannot_hold_costs_only_its_own_part(capped):
    file = one_sample(fields=perf_file.IP | perf_file.CALLCHAIN)
    file.record(9, file.words([0x1000, HUGE]), perf_file.USER)
    for feature in {*range(1, 32)} - {SAMPLES_ARE_IN_A_FOLDER}:
        file.features[feature] = b"\xff" * 64
    done = capped(file.as_file(), status=0)
    assert samples_in(done) == 1 and json.loads(done.stdout)["lost"] == 1

    done = capped(patched(one_sample().as_file(), 48, HUGE), status=0)
    assert samples_in(done) == 1 and "cut short" in done.stderr

    too_deep = stream.Chunk(5).sample(5, stream.MAIN, *[stream.MAIN] * 257)
    done = capped(stream.frames(stream.first_chunk().sample(1, stream.MAIN), too_deep), status=0)
    assert samples_in(done) == 1 and "warning" in done.stderr


@pytest.mark.once
def test_records_about_events_cost_no_more_when_the_events_are_many(capped):
    file = perf_file.PerfFile()
    event = file.event(type=2)
    file.sample(0x1000)
    attributes = []
    for event.config in range(60000):
        attributes.append(file.framed(64, file.attribute(event)))
    names = file.framed(65, file.words([1]) + b"a:b".ljust(8, b"\0")) * 500000
    pipe = file.as_pipe()
    joined = pipe[:16] + attributes[-1] * 100000
    assert samples_in(capped(pipe + b"".join(attributes) + names + joined, status=0)) == 1


@pytest.mark.parametrize("size", [0, 1000], ids=["to nothing", "to part of a page"])
def test_an_input_that_shrinks_while_it_is_read(tmp_path, size):
    """The command waits for its second input, with the first one open."""
    file = one_sample()
    file.records *= 2000
    first, second = file.write(tmp_path / "first"), tmp_path / "second"
    output = tmp_path / "report.txt"
    output.write_text("earlier")
    os.mkfifo(second)
    with subprocess.Popen([BAREPERF, "report", "-i", first, "-i", second, "-o", output],
                          stderr=subprocess.PIPE, text=True) as process:
        with open(second, "wb") as pipe:
            os.truncate(first, size)
            pipe.write(one_sample().as_file())
        assert "shrank" in process.stderr.read() and process.wait() == 1
    assert output.read_text() == "earlier"


@pytest.mark.parametrize("words", ["report", "script --lines", "annotate", "export --format html"])
def test_a_path_in_a_recording_is_never_run_written_or_waited_for(tmp_path, words):
    folder = tmp_path / "named"
    folder.mkdir()
    os.mkfifo(folder / "pipe")
    (folder / "script").write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
    (folder / "script").chmod(0o755)
    file = perf_file.PerfFile()
    file.event()
    for index, name in enumerate(["pipe", "script", "absent", f"$(touch {folder}/expanded)"], 1):
        elf_program.map_file(file, index << 20, 0x1000, f"{folder}/{name}", identity=bytes([index]))
        file.sample(index << 20, pid=elf_program.PID)

    def listing():
        return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}

    before = listing()
    done = bareperf(*words.split(), "-i", file.write(tmp_path / "a"), status=None, timeout=30)
    assert done.returncode in (0, 1) and listing() == before
