"""DWARF recordings of real programs, unwound by Linux perf and by bareperf.

AGREEMENT_SECONDS sets the CPU time of each program, and `pytest -s` prints the counts.
"""

import os
import shutil

import pytest

from support import elf_program
from support.command import BAREPERF, run

SECONDS = float(os.environ.get("AGREEMENT_SECONDS", "0.5"))
PYTHON = f"""
import json, re, time, zlib
while time.process_time() < {SECONDS}:
    text = json.dumps([dict(n=n, s=str(n) * 9) for n in range(300)])
    zlib.compress(text.encode()), re.findall(r"(\\d)\\1+", text), sorted(json.loads(text), key=str)
"""
JAVASCRIPT = f"""
const churn = (n) => JSON.parse(JSON.stringify(Array.from(Array(n), (_, i) => [i])));
while (process.cpuUsage().user < {SECONDS}e6) churn(2000).sort((a, b) => b[0] - a[0]);
"""
ROUNDS = f"for round in $(seq {round(2 * SECONDS)}); do"
COMMANDS = {
    "python3": ["/usr/bin/python3", "-c", PYTHON],
    "node": ["node", "-e", JAVASCRIPT],
    "clang++": ["sh", "-c", f"{ROUNDS} echo '#include <vector>\nstd::vector<int> v(9);' | "
                            "clang++ -O2 -S -xc++ - -o /dev/null; done"],
    "xz": ["sh", "-c", f"{ROUNDS} head -c 800000 \"$0\" | xz -T2 --block-size=200k | xz -d "
                       ">/dev/null; done", BAREPERF],
}


def up_to_thread_start(samples):
    """Whether perf goes on from start_thread to clone depends on the C library's debug files."""
    def trimmed(frames):
        return frames[:-1] if len(frames) > 1 and frames[-2][1] == "start_thread" else frames
    return {key: trimmed(frames) for key, frames in samples.items()}


def is_complete(frames):
    return len(frames) > 1 and frames[-1][2] != "[unknown]" and (
        frames[-1][1] == "start_thread" or frames[-2][1].startswith("__libc_start_main"))


def are_identical(ours, theirs):
    """perf shows a return address less 1."""
    return len(ours) == len(theirs) and all(
        our[0] - their[0] in (0, 1) for our, their in zip(ours, theirs))


def has_caller_that_perf_misses(ours, theirs):
    """A V8 builtin has no call-frame information, and at times no frame of its own yet.

    In Debian's stripped libnode it has no name either.
    """
    _, name, path = ours[0]
    is_builtin = name.startswith("Builtins_") or (name == "[unknown]" and "libnode" in path)
    return is_builtin and are_identical(ours[:1] + ours[2:], theirs)


@pytest.mark.parametrize("program", COMMANDS)
def test_stacks_that_perf_completes_are_identical(perf_record, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    recording = perf_record("-F 1000 --call-graph dwarf,49152", *COMMANDS[program])
    theirs = elf_program.parse_script(
        run(["perf", "script", "-i", recording, "--no-inline", "--max-stack", "1024"]).stdout)
    ours = elf_program.script(recording, "--no-inline")
    recording.unlink()
    ours, theirs = up_to_thread_start(ours), up_to_thread_start(theirs)

    complete = [(ours[key], frames) for key, frames in theirs.items() if is_complete(frames)]
    different = [pair for pair in complete if not are_identical(*pair)]
    unexplained = [pair for pair in different if not has_caller_that_perf_misses(*pair)]
    our_count = sum(map(is_complete, ours.values()))
    print(f"\n{program}: {len(ours)} samples; perf completes {len(complete)}, of which "
          f"{len(different)} differ, {len(unexplained)} unexplained; we complete {our_count}")
    assert our_count >= 30
    assert len(unexplained) <= len(complete) // 100, unexplained[:2]
    if len(complete) < 30:
        pytest.skip(f"perf completed too few stacks to compare: {len(complete)}")
