"""The ports to FreeRTOS and LiteOS-M, and the template, each under its kernel's stand-in."""

import json
import re

import pytest

from support import command, ports

pytestmark = pytest.mark.once
each_kernel = pytest.mark.parametrize("kernel", ["freertos", "liteos_m", "template"])
each_freertos = pytest.mark.parametrize("version", ["", "v10"])


def saved(tmp_path, output):
    (tmp_path / "console.log").write_text(output)
    return tmp_path / "console.log"


def check_split(tmp_path, kernel, *set_up):
    log = saved(tmp_path, ports.console(kernel, *set_up, "split", "perf record -p 400 sleep 4"))
    stacks = command.stacks(log, "--elf", ports.console_image(kernel), "--no-inline")
    for task in "filter", "control":
        leaves = {stack: count for stack, count in stacks.items()
                  if stack[0] == task and stack[-1] in ("sixty", "thirty", "ten")}
        assert {stack[-3:-1] for stack in leaves} == {(f"{task}_task", f"{task}_round")}
        ports.assert_split({stack[-1]: count for stack, count in leaves.items()})


@each_kernel
def test_two_tasks_report_their_split_with_names_and_callers(kernel, tmp_path):
    check_split(tmp_path, kernel)


@pytest.mark.parametrize("kernel", ["freertos", "freertos_table"])
def test_freertos_samples_tasks_that_have_no_privilege(kernel, tmp_path):
    check_split(tmp_path, kernel, "mpu")


def test_a_task_without_privilege_cannot_disturb_a_measurement(tmp_path):
    log = saved(tmp_path, ports.console("freertos", "mpu", "trespasser",
                                        "perf record -e clock,mem-alloc -p 1000 sleep 0.2"))
    report = json.loads(command.bareperf("report", "-i", log, "--format", "json").stdout)
    samples = {event["name"]: event["samples"] for event in report["events"]}
    assert samples["clock"] == pytest.approx(200, abs=20)
    assert samples.get("mem-alloc", 0) == 0 and report["lost"] > 0 and not report.get("faults")


@pytest.mark.parametrize("kernel, callers", [
    ("freertos", ()), ("freertos_table", ("board_task_start", "caller_task", "ask_kernel"))])
def test_a_freertos_system_call_has_its_tasks_callers_or_none(kernel, callers, tmp_path):
    log = saved(tmp_path, ports.console(kernel, "mpu", "caller", "perf record -p 1000 sleep 0.2"))
    stacks = command.stacks(log, "--elf", ports.console_image(kernel), "--no-inline")
    inside = {stack for stack in stacks if stack[-1] == "kernel_work"}
    assert inside == {("caller", *callers, "kernel_work")}


@pytest.mark.parametrize("kernel, version", [("freertos", ""), ("freertos", "v10"),
                                             ("liteos_m", ""), ("template", "")])
def test_software_events_match_the_kernels_own_counts(kernel, version):
    output = ports.console(kernel, version, "events")
    rows = re.findall(r"events: (\S+) counted (\d+) of (\d+)", output)
    assert [name for name, _, _ in rows] == ["task-switch", "irq-in", "mem-alloc", "mux-pend"]
    assert all(counted == truth != "0" for _, counted, truth in rows), rows


def test_irq_in_on_liteos_m_reaches_the_interrupted_task(tmp_path):
    log = saved(tmp_path, ports.console("liteos_m", "split", "perf record -e irq-in sleep 0.5"))
    stacks = command.stacks(log, "--elf", ports.console_image("liteos_m"), "--no-inline")
    whole = [stack for stack in stacks if stack[1] != "[cut]"]  # the console's can be too deep
    assert {stack[2] for stack in whole} == {"filter_task", "control_task", "console_task"}


@each_kernel
def test_timeline_has_every_task_and_as_many_exits_as_entries(kernel, tmp_path):
    log = saved(tmp_path, ports.console(kernel, "split", "perf record -T 1 sleep 0.1"))
    done = command.bareperf("report", "-i", log, "--elf", ports.console_image(kernel), "--stdio")
    timeline = done.stdout.split("between task switches")[1]
    shares = {name: float(share) for share, name in
              re.findall(r"([\d.]+)% +[\d.]+ +\d+ +([\w/]+)", timeline)}
    assert shares["filter"] > 35 and shares["control"] > 35 and 0 < shares["console"] < 25
    assert sum(share for name, share in shares.items() if name.startswith("irq/")) < 5


@each_freertos
def test_freertos_ends_each_interrupt_of_a_handler_that_follows_the_manual(version, tmp_path):
    log = saved(tmp_path, ports.console("freertos", version, "device", "split",
                                        "perf record -T 1 sleep 0.1"))
    done = command.bareperf("report", "-i", log, "--elf", ports.console_image("freertos"),
                            "--format", "json")
    tasks = json.loads(done.stdout)["tasks"]
    runs = {task["comm"]: task["runs"] for task in tasks}
    handlers = [task for task in tasks if task["comm"].startswith("irq/")]
    assert len(handlers) == (1 if version == "v10" else 2)
    assert min(handler["runs"] for handler in handlers) in range(20, runs["device"] + 1)
    assert sum(handler["time_ns"] for handler in handlers) < 0.05 * 0.1e9
    assert "interrupt" not in done.stderr


@each_freertos
def test_an_exit_left_to_freertos_is_missed_only_on_v10_and_then_with_a_warning(version, tmp_path):
    log = saved(tmp_path, ports.console("freertos", version, "forget", "device", "split",
                                        "perf record -T 1 sleep 0.1"))
    done = command.bareperf("report", "-i", log, "--elf", ports.console_image("freertos"),
                            "--format", "json")
    assert ("interrupt" in done.stderr) == (version == "v10")
    assert sum(task["time_ns"] for task in json.loads(done.stdout)["tasks"]
               if task["comm"].startswith("irq/")) < 0.05 * 0.1e9


@pytest.mark.parametrize("kernel", ["freertos", "freertos_table", "liteos_m", "template"])
def test_selftest_passes(kernel):
    assert ports.console(kernel, "selftest") == "selftest: passed\n"


@pytest.mark.parametrize("fault, advice", [
    ("init", "bareperf_port_init() gave an error"),
    ("clock-dead", "stands still"),
    ("clock-rate", "disagrees with the kernel's tick"),
    ("timer-dead", "never reaches bareperf_timer_interrupt()"),
    ("timer-rate", "wrong rate"),
    ("timer-asleep", "stops while the processor sleeps"),
    ("pc", "regs.pc"),
    ("sp", "regs.sp"),
    ("lr", "regs.lr"),
    ("irq", "regs.irq"),
    ("name", "no name for the running task"),
    ("context", "BAREPERF_IN_TASK in a task"),
    ("unknown-stack", "does not know the running task's stack"),
    ("endless-stack", "an address in no stack"),
    ("switch-hook", "bareperf_hook_task_switch()"),
    ("irq-hook", "bareperf_hook_irq_enter()"),
    ("alloc-hook", "bareperf_hook_alloc()"),
    ("mutex-hook", "bareperf_hook_mutex_wait()"),
])
def test_selftest_names_the_one_thing_that_is_wrong(fault, advice):
    first, *rest = ports.console("template", f"break {fault}", "selftest").splitlines()
    assert advice in first and rest == ["selftest: failed"]


def test_freertos_calls_the_applications_own_trace_macros():
    output = ports.console("freertos", "events", "own")
    allocations, entries = re.search(r"(\d+) allocations, (\d+) entries", output).groups()
    assert int(allocations) == 50  # the failed ones too
    assert int(entries) >= int(re.search(r"irq-in counted (\d+)", output)[1]) > 0


def test_freertos_shortens_a_tickless_sleep_only_while_it_measures():
    output = ports.console("freertos", "tickless", "perf start -e clock", "tickless", "perf stop",
                           "tickless")
    half_a_wrap = 2 ** 31 * 1000 // 25_000_000
    assert re.findall(r"would sleep (\d+)", output) == ["1000000", str(half_a_wrap), "1000000"]


@pytest.mark.parametrize("setting, advice", [
    ("-DtraceMALLOC(block,size)=", "BAREPERF_ALSO_"),
    ("-DconfigUSE_TRACE_FACILITY=0", "configUSE_TRACE_FACILITY"),
    ("-DconfigNUMBER_OF_CORES=2", "one core"),
])
def test_freertos_refuses_a_configuration_that_would_count_wrongly(setting, advice):
    header = command.ROOT / "target/os/freertos/bareperf_freertos.h"
    done = command.run(["cc", "-fsyntax-only", f"-I{command.ROOT}/include", setting, header],
                       status=1)
    assert advice in done.stderr


def test_liteos_m_has_the_command_in_its_shell():
    assert ports.counts(ports.console("liteos_m", "shell"))["clock"] in (49, 50, 51)
