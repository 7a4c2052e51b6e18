"""The on-target `perf` command: as LiteOS-A's program, built for this machine, and on a board."""

import base64
import os
import re
import signal
import subprocess

import pytest

from support import command, ports, qemu

PERF = command.BUILD_DIR / "tests/ports/host/ports_perf"
BUFFER_SIZE = 4096
EARLIER = b"an earlier recording"


def perf(*words, **options):
    return command.run([PERF, *words], **options).stdout


def error_of(*words, status, **options):
    """Run a command that must fail, and return its one error, which must be its last line."""
    lines = perf(*words, status=status, **options).splitlines()
    assert [line for line in lines if "error" in line] == lines[-1:] and "perf: done" not in lines
    return lines[-1]


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "perf.data").write_bytes(EARLIER)
    yield tmp_path / "perf.data"
    assert os.listdir(tmp_path) == ["perf.data"]


@pytest.mark.parametrize("line, cause", [
    ("stat -x 1 true", "unknown flag '-x'"),
    ("stat - true", "unknown flag '-'"),
    ("stat -ee cycles true", "unknown flag '-ee'"),
    *((f"record -{flag}", f"'-{flag}' needs a value") for flag in "epotsPdjDT"),
])
def test_unknown_flag_or_missing_value_is_an_error(line, cause):
    assert cause in error_of(*line.split(), status=2)


@pytest.mark.parametrize("line, cause", [
    ("stat -o file true", "belongs to record"),
    ("stat -e nonsense true", "unknown event 'nonsense'"),
    ("stat -e mem-alloc, true", "unknown event ''"),
    ("stat -e mem true", "unknown event 'mem'"),
    ("stat -e user8 true", "unknown event 'user8'"),
    ("stat -e cycles true", "cannot count 'cycles'"),
    ("stat -e " + ",".join(f"user{n}" for n in range(8)) + " true", "no room for 'user7'"),
    ("stat -t " + ",".join(map(str, range(33))) + " true", "no room for the id '32'"),
    *((f"stat -p {bad} true", f"period '{bad}'") for bad in "0 -1 1x 0x 08 4294967296".split()),
    ("stat -p 1,2 -e mem-alloc true", "one for each event"),
    ("stat -P me true", "id 'me'"),
    ("record -s 0x100 true", "mask"),
    ("stat -d 2 true", "0 or 1"),
    ("record -j 51 true", "percentage"),
    ("stat", "no workload"),
    *((f"stat sleep {bad}", "number of seconds")
      for bad in ["", "0", "1 2", "1s", ".", "0.1234567"]),
    ("start 1 2", "unexpected '2'"),
    ("start one", "id 'one'"),
    ("read", "number of bytes"),
    ("read 0", "number of bytes"),
    ("list all", "unexpected 'all'"),
    ("recrod", "unknown command 'recrod'"),
])
def test_wrong_usage_names_the_cause(line, cause):
    assert cause in error_of(*line.split(), status=2)


@pytest.mark.parametrize("line, cause", [
    ("start", "nothing is configured"),
    ("stop", "no measurement is running"),
    ("read 10", "empty"),
    ("stat -e mem-alloc,mem-alloc true", "repeats"),
])
def test_failure_has_status_1_and_names_the_cause(line, cause):
    assert cause in error_of(*line.split(), status=1)


def test_users_text_in_an_error_is_short_and_cannot_drive_the_terminal():
    assert "'?[2J" + "x" * 44 + "...'" in error_of("\x1b[2J" + "x" * 500, status=2)


def test_printed_names_with_spaces_are_accepted():
    output = perf("stat", "-e", "task switch,irq response,mem alloc,mux pend", "sleep", "0.001")
    counts = ports.counts(output)
    assert list(counts) == ["task-switch", "irq-in", "mem-alloc", "mux-pend"]
    assert counts["mem-alloc"] > 0


@pytest.mark.parametrize("flags, passes", [
    ("-t 5,0x1", True), ("-t 5", False), ("-P 02", True), ("-P 1", False)])
def test_filters_reach_the_kernel(flags, passes):
    assert (ports.counts(perf("stat", *flags.split(), "sleep", "0.2"))["mem-alloc"] > 0) == passes


def test_program_gets_every_argument_and_the_environment():
    output = perf("stat", "--", "sh", "-c", 'echo "$# $MARK"', "sh", *map(str, range(40)),
                  env={**os.environ, "MARK": "marked"})
    assert "\n40 marked\n" in output


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -9 $$", 137)])
def test_status_is_the_programs(script, status):
    assert perf("stat", "sh", "-c", script, status=status).endswith(f"done, status {status}\n")


def test_record_drains_while_the_program_runs(earlier):
    until_large = f'until [ "$(wc -c < {earlier}.part)" -gt {2 * BUFFER_SIZE} ]; do sleep 0.1; done'
    output = perf("record", "-e", "mem-alloc", "-o", earlier, "sh", "-c", until_large)
    samples, lost, size = ports.summary(output)
    assert lost == 0 and size == earlier.stat().st_size > 2 * BUFFER_SIZE
    assert command.samples_by("comm", earlier) == {"allocator": samples}


def test_record_to_the_console_states_its_size():
    output = perf("record", "-e", "mem-alloc", "-o", "-", "sleep", "0.2")
    data = b"".join(map(base64.b64decode, re.findall(r"#BP:(\S+)", output)))
    assert ports.summary(output)[2] == len(data) and data.startswith(b"\xf5BP")


@pytest.mark.parametrize("words, status, cause", [
    (["-e", "mux-pend", "sleep", "0.01"], 1, "no samples"),
    (["no-such-program"], 127, "cannot run 'no-such-program': no such program"),
    (["/no/such/program"], 127, "No such file"),
    (["/etc/passwd"], 127, "Permission denied"),
    (["-e", "mem-alloc", "/etc"], 127, "cannot run '/etc'"),
    (["-p", "0", "true"], 2, "period"),
])
def test_failed_record_keeps_the_earlier_file(earlier, words, status, cause):
    assert cause in error_of("record", "-o", earlier, *words, status=status)
    assert earlier.read_bytes() == EARLIER


@pytest.mark.parametrize("path, cause", [
    ("/dev/full", "No space left"), ("/no/such/folder/perf.data", "No such file"),
    ("/", "Is a directory"), ("", "No such file")])
def test_failed_save_is_a_failure(path, cause):
    assert cause in error_of("record", "-e", "mem-alloc", "-o", path, "sleep", "0.2", status=1)


def test_a_limit_on_file_size_is_a_failure_that_leaves_no_part(earlier):
    limited = ["prlimit", "--fsize=100", PERF, "record", "-e", "mem-alloc", "-o", earlier]
    assert "File too large" in command.run([*limited, "sleep", "0.2"], status=1).stdout
    assert earlier.read_bytes() == EARLIER


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_measurement_and_saves_it(earlier, ending):
    with subprocess.Popen([PERF, "record", "-e", "mem-alloc", "-o", earlier, "sleep", "100"],
                          stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "perf: started\n"
        while earlier.with_suffix(".data.part").stat().st_size == 0:
            assert process.poll() is None
            os.sched_yield()
        process.send_signal(ending)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 0 and ports.summary(output)[2] == earlier.stat().st_size


@pytest.mark.once
def test_start_stop_and_read_keep_their_state_between_commands(tmp_path):
    output = ports.console("freertos", "perf start -e mem-alloc 7", "perf start", "events",
                           "perf read 6", "perf read 100000", "perf read 1")
    assert re.findall(r"\[status (\d)\]", output) == list("01001")
    assert "\n f5 42 50 01\n " in output and re.search(r"\n( \w\w){2}\n\[status", output)
    (tmp_path / "console.log").write_text(output)
    assert command.samples_by("comm", tmp_path / "console.log") == {"console": 25}


@pytest.mark.once
def test_record_leaves_out_an_earlier_measurement_and_says_so(tmp_path):
    output = ports.console("freertos", "perf start -e mem-alloc", "events", "perf record sleep 0.1")
    (tmp_path / "console.log").write_text(output)
    events = command.report(tmp_path / "console.log")["events"]
    assert [(event["name"], event["samples"]) for event in events] == [
        ("clock", ports.summary(output)[0])]
    assert "note: dropped the unread data" in output


@pytest.mark.once
def test_board_without_processes_or_files_says_so():
    output = ports.console("freertos", "perf stat /bin/ls", "perf record -o x sleep 1")
    assert "use sleep SECONDS\n[status 2]" in output and "no files here" in output


@pytest.mark.once
def test_ctrl_c_on_the_uart_ends_a_measurement():
    line = qemu.command("cortex-m3", ports.console_image("freertos"), shift=ports.SHIFT)
    output = command.run(line, input="perf stat sleep 1000\r\x03exit\r").stdout
    assert float(re.search(r"elapsed (\S+) s\nperf: done\n", output)[1]) < 1000


@pytest.mark.once
def test_divided_cycles_are_printed_as_cycles():
    image = ports.IMAGES / "cortex-a7-clang/liteos_a/stream.elf"
    plain, divided = (
        qemu.capture("cortex-a7-clang", image, *f"stat -e cycles -d {flag} kernel".split(),
                     shift=ports.SHIFT).decode() for flag in (0, 1))
    assert ports.counts(divided)["cycles"] == pytest.approx(ports.counts(plain)["cycles"], rel=0.01)
    assert " in steps of 64\n" in divided and "steps" not in plain
