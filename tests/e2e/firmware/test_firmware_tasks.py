"""Tasks, interrupts and software events under the tests' scheduler."""

import re

import pytest

from support import firmware
from support.firmware import CORTEX_M, RISCV, on

TIMELINE = 2
CONTROL = 2
SHARES = {"control": 40, "logger": 20, "irq/tick_handler": 10, "idle": 30}


def tick_number(board):
    """Return the name that the tick's interrupt has where no sample shows its handler."""
    if board in CORTEX_M:
        return "irq/4" if board == "cortex-m33" else "irq/9"
    return "irq/5" if board in RISCV else "irq/30"


def large(shares):
    return {name: share for name, share in shares.items() if share > 1}


@on(firmware.ALL)
def test_tasks_interrupts_and_idle_have_rows_of_their_own(tmp_path, board):
    run = firmware.run(tmp_path, board, shares=100, clock=100, jitter=50)
    shares = firmware.shares(run.samples_by("comm"))
    assert large(shares) == pytest.approx(SHARES, abs=2)
    assert list(run.samples_by("comm", "--comm", tick_number(board))) == ["irq/tick_handler"]
    assert run.warnings() == ""


@on(firmware.ALL)
def test_the_timeline_gives_the_same_shares_with_no_samples(tmp_path, board):
    run = firmware.run(tmp_path, board, shares=25, task_switch=1, sample=0, flags=TIMELINE)
    times = {task["comm"]: task["time_ns"] for task in run.report()["tasks"]}
    times["irq/tick_handler"] = times.pop(tick_number(board))
    assert large(firmware.shares(times)) == pytest.approx(SHARES, abs=0.5)
    assert sum(times.values()) == pytest.approx(run.results["elapsed_us"] * 1000, rel=0.001)


@on(["cortex-a7", "cortex-m3", "rv64"])
def test_a_task_filter_leaves_only_that_tasks_samples(tmp_path, board):
    run = firmware.run(tmp_path, board, shares=50, clock=100, jitter=50, only_task=CONTROL)
    samples = run.samples_by("comm")
    assert samples.pop("control") == pytest.approx(800, rel=0.05)
    assert all(name.startswith("irq/") for name in samples)


@on(firmware.ALL)
def test_software_samples_name_the_code_that_raised_them(tmp_path, board):
    run = firmware.run(tmp_path, board, kernel_calls=100, task_switch=1, irq_in=1, mem_alloc=1,
                       mux_pend=10, user=1)
    assert {event["name"]: event["samples"] for event in run.report()["events"]} == {
        "task-switch": 403, "irq-in": 100, "mem-alloc": 300, "mux-pend": 10, "item": 500}

    producer = ("producer", "board_task_start", "run_task", "producer_task")
    consumer = ("consumer", "board_task_start", "run_task", "consumer_task")
    assert run.stacks("--event", "mem-alloc") == {(*producer, "kernel_allocate"): 200,
                                                  (*consumer, "kernel_allocate"): 100}
    assert run.stacks("--event", "mux-pend") == {(*consumer, "mutex_lock"): 10}
    assert run.stacks("--event", "item") == {consumer: 500}
    assert {stack[-1] for stack in run.stacks("--event", "irq-in")} == {"software_handler"}
    assert run.samples_by("tid", "--event", "task-switch") == {0: 1, 2: 201, 3: 201}


@on(["cortex-a7", "cortex-m3", "rv32"])
def test_an_allocations_sample_carries_its_size(tmp_path, board):
    run = firmware.run(tmp_path, board, kernel_calls=10, mem_alloc=1)
    sizes = re.findall(r"mem-alloc: size=(\d+)", run.bareperf("script").stdout)
    assert sizes == ["24", "24", "100"] * 10


@on(["cortex-a7", "cortex-a53", "cortex-m4f", "rv32"])
def test_hardware_timer_and_software_events_mix_in_one_run(tmp_path, board):
    cycles = {} if board in CORTEX_M else {"cycles": 100_000}
    run = firmware.run(tmp_path, board, shares=25, clock=200, irq_in=1, jitter=50, **cycles)
    samples = {event["name"]: event["samples"] for event in run.report()["events"]}
    assert samples.pop("irq-in") == 100
    assert samples.pop("clock") == pytest.approx(500, rel=0.05)
    assert samples == pytest.approx({"cycles": 1000} if cycles else {}, rel=0.05)


@on([board for board in firmware.ALL if board != "cortex-m0plus"])
def test_critical_sections_are_sampled_unless_they_mask_everything(tmp_path, board):
    run = firmware.run(tmp_path, board, critical_sections=50, clock=100, jitter=50)
    samples = run.samples_by("symbol", "--no-inline")
    assert samples["leaf_30"] == pytest.approx(samples["leaf_60"], rel=0.1)
    assert "leaf_10" not in samples
    assert "came late" in run.warnings() and "interrupts masked" in run.warnings()
