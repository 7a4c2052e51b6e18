"""When things go wrong, record keeps what it has and says what happened."""

import os
import re
import signal
import subprocess

import pytest

from measuring import UNASSIGNED_UID, perf_samples_by_symbol, wait_until
from support import machine
from support.command import error_line, report, samples_by

EARLIER = b"an earlier recording"


def names_in(folder):
    return {path.name for path in folder.iterdir()} - {"cache"}


@pytest.mark.parametrize("words, status, cause", [
    (["no-such-program"], 1, "no-such-program: No such file"),
    (["/etc/passwd"], 1, "Permission denied"),
    (["-e", "cycels", "true"], 2, "did you mean 'cycles'"),
    (["-e", "cycles:x", "true"], 2, "modifiers"),
    (["-e", "cpu-clock,", "true"], 2, "empty"),
    (["-p", 1234], 2, "-P 1234"),
    (["-p", "12,34"], 2, "-P"),
    (["-p"], 2, "needs a value"),
    (["-p", 0, "true"], 2, "1 or more"),
    (["-p", 1000, "-F", 99, "true"], 2, "not both"),
    (["-d", 2, "true"], 2, "0, 1"),
    (["-s", "0x100", "true"], 2, "0xff"),
    (["-m", "4X", "true"], 2, "not a size"),
    (["--call-graph", "lbr", "true"], 2, "fp, dwarf"),
    (["-P", 4194305], 1, "no process 4194305"),
    (["-C", 99999, "true"], 1, "CPU 99999"),
    (["-o", "missing/file", "true"], 1, "missing/file"),
    (["-o", ".", "true"], 1, "Is a directory"),
    (["-o", "/dev/full", "true"], 1, "No space"),
    ([], 2, "name a command"),
], ids=str)
def test_a_mistake_is_one_line_and_harms_nothing(me, words, status, cause):
    me.data.write_bytes(EARLIER)
    assert cause in error_line("record", *words, status=status, cwd=me.folder)
    assert me.data.read_bytes() == EARLIER and names_in(me.folder) == {"perf.data"}


def test_the_earlier_recording_stays_until_there_is_data_and_is_then_kept_as_old(me):
    me.data.write_bytes(EARLIER)
    assert "left as it was" in me.record("-F", 1, "false", status=1)
    assert me.data.read_bytes() == EARLIER and names_in(me.folder) == {"perf.data"}
    me.record("split", 20, umask=0)
    assert (me.folder / "perf.data.old").read_bytes() == EARLIER
    assert me.data.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_command_and_completes_the_file(me, running, number):
    process = running(me.start("env", "--default-signal", "bareperf", "record", "split", 60000))
    wait_until(lambda: me.data.exists() and me.data.stat().st_size > 20000)
    process.send_signal(number)
    said = process.communicate(timeout=30)[1]
    assert process.returncode == 128 + number and f"signal {number}" in said
    written = int(re.search(r"wrote (\d+) samples", said)[1])
    assert sum(perf_samples_by_symbol(me.data).values()) == written


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=str)
def test_sigkill_leaves_a_recording(me, running, flags):
    target = running(me.start("split", 60000))
    process = running(me.start("bareperf", "record", *flags, "-e", "clock", "-P", target.pid))
    wait_until(lambda: me.data.exists() and me.data.stat().st_size > 6000)
    process.kill()
    process.wait()
    [event] = report(me.data, "--sort", "symbol")["events"]
    assert event["name"] == "clock" and "leaf_60" in [row["symbol"] for row in event["rows"]]
    if not flags:
        assert perf_samples_by_symbol(me.data)["leaf_60"] > 0


def test_a_crash_is_named_and_recorded(me):
    assert "signal 11 (Segmentation fault)" in me.record("known", "crash", 1, status=139)
    assert samples_by("symbol", me.data)["crash"] > 100


def test_thousands_of_children_are_all_there(ordinary):
    ordinary.record("-e", "page-faults", "-m", "2M", "known", "fork", 2000)
    assert len(samples_by("pid", ordinary.data)) == 2001
    assert set(samples_by("comm", ordinary.data)) == {"known"}


def test_every_sample_is_kept_or_counted_as_lost(me):
    said = me.record("-e", "page-faults", "-m", 4, "sh", "-c",
                     "kill -STOP $PPID; known touch 20000; kill -CONT $PPID")
    result = report(me.data)
    assert f"{result['lost']} records were lost" in said and result["lost"] > 15000
    assert 20000 < result["lost"] + result["events"][0]["samples"] < 20400


def test_a_size_limit_keeps_what_fits_and_lets_the_command_finish(me):
    said = me.run("prlimit", "--fsize=30000", "bareperf", "record", "-N", "sh", "-c",
                  "split 400; touch finished", status=1).stderr
    assert "File too large" in said and "keeps what came before" in said
    assert (me.folder / "finished").exists()
    assert sum(perf_samples_by_symbol(me.data).values()) > 400
    assert sum(samples_by("symbol", me.data).values()) > 400


def test_a_size_limit_that_leaves_no_sample_keeps_the_earlier_recording(me):
    me.data.write_bytes(EARLIER)
    said = me.run("prlimit", "--fsize=1024", "bareperf", "record", "-N", "-g", "split", 100,
                  status=1).stderr
    assert "File too large" in said and me.data.read_bytes() == EARLIER


def test_a_full_disk_keeps_what_fits(root):
    machine.need_mounts()
    script = ("mkdir disk && mount -t tmpfs -o size=64k none disk || exit 77\n"
              "bareperf record -o disk/perf.data split 600; status=$?\n"
              "cp disk/perf.data .; exit $status")
    done = root.run("unshare", "--mount", "sh", "-c", script, status=1)
    assert "No space left on device" in done.stderr
    assert sum(samples_by("symbol", root.data).values()) > 1000


def test_a_closed_pipe_is_reported(me, running):
    process = running(me.start("bareperf", "record", "-o", "-", "split", 400,
                               stdout=subprocess.PIPE))
    process.stdout.buffer.read(100)
    process.stdout.close()
    assert "Broken pipe" in process.stderr.read() and process.wait(30) == 1


def test_too_few_descriptors_are_named_and_a_soft_limit_is_no_obstacle(me):
    events = ",".join(["page-faults"] * 30)
    me.data.write_bytes(EARLIER)
    [line] = me.run("prlimit", "--nofile=24:24", "bareperf", "record", "-e", events, "true",
                    status=1).stderr.splitlines()
    assert "ulimit -n" in line and me.data.read_bytes() == EARLIER
    done = me.run("prlimit", "--nofile=24:", "bareperf", "record", "-e", events, "sh", "-c",
                  "ulimit -n")
    assert done.stdout == "24\n"


def test_little_locked_memory_gives_smaller_rings_and_then_a_clear_error(ordinary, running):
    ordinary.become(UNASSIGNED_UID)  # so that other tests keep their allowance
    limited = ["prlimit", "--memlock=0", "bareperf", "record"]
    said = ordinary.run(*limited, "-g", "-m", "64M", "split", 100).stderr
    assert "ulimit -l" in said and samples_by("symbol", ordinary.data)["leaf_60"] > 0

    # Rings count against the user first, so a recording that goes on can use up the allowance.
    for index in range(8):
        flag = ordinary.folder / f"started{index}"
        holder = running(ordinary.start(*limited, "-o", f"held{index}", "sh", "-c",
                                        f"touch {flag}; exec cat", stdin=subprocess.PIPE))
        wait_until(lambda: flag.exists() or holder.poll() is not None)
        if holder.returncode is not None:
            break
    assert holder.returncode == 1 and "too little locked memory" in holder.stderr.read()


def test_a_time_limit_ends_the_command_without_failing(me):
    me.record("--duration", 0.3, "sh", "-c", "echo $$ > pid; exec sleep 60")
    assert not os.path.exists(f"/proc/{int((me.folder / 'pid').read_text())}")


def test_messages_do_not_land_in_the_recording_when_the_standard_streams_are_closed(me):
    me.run("sh", "-c", "bareperf record split 20 >&- 2>&-")
    assert b"bareperf: " not in me.data.read_bytes() and samples_by("symbol", me.data)["leaf_60"]
