"""Arm SPE traces and LBR call stacks, written from their formats and read by both tools."""

import collections
import random
import re

import pytest

from c2c_tables import assert_as_in_perf, needs_perf
from memory_file import (CODE, CONTENDED_LOAD, DATA, FIELDS, LIBRARY, MISSED_STORE, NODE_BYTES,
                         MemoryFile, c2c_json, c2c_text)
from support import perf_file
from support.command import bareperf, report, run
from support.elf_program import PID, addresses, compile_text, map_program

pytestmark = needs_perf

SPE_PMU, CPU_ID_FEATURE = 9, 9
AUXTRACE_INFO, AUXTRACE, TIME_CONVERSION, SWITCH_CPU_WIDE = 70, 71, 79, 15
NEOVERSE_N1, OTHER_CORE = "0x00000000410fd0c0", "0x00000000480fd010"
NEOVERSE_SOURCES = [0x0, 0x8, 0x9, 0xa, 0xb, 0xc, 0xd, 0xe]
KERNEL_CODE = 0xffff_8000_0800_0000
RING_SIZE = 8


def spe_record(chance, file, ticks, tid):
    def packet(header, value):
        return bytes([header]) + value.to_bytes(1 << (header >> 4 & 3), "little")

    line, is_kernel = int(20 ** chance.random()), chance.random() < 0.02
    offset = line * 64 + chance.randrange(2) * 8
    code = 1 << 61 | KERNEL_CODE % 2**56 if is_kernel else chance.choice([CODE, LIBRARY])
    tag = chance.randrange(16) << 56
    operation = chance.choices([b"\x49\x00", b"\x49\x01", b"\x4a\x00"], [6, 3, 1])[0]
    return b"".join([
        packet(0xb0, 1 << 63 | code),
        packet(0x65, tid) if tid else b"", operation,
        packet(0x52, chance.getrandbits(11) & 0x70e),
        packet(0x99, 7), packet(0x98, chance.randrange(30, 500)),  # to issue, and in all
        packet(0xb2, tag | DATA + offset), packet(0xb3, 1 << 63 | line % 2 * NODE_BYTES + offset),
        packet(0x53, chance.choice(NEOVERSE_SOURCES)), bytes(chance.randrange(4)),
        packet(0x71, ticks)])


def spe_recording(path, cpu_id, has_context):
    """A tick takes 2 ns. Each CPU changes its thread halfway."""
    chance = random.Random(1)
    file = MemoryFile(("0-1", "2-7"), arch="aarch64", name="arm_spe_0//", type=SPE_PMU)
    file.features[CPU_ID_FEATURE] = file.string(cpu_id)
    file.record(TIME_CONVERSION, file.words([10, 2048, 0, 0, 0, 1]))
    file.record(AUXTRACE_INFO, file.pack("IIQQ", 4, 0, SPE_PMU, 1))
    file.start(threads=6)
    file.mmap(2**32 - 1, KERNEL_CODE, 0x10000, "[kernel.kallsyms]_text", offset=KERNEL_CODE,
              misc=perf_file.KERNEL)
    for half in range(2):
        start = 10**6 * (half + 1)
        for cpu in range(3):
            tid = PID + 3 * half + cpu
            file.side_record(SWITCH_CPU_WIDE, file.pack("II", PID, tid), 2 * start - 10, cpu=cpu,
                             misc=1 << 13)
            trace = perf_file.padded(b"".join(
                spe_record(chance, file, start + 10 * step + cpu, has_context and tid)
                for step in range(300)))
            file.record(AUXTRACE,
                        file.pack("QQQIiII", len(trace), half << 20, start, cpu, -1, cpu, 0))
            file.records.append(trace)
    return file.write(path)


@pytest.mark.parametrize("has_context", [True, False])
@pytest.mark.parametrize("cpu_id", [NEOVERSE_N1, OTHER_CORE])
def test_spe(tmp_path, cpu_id, has_context):
    path = spe_recording(tmp_path / "perf.data", cpu_id, has_context)
    own = assert_as_in_perf(path, "--no-source", "--show-all", "-c", "tid,dso", "-NN")
    assert own.lines and int(dict(own.totals)["Total records"]) > 1500
    assert (dict(own.totals)["Load HIT Local Peer"] != "0") == (cpu_id == NEOVERSE_N1)


def test_a_damaged_spe_record_counts_as_lost(tmp_path):
    path = spe_recording(tmp_path / "perf.data", OTHER_CORE, False)
    assert report(path)["lost"] == 0
    # The packet of the time to issue becomes bytes that are no packet.
    path.write_bytes(path.read_bytes().replace(b"\x99\x07\x00\x98", b"\x03\x03\x03\x98", 2))
    assert report(path)["lost"] == 2


@pytest.fixture
def program(tmp_path):
    source = "".join(f'void f{n}(void) {{ __asm__(".zero 32"); }}\n' for n in range(20))
    return compile_text(tmp_path / "app", source + "int main(void) {}", "-no-pie")


def lbr_recording(program, stacks):
    """Each stack is of function numbers from the root. The ring keeps only the latest calls."""
    places = addresses(program)
    file = MemoryFile(fields=FIELDS | perf_file.CALLCHAIN | perf_file.BRANCH_STACK,
                      branch_type=1 | perf_file.BRANCH_CALL_STACK | perf_file.BRANCH_HW_INDEX)
    file.features[28] = file.pack("I", 1) + file.string("branches") + file.string(str(RING_SIZE))
    map_program(file, program, identity=b"")
    for stack in stacks:
        starts = [places[f"f{number}"] for number in stack]
        calls = [(caller + 8, callee) for caller, callee in zip(starts, starts[1:])]
        ip = starts[-1] + 4
        file.access(0, DATA, CONTENDED_LOAD, ip=ip, branches=calls[::-1][:RING_SIZE],
                    hardware_index=(len(calls) - 1) % RING_SIZE)
    return file.write(program.with_suffix(".data"))


def own_chains(recording, *flags):
    [line] = c2c_json(recording, *flags)["lines"]
    return collections.Counter({tuple(chain["functions"]): chain["samples"]
                                for row in line["rows"] for chain in row["chains"]})


def perf_chains(recording, *flags):
    """perf gives the leaf twice: as the sample's place, and as the last call's target."""
    text = run(["perf", "script", "-f", "-i", recording, "-F", "ip,sym", *flags]).stdout
    chains = (re.findall(r" (f\d+)", block) for block in text.strip().split("\n\n"))
    return collections.Counter(tuple(dict.fromkeys(chain)) for chain in chains)


def test_lbr_stacks_are_stitched_as_in_perf(program):
    stacks = [range(5), range(9), range(12), range(16), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 18],
              [19, *range(10, 19), 1, 2]]
    path = lbr_recording(program, stacks)
    whole = tuple(f"f{number}" for number in reversed(range(16)))
    assert own_chains(path) == perf_chains(path) and whole not in own_chains(path)
    stitched = own_chains(path, "--stitch-lbr")
    assert stitched == perf_chains(path, "--stitch-lbr") and whole in stitched


def test_call_chains_are_shown_unless_refused(program):
    places = addresses(program)
    file = MemoryFile(fields=FIELDS | perf_file.CALLCHAIN)
    map_program(file, program, identity=b"")
    for caller, times in ("f1", 3), ("f2", 1):
        chain = [perf_file.CONTEXT_USER, places["f0"], places[caller] + 8, places["main"] + 2]
        file.access(0, DATA, CONTENDED_LOAD, ip=places["f0"], chain=chain, times=times)
    file.access(1, DATA + 8, MISSED_STORE, ip=places["f3"])
    path = file.write(program.with_suffix(".data"))
    for flags in [], ["-g"]:
        assert re.search(r"75.00% +f0 <- f1 <- main\n +25.00% +f0 <- f2 <- main\n",
                         c2c_text(path, "--stdio", *flags))
    assert "<-" not in c2c_text(path, "--stdio", "-g", "none")
    assert "no LBR call stacks" in bareperf("c2c", "report", "-i", path, "--stitch-lbr").stderr
