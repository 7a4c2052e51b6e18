"""Running the bareperf command under test."""

import json
import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[3]
BUILD_DIR = pathlib.Path(os.environ.get("BAREPERF_BUILD_DIR", ROOT / "build"))
FIRMWARE_DIR = pathlib.Path(os.environ.get("BAREPERF_FIRMWARE_DIR", ROOT / "build/firmware"))
BAREPERF = BUILD_DIR / "bareperf"

# A sanitizer's report must not pass for the command's own failure, which is status 1.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
# Tests ask no servers but their own.
os.environ.pop("DEBUGINFOD_URLS", None)


def run(command, status=0, **options):
    """Run a program, check its exit status (unless None), and return the finished process."""
    options = {"capture_output": True, "text": True, "timeout": 180, **options}
    if options["text"]:
        options.setdefault("errors", "replace")
    done = subprocess.run([str(word) for word in command], check=False, **options)
    assert status in (None, done.returncode), f"{command}: status {done.returncode}\n{done.stderr}"
    return done


def bareperf(*words, **options):
    return run([BAREPERF, *words], **options)


def error_line(*words, status=1, **options):
    """Run a command that must fail with exactly one line, and return that line."""
    lines = bareperf(*words, status=status, **options).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]


def read_one_line(*words):
    """Run a command as `| head -1` would. Return its own status, the line, and its errors."""
    with subprocess.Popen([BAREPERF, *map(str, words)], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            process.stdout.close()
            return process.wait(timeout=60), line, process.stderr.read()
        finally:
            process.kill()


def report(recording, *flags):
    return json.loads(bareperf("report", "-i", recording, "--format", "json", *flags).stdout)


def samples_by(key, recording, *flags):
    """Return {value of one sort key: its own samples}, summed over the events."""
    totals = {}
    for event in report(recording, "--sort", key, *flags)["events"]:
        for row in event["rows"]:
            if row["samples"]:
                totals[row[key]] = totals.get(row[key], 0) + row["samples"]
    return totals


def stacks(recording, *flags):
    """Return {(task, root frame, ..., leaf frame): samples}."""
    folded = bareperf("export", "-i", recording, "--format", "folded", "--weight", "samples",
                      *flags).stdout
    rows = (line.rsplit(" ", 1) for line in folded.splitlines())
    return {tuple(stack.split(";")): int(count) for stack, count in rows}
