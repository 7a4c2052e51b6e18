"""Sampling firmware without the library, through QEMU's GDB server."""

import json
import os
import re
import shutil
import signal
import socket
import struct

import pytest

from support import command, firmware, qemu
from support.firmware import SPLIT, image_of, on

CALLERS = {"leaf_60": ("split", "caller_60", "inner_60"), "leaf_30": ("split", "caller_30"),
           "leaf_10": ("split", "caller_10")}
MAIN = ("board_reset", "board_start", "main")
SETS = ["cortex-m4f", "cortex-a7", "cortex-a53", "rv32"]
EXIT_STATUS = 7
WITHOUT_BUILD_ID = ["-R", ".note.gnu.build-id"]


class Machine:
    """A QEMU with its GDB server on a port, and a monitor that says whether it runs."""

    def __init__(self, start, port, words):
        self.address = port.address
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = start(
                [*words, *qemu.socket_flags(port.listener, "off"), "-gdb", "chardev:port",
                 "-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"],
                pass_fds=[port.listener.fileno(), theirs.fileno()])
        with ours:
            self.monitor = ours.makefile("rw")
        self.ask("qmp_capabilities")

    def ask(self, question):
        print(json.dumps({"execute": question}), file=self.monitor, flush=True)
        return next(line["return"] for line in map(json.loads, self.monitor) if "return" in line)

    def is_running(self):
        return self.ask("query-status")["running"]


def machine_words(board, work, image="bare", **settings):
    words = qemu.command(board, image_of(board, image), work, serial="null", **settings)
    return [*words, "-icount", "sleep=on"]


@pytest.fixture
def boot(start, port):
    return lambda *words, flags=(), **settings: Machine(
        start, port, [*machine_words(*words, **settings), *flags])


def wait_for_samples(recorder, count):
    """Wait until one core has had that many, by the header of the newest chunk."""
    def has_enough():
        data = recorder.path.read_bytes() if recorder.path.exists() else b""
        at = data.rfind(b"\xf5BP\x01", 0, -16)
        return at >= 0 and struct.unpack_from("<I", data, at + 12)[0] >= count
    recorder.wait_for(has_enough)


def sample(record, machine, elf, count, *flags, ending=signal.SIGINT):
    """Record, note whether the machine was left running, and stop it, to spare the CPU."""
    recorder = record("--gdb", machine.address, "--elf", elf, "-F", 5000, *flags)
    wait_for_samples(recorder, count)
    recorder.process.send_signal(ending)
    errors = recorder.finish()
    assert "warning" not in errors
    results = {"errors": errors, "is_running": machine.is_running()}
    machine.ask("stop")
    return firmware.Run(elf, recorder.path, results)


def leaves_with_callers(result, roots, *flags):
    """Return the samples of each leaf of the split, having checked the stack of every one."""
    counts = dict.fromkeys(SPLIT, 0)
    for stack, count in result.stacks(*flags).items():
        if stack[-1] in SPLIT:
            assert stack == ("firmware", *roots, *CALLERS[stack[-1]], stack[-1])
            counts[stack[-1]] += count
    return counts


@on(SETS)
def test_the_split_is_right_and_so_are_its_callers(boot, record, board):
    machine = boot(board, "split")
    result = sample(record, machine, image_of(board, "bare"), 5000, "-g")
    assert firmware.shares(leaves_with_callers(result, MAIN)) == pytest.approx(SPLIT, abs=3)
    assert result.warnings() == "" and result.results["is_running"]


@on(["cortex-m0plus", "cortex-m33", "cortex-a7-thumb", "rv64"])
def test_other_kinds_of_code_are_unwound_too(boot, record, board):
    machine = boot(board, "split")
    result = sample(record, machine, image_of(board, "bare"), 200, "-g")
    assert sum(leaves_with_callers(result, MAIN).values()) > 100


@on(["cortex-a7", "cortex-a53"])
def test_each_core_has_its_own_stacks(boot, record, port, board):
    boot(board, "split", cores=2)
    recorder = record("--gdb", port.address, "--elf", image_of(board, "bare"), "-g")
    result = firmware.Run(image_of(board, "bare"), recorder.path, {})
    wait_for_samples(recorder, 200)
    recorder.wait_for(lambda: "leaf_60" in result.samples_by("symbol", "--cpu", 1))
    recorder.process.terminate()
    recorder.finish()
    by_cpu = result.samples_by("cpu")
    assert by_cpu[0] == by_cpu[1]
    assert leaves_with_callers(result, MAIN, "--cpu", 0)["leaf_60"]
    assert leaves_with_callers(result, ["board_reset"], "--cpu", 1)["leaf_60"]


@on(SETS)
def test_tasks_interrupts_idling_and_sleep_are_told_apart(boot, record, board):
    machine = boot(board, "tasks", "bare-kernel")
    result = sample(record, machine, image_of(board, "bare-kernel"), 1000, "-g")
    owners = {}
    for stack in result.stacks():
        owners.setdefault(stack[-1], set()).add(stack[0])
    assert [owners[leaf] for leaf in ("leaf_60", "leaf_30", "idle_task", "[sleep]")] == [
        {"control"}, {"logger"}, {"background (idle)"}, {"sleep (idle)"}]
    assert owners["handler_work"] == {"irq/on_tick"}


@on(["cortex-m4f", "rv32"])
def test_without_stacks_a_handler_is_still_no_task(boot, record, board):
    machine = boot(board, "tasks", "bare-kernel")
    result = sample(record, machine, image_of(board, "bare-kernel"), 800)
    stacks = result.stacks()
    assert max(map(len, stacks)) == 2 and ("control", "leaf_60") in stacks
    assert all(task.startswith("irq/") for task, leaf in stacks if leaf == "handler_work")
    assert "handler_work" in result.samples_by("symbol")


def test_the_halts_are_accounted_for_and_their_spacing_varies(boot, record):
    machine = boot("cortex-m4f", "split")
    result = sample(record, machine, image_of("cortex-m4f", "bare"), 40, "-F", 10)
    told = re.search(r"halted the emulator (\S+) times a second, for (\S+)% of the time; "
                     r"the longest halt took (\S+) ms", result.results["errors"])
    report = result.report()
    cost, event = report["profiler"], report["events"][0]
    assert [cost["halts_per_s"], cost["cpu_percent"], cost["longest_interrupt_ns"] / 1e6] == (
        pytest.approx([float(figure) for figure in told.groups()], abs=0.1))
    # The samples weigh as much as the firmware ran, up to the last of them.
    times = [float(time) for time in re.findall(r" (\d+\.\d+): ", result.bareperf("script").stdout)]
    halted_s = event["samples"] / cost["halts_per_s"] * cost["cpu_percent"] / 100
    assert event["period"] / 1e6 == pytest.approx(
        times[-1] - halted_s, abs=cost["longest_interrupt_ns"] / 1e9 + 0.001)
    assert min(later - time for time, later in zip(times, times[1:])) < 0.1
    assert "times are the emulator's" in result.bareperf("report", "--stdio").stdout


def test_a_diff_does_not_ask_for_periods_that_no_flag_can_match(boot, record, tmp_path):
    machine, elf = boot("cortex-m4f", "split"), image_of("cortex-m4f", "bare")
    before = sample(record, machine, elf, 20).capture.rename(tmp_path / "before.data")
    after = sample(record, machine, elf, 20, "-F", 200).capture
    assert "made differently" not in command.bareperf("diff", before, after, "--elf", elf).stderr


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGPROF"])
def test_the_target_runs_on_after_any_signal(boot, record, port, ending, tmp_path):
    machine = boot("cortex-m4f", "split")
    # At this rate the target is nearly always halted when the signal comes.
    recorder = record("--gdb", port.address, "--elf", image_of("cortex-m4f", "bare"), "-F", "max",
                      cwd=tmp_path)
    wait_for_samples(recorder, 1)
    recorder.process.send_signal(signal.Signals[ending])
    recorder.process.communicate(timeout=60)
    assert machine.is_running()
    assert command.report(recorder.path)["events"][0]["samples"]


def test_the_target_runs_on_when_the_recording_cannot_be_written(boot, port):
    machine = boot("cortex-m4f", "split")
    done = command.bareperf("record", "--gdb", port.address, "--elf",
                            image_of("cortex-m4f", "bare"), "-o", "/dev/full", status=1)
    assert "No space left" in done.stderr and machine.is_running()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGQUIT])
def test_a_target_that_was_halted_is_left_halted(boot, record, ending):
    machine = boot("cortex-m4f", "split", flags=["-S"])
    result = sample(record, machine, image_of("cortex-m4f", "bare"), 200, ending=ending)
    assert "is left halted" in result.results["errors"]
    assert "leaf_60" in result.samples_by("symbol") and not result.results["is_running"]


def patched_copy(elf, folder, section, offset, *flags):
    """Return a copy in which one byte differs."""
    copy = folder / "other.elf"
    command.run(["arm-none-eabi-objcopy", *flags, elf, copy])
    start = re.search(rf" {section} +\w+ +\w+ +\w+ +(\w+)",
                      command.run(["arm-none-eabi-objdump", "-h", copy]).stdout)[1]
    data = bytearray(copy.read_bytes())
    data[int(start, 16) + offset] ^= 1
    copy.write_bytes(data)
    return copy


@pytest.mark.parametrize("section, offset, flags, status, message", [
    (".note.gnu.build-id", 20, [], 1, "their build ids differ"),
    (".rodata", 0, WITHOUT_BUILD_ID, 0, "among the constants"),
    (".text", 28, WITHOUT_BUILD_ID, 0, None)], ids=["build id", "constant", "vector checksum"])
def test_differences_outside_functions(boot, record, port, tmp_path, section, offset, flags,
                                       status, message):
    boot("cortex-m4f", "split")
    other = patched_copy(image_of("cortex-m4f", "bare"), tmp_path, section, offset, *flags)
    errors = record("--gdb", port.address, "--elf", other, "--duration", 0.01).finish(status)
    assert message in errors if message else "differ" not in errors.replace(str(tmp_path), "")


def test_another_build_is_refused_and_the_advice_works(boot, record, port, tmp_path):
    machine = boot("cortex-m4f", "split")
    elf = image_of("cortex-m4f", "bare")
    address = re.search(r"^(\w+) t leaf_30$", command.run(["nm", elf]).stdout, re.MULTILINE)[1]
    other = patched_copy(elf, tmp_path, ".text", int(address, 16) & ~1, *WITHOUT_BUILD_ID)
    line = command.error_line("record", "--gdb", port.address, "--elf", other, cwd=tmp_path)
    assert re.search(r"is not the firmware that the target holds.* in leaf_30.*--ignore-build-id",
                     line)
    assert machine.is_running() and not (tmp_path / "perf.data").exists()
    result = sample(record, machine, other, 200, "--ignore-build-id")
    assert "leaf_60" in result.samples_by("symbol")


def test_a_recording_knows_its_firmware_without_a_build_id(boot, record, tmp_path):
    machine = boot("cortex-m4f", "split")
    elf, stripped = tmp_path / "right.elf", tmp_path / "stripped.elf"
    command.run(["arm-none-eabi-objcopy", *WITHOUT_BUILD_ID, image_of("cortex-m4f", "bare"), elf])
    command.run(["arm-none-eabi-strip", "-o", stripped, elf])
    other = patched_copy(elf, tmp_path, ".text", 200)
    recorder = record("--gdb", machine.address, "--elf", stripped)
    wait_for_samples(recorder, 100)
    recorder.process.terminate()
    assert "stripped.elf is stripped, so tasks are not told apart" in recorder.finish()
    machine.ask("stop")

    assert "leaf_60" in command.samples_by("symbol", recorder.path, "--elf", elf)
    assert "is from another build" in command.error_line("report", "-i", recorder.path,
                                                         "--elf", other)
    assert command.samples_by("symbol", recorder.path, "--elf", other, "--ignore-build-id")
    # Of two files, the recording takes its own.
    command.run(["arm-none-eabi-objcopy", "--redefine-sym", "leaf_60=rebuilt", other])
    assert "leaf_60" in command.samples_by("symbol", recorder.path, "--elf", other, "--elf", elf)


def test_firmware_for_another_processor_is_refused(boot, port, tmp_path):
    machine = boot("cortex-m4f", "split")
    assert "but the server's core is" in command.error_line(
        "record", "--gdb", port.address, "--elf", image_of("rv32", "bare"), cwd=tmp_path)
    assert machine.is_running()


def test_a_kernel_without_debug_information_is_pointed_out(boot, record, port, tmp_path):
    boot("cortex-m4f", "tasks", "bare-kernel")
    elf = shutil.copy(image_of("cortex-m4f", "bare-kernel"), tmp_path)
    command.run(["arm-none-eabi-strip", "--strip-debug", elf])
    recorder = record("--gdb", port.address, "--elf", elf, "--duration", 0.1)
    assert "FreeRTOS's variables, so tasks are not told apart" in recorder.finish()


def test_what_was_recorded_stays_when_the_server_goes(boot, record, port):
    machine = boot("cortex-m4f", "split")
    recorder = record("--gdb", port.address, "--elf", image_of("cortex-m4f", "bare"))
    wait_for_samples(recorder, 50)
    machine.process.kill()
    assert "closed the connection; what came before is kept" in recorder.finish()
    assert command.report(recorder.path)["events"][0]["samples"] >= 50


def test_top_shows_the_tasks(boot, port, start):
    machine = boot("cortex-m4f", "tasks", "bare-kernel")
    top = start([command.BAREPERF, "top", "--stdio", "--delay", 0.1, "--gdb", port.address,
                 "--elf", image_of("cortex-m4f", "bare-kernel")])
    assert any(re.search(r"control +leaf_60", line) for line in top.stdout)
    top.send_signal(signal.SIGINT)
    top.communicate(timeout=60)
    assert top.returncode == 0 and machine.is_running()


@pytest.mark.parametrize("flags", [[], ["-S"]], ids=["running", "halted"])
def test_a_closed_pipe_leaves_the_target_as_it_was(boot, port, flags):
    machine = boot("cortex-m4f", "split", flags=flags)
    command.read_one_line("top", "--stdio", "--delay", 0.02, "--gdb", port.address, "--elf",
                          image_of("cortex-m4f", "bare"))
    assert machine.is_running() == (not flags)


@on(["cortex-m4f", "rv32"])
def test_an_emulator_is_followed_to_its_end(record, board):
    elf = image_of(board, "bare")
    recorder = record("-g", "--elf", elf, "--qemu", "--", *machine_words(board, "exit"))
    assert "warning: QEMU" not in recorder.finish(status=EXIT_STATUS)
    stacks = firmware.Run(elf, recorder.path, {}).stacks()
    assert max(stacks, key=stacks.get) == ("firmware", *MAIN, "caller_60", "inner_60", "leaf_60")


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_emulator_needs_no_port_or_elf_and_ends_with_us(record, ending):
    recorder = record("--qemu", "--", "qemu-system-arm", "-M", "mps2-an386", "-display", "none",
                      "-semihosting", "-kernel", image_of("cortex-m4f", "bare"))
    wait_for_samples(recorder, 50)
    os.kill(recorder.process.pid, signal.Signals[ending])
    # This waits for the emulator too, which holds the same pipes.
    recorder.finish(status=0 if ending == "SIGINT" else -signal.SIGKILL)
    assert "leaf_60" in command.samples_by("symbol", recorder.path, "--elf",
                                           image_of("cortex-m4f", "bare"))


@pytest.mark.parametrize("words, status, message", [
    ("--qemu", 2, "needs the emulator's command"),
    ("--qemu -- qemu-system-arm -M mps2-an386", 2, "needs --elf"),
    ("--qemu -- qemu-system-arm -s -kernel ELF", 2, "leave out QEMU's -s"),
    ("--qemu -e cycles -- qemu-system-arm -kernel ELF", 2, "the only event is clock"),
    ("--qemu -- ./no-such-qemu -kernel ELF", 1, "cannot run ./no-such-qemu"),
    ("--qemu -- qemu-system-arm -M none-such -kernel ELF", 1, "ended with status 1 before"),
    ("--halt --elf ELF", 2, "exactly one link")])
def test_mistakes_are_named(words, status, message, tmp_path):
    words = [image_of("cortex-m4f", "bare") if word == "ELF" else word for word in words.split()]
    done = command.bareperf("record", *words, status=status, cwd=tmp_path)
    assert message in done.stderr.splitlines()[-1] and not list(tmp_path.iterdir())


@pytest.mark.parametrize("link", ["--gdb", "--openocd"])
def test_a_missing_elf_file_is_named_before_the_flags_that_depend_on_it(port, tmp_path, link):
    line = command.error_line("record", link, port.address, "--elf", "none.elf", "--until-stop",
                              cwd=tmp_path)
    assert "none.elf" in line and "No such file" in line
