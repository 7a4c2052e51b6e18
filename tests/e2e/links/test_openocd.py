"""Debian's real OpenOCD, on a model of the debug port, with firmware under QEMU as the core."""

import collections
import re
import shutil
import signal

import pytest

from support import command, debug_port, firmware, openocd
from support.firmware import SPLIT

pytestmark = pytest.mark.skipif(not shutil.which("openocd"), reason="OpenOCD is not installed")

LIBRARY = firmware.image_of("cortex-m3")
BARE = firmware.image_of("cortex-m3", "bare")
ROOT = ("firmware", "board_reset", "board_start", "main", "split")
CALLERS = {"leaf_60": ("caller_60", "inner_60"), "leaf_30": ("caller_30",),
           "leaf_10": ("caller_10",)}
HARD_FAULT, UNUSED_RAM, SYSTEM_RESET = 3, 0x21000000, 0x05fa0004
BUSY = ["split=4000000000", "linger=1"]
SAMPLED = [*BUSY, "clock=2000", "jitter=50", "buffer_size=8192"]
SAMPLES_OF_A_ROUND, MOST_ROUNDS = 800, 8
ONE_RUN = ["split=20", "clock=100", "jitter=50", "linger=1"]


@pytest.fixture
def bench(start, tmp_path):
    def start_bench(*arguments, elf=LIBRARY, **options):
        options.setdefault("is_thrifty", elf == BARE)
        return openocd.Bench(start, tmp_path, elf, *arguments, **options)
    return start_bench


def results_of(machine):
    output = ""
    while "result lost" not in output:
        output += machine.stdout.readline()
        assert machine.poll() is None
    return firmware.results_in(output.encode())


def samples_in(path):
    return sum(event["samples"] for event in command.report(path)["events"])


def stop(recorder):
    recorder.process.send_signal(signal.SIGINT)
    return recorder.finish()


def only_warning(errors):
    (line,) = [line for line in errors.splitlines() if line.startswith("bareperf: warning: ")]
    return line


def address_of(symbol):
    listing = command.run(["nm", LIBRARY]).stdout
    return int(re.search(rf"^(\w+) . {symbol}$", listing, re.MULTILINE)[1], 16) & ~1


def check_split(record_round):
    """A round may miss by chance. More are then added, which leaves only a bias."""
    counts = collections.Counter()
    for _ in range(MOST_ROUNDS):
        counts.update(record_round())
        shares = firmware.shares({leaf: counts[leaf] for leaf in SPLIT})
        if shares == pytest.approx(SPLIT, abs=3):
            break
    assert shares == pytest.approx(SPLIT, abs=3)


@pytest.mark.once
def test_pcsr_gives_the_split_without_a_halt(bench, record):
    def record_round():
        board.core.pc_samples = 0
        recorder = record("--openocd", board.tcl, "--elf", BARE, "-F", 100000)
        recorder.wait_for(lambda: board.core.pc_samples >= SAMPLES_OF_A_ROUND)
        errors = stop(recorder)
        assert "of the 100000 asked for" in errors and "warning" not in errors
        counts = command.samples_by("symbol", recorder.path, "--elf", BARE)
        assert sum(counts.values()) == board.core.pc_samples
        return counts

    board = bench(elf=BARE)
    check_split(record_round)
    assert board.core.halts == 0 and len(board.log.read_text().splitlines()) < 100


@pytest.mark.once
def test_halts_give_the_split_with_the_right_callers(bench, record):
    def record_round():
        board.core.halts = 0
        recorder = record("--gdb", board.gdb, "--elf", BARE, "-g", "-F", 100000)
        recorder.wait_for(lambda: board.core.halts >= SAMPLES_OF_A_ROUND)
        stop(recorder)
        stacks = command.stacks(recorder.path, "--elf", BARE, "--no-inline")
        in_leaves = {stack: count for stack, count in stacks.items() if stack[-1] in SPLIT}
        assert set(in_leaves) == {(*ROOT, *callers, leaf) for leaf, callers in CALLERS.items()}
        return {stack[-1]: count for stack, count in in_leaves.items()}

    board = bench(elf=BARE)
    check_split(record_round)
    assert not board.core.is_halted


def test_halting_leaves_the_core_running_and_turns_a_second_debugger_away(bench, record, tmp_path):
    board = bench(elf=BARE)
    recorder = record("--gdb", board.gdb, "--elf", BARE, "-g")
    recorder.wait_for_bytes()
    assert "another debugger" in command.error_line("record", "--gdb", board.gdb, "--elf", BARE,
                                                    cwd=tmp_path)
    stop(recorder)
    assert board.ask("chip.cpu curstate") == "running"
    assert "wrote" in record("--gdb", board.gdb, "--elf", BARE, "--duration", 0.5).finish()
    assert board.ask("chip.cpu curstate") == "running"


def test_pcsr_refuses_another_image_and_knows_sleep(bench, record, tmp_path):
    elf = firmware.image_of("cortex-m3", "bare-kernel")
    board = bench("tasks", elf=elf)
    assert "is not the firmware" in command.error_line("record", "--openocd", board.tcl, "--pcsr",
                                                       "--elf", LIBRARY, cwd=tmp_path)
    listing = command.run(["arm-none-eabi-objdump", "-d", elf]).stdout
    board.core.fixed_pcsr = int(re.search(r"(\w+):\s+bf30\s+wfi", listing)[1], 16)
    recorder = record("--openocd", board.tcl, "--elf", elf)
    recorder.wait_for_bytes()
    stop(recorder)
    assert set(command.samples_by("comm", recorder.path)) == {"sleep (idle)"}


def test_a_slow_probe_gives_samples_that_stand_for_their_real_time(bench, record):
    board = bench(elf=BARE)
    board.core.delay_s = 0.005
    recorder = record("--openocd", board.tcl, "-F", 1000)
    recorder.wait_for(lambda: board.core.pc_samples >= 10)
    rate = int(re.search(r"gave (\d+) samples a second, of the 1000", stop(recorder))[1])
    (row,) = command.report(recorder.path, "--sort", "cpu")["events"][0]["rows"]
    assert rate <= 200 and 1e6 * row["samples"] / row["period"] == pytest.approx(rate, abs=1)


def test_a_core_that_gives_no_address_is_asleep_or_loses_the_sample(bench, record):
    board = bench(elf=BARE)
    board.core.fixed_pcsr, board.core.is_asleep = debug_port.NO_ADDRESS, True
    recorder = record("--openocd", board.tcl)
    recorder.wait_for(lambda: board.core.pc_samples >= 20)
    board.core.is_asleep, asleep = False, board.core.pc_samples
    recorder.wait_for(lambda: board.core.pc_samples >= asleep + 20)
    assert "gave no address" in only_warning(stop(recorder))
    (task, samples), = command.samples_by("comm", recorder.path).items()
    assert "sleep" in task and samples == pytest.approx(asleep, abs=2)
    assert samples + command.report(recorder.path)["lost"] == board.core.pc_samples


def test_what_cannot_be_sampled_while_it_runs_is_offered_halting(bench, tmp_path):
    board = bench(elf=BARE)
    board.core.fixed_pcsr = 0
    line = command.error_line("record", "--openocd", board.tcl, cwd=tmp_path)
    assert "no DWT_PCSR" in line and "--gdb" in line
    assert "--gdb" in command.error_line("record", "--openocd", board.tcl, "-g", status=2,
                                         cwd=tmp_path)
    assert "Tcl port" in command.error_line("record", "--openocd", board.telnet, cwd=tmp_path)
    assert board.core.halts == 0
    assert "GDB port" in command.error_line("record", "--openocd", board.gdb, cwd=tmp_path)
    assert board.core.halts > 0 and not board.core.is_halted

    other = bench(elf=BARE, kind="mem_ap")
    line = command.error_line("record", "--openocd", other.tcl, cwd=tmp_path)
    assert "only a Cortex-M" in line and "--gdb" in line


@pytest.mark.parametrize("flag, mode", [("--openocd", 0), ("--openocd", 2), ("--gdb", 0)],
                         ids=["running", "running and overwritten", "halted"])
def test_the_buffer_gives_every_sample_or_counts_it(bench, record, flag, mode):
    board = bench(*ONE_RUN, "buffer_size=4096", f"buffer_mode={mode}", shift=0, is_thrifty=True)
    recorder = record(flag, board.gdb if flag == "--gdb" else board.tcl, "--elf", LIBRARY,
                      "--until-stop")
    # The firmware has been held back so far, so that it is read while it measures.
    recorder.wait_for(lambda: board.log.read_text().count("accepting") > 1)
    board.core.is_thrifty = False
    errors = recorder.finish()
    assert "stale" not in errors and "reboot" not in errors
    report = command.report(recorder.path, "--elf", LIBRARY)
    samples = report["events"][0]["samples"]
    assert samples > 50
    assert (samples + report["lost"] + report.get("overwritten", 0)
            == results_of(board.machine)["produced"])
    stacks = command.stacks(recorder.path, "--elf", LIBRARY, "--no-inline")
    assert {stack[-3:-1] for stack in stacks if stack[-1] == "leaf_60"} == {
        ("split_round", "call_60")}
    assert (board.core.halts > 0) == (flag == "--gdb")
    openocd.wait_for(lambda: not board.core.is_halted)


@pytest.mark.parametrize("link", ["buffer", "halts", "pcsr"])
def test_a_fault_ends_the_recording(bench, record, link):
    board = bench(*SAMPLED)
    flags = {"buffer": ["--openocd", board.tcl], "halts": ["--gdb", board.gdb],
             "pcsr": ["--openocd", board.tcl, "--pcsr"]}
    recorder = record(*flags[link], "--elf", LIBRARY)
    recorder.wait_for_bytes()
    # The board's handler would end QEMU, so the fault gets one that spins, as most firmware has.
    spin, undefined = 0xe7fe, 0xde00
    vectors = int(board.ask(f"read_memory {debug_port.VTOR} 32 1"), 16)
    board.ask(f"write_memory {UNUSED_RAM} 16 {spin}; "
              f"write_memory {vectors + 4 * HARD_FAULT} 32 {UNUSED_RAM + 1}; "
              f"write_memory {address_of('leaf_60')} 16 {undefined}")
    errors = recorder.finish()
    assert "stays in its HardFault handler; what came before is kept" in errors
    assert samples_in(recorder.path) > 0


def test_timers_that_run_on_in_a_halt_are_not_blamed_on_masked_interrupts(bench, record):
    board = bench(*SAMPLED)
    board.core.halt_ms = 20
    recorder = record("--gdb", board.gdb, "--elf", LIBRARY)
    recorder.wait_for(lambda: board.core.halts >= 20 and recorder.path.exists())
    stop(recorder)
    errors = command.bareperf("report", "-i", recorder.path, "--elf", LIBRARY).stderr
    assert "times include the halts" in errors and "masked" not in errors


def test_a_cached_buffer_is_read_through_the_cache(bench, record):
    board = bench(*SAMPLED)
    board.core.has_cache = True
    setting = board.ask("chip.dap apcsw")
    recorder = record("--openocd", board.tcl, "--elf", LIBRARY)
    recorder.wait_for_bytes(10000)
    errors = stop(recorder)
    assert "data cache" not in errors and "reboot" not in errors
    assert board.ask("chip.dap apcsw") == setting

    recorder = record("--gdb", board.gdb, "--elf", LIBRARY)
    assert "data cache is on" in recorder.process.stderr.readline()


def test_the_buffer_of_firmware_that_was_not_flashed_is_not_found(bench, record):
    board = bench(elf=BARE)
    recorder = record("--openocd", board.tcl, "--elf", LIBRARY, "--duration", 0.1)
    assert "is --elf the file that was flashed" in recorder.finish(status=1)


def test_a_short_recording_waits_for_the_description(bench, record):
    board = bench(*BUSY, "clock=2000", "buffer_size=2048")
    for _ in range(2):
        recorder = record("--openocd", board.tcl, "--elf", LIBRARY, "--duration", 0.01)
        recorder.finish()
        assert [event["name"] for event in command.report(recorder.path)["events"]] == ["clock"]
        stacks = command.stacks(recorder.path, "--elf", LIBRARY, "--no-inline")
        assert {stack[:2] for stack in stacks if stack[-1] == "leaf_60"} == {
            ("main", "board_reset")}


@pytest.mark.parametrize("mode", [0, 2], ids=["emptied", "overwritten"])
def test_a_reboot_is_recorded_through(bench, record, mode):
    board = bench(*SAMPLED, f"buffer_mode={mode}")
    recorder = record("--openocd", board.tcl, "--elf", LIBRARY)
    recorder.wait_for_bytes(4000)
    board.ask(f"write_memory {debug_port.AIRCR} 32 {SYSTEM_RESET}")
    while "rebooted" not in (line := recorder.process.stderr.readline()):
        assert line and "stale" not in line
    recorder.wait_for_bytes(recorder.path.stat().st_size + 3000)
    assert "stale" not in stop(recorder)
    assert "its 2 boots" in command.bareperf("report", "-i", recorder.path, "--stdio").stderr


def end_server(board):
    board.server.kill()


def hold_in_reset(board):
    board.core.is_in_reset = True


def halt(board):
    board.ask("halt")


def keep_busy(board):
    board.other_client = board.connect(board.tcl)
    board.other_client.sendall(b"sleep 100000\x1a")
    board.machine.send_signal(signal.SIGSTOP)  # or it would take a CPU all the while


@pytest.mark.parametrize("flags", [[], ["--pcsr"]], ids=["buffer", "pcsr"])
@pytest.mark.parametrize("mishap, cause", [
    (end_server, "OpenOCD has gone"), (hold_in_reset, "held in reset"), (halt, "is halted"),
    pytest.param(keep_busy, "may be busy", marks=pytest.mark.once)])
def test_a_mishap_gets_one_line_and_what_came_is_kept(bench, record, mishap, cause, flags):
    board = bench(*SAMPLED)
    recorder = record("--openocd", board.tcl, "--elf", LIBRARY, *flags)
    recorder.wait_for_bytes()
    mishap(board)
    (line,) = [line for line in recorder.finish().splitlines() if "is kept" in line]
    assert cause in line and samples_in(recorder.path) > 0


@pytest.mark.parametrize("mishap, cause", [
    (end_server, "closed the connection"),
    (hold_in_reset, "held in reset")])
def test_a_mishap_ends_halting_likewise(bench, record, mishap, cause):
    board = bench(elf=BARE)
    recorder = record("--gdb", board.gdb, "--elf", BARE)
    recorder.wait_for_bytes()
    mishap(board)
    (line,) = [line for line in recorder.finish().splitlines() if "is kept" in line]
    assert cause in line and samples_in(recorder.path) > 0


def test_a_core_that_is_in_reset_from_the_start_gets_one_line(bench, tmp_path):
    board = bench(elf=BARE)
    hold_in_reset(board)
    openocd.wait_for(lambda: board.ask("chip.cpu curstate") == "reset")
    for flags in (["--openocd", board.tcl], ["--openocd", board.tcl, "--elf", LIBRARY],
                  ["--gdb", board.gdb, "--elf", BARE]):
        assert "held in reset" in command.error_line("record", *flags, "--duration", 0.1,
                                                     cwd=tmp_path)
