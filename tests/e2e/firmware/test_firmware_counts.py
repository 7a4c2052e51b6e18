"""Counts on the target, against workloads whose counts are known."""

import pytest

from support import firmware
from support.firmware import ARM_A, CORTEX_M, RISCV, on

pytestmark = pytest.mark.once

INSTRUCTIONS_PER_ROUND = 4 * 32
PMU_CONFIG_ERROR = 0x02002006
MAIN, PRODUCER, CONSUMER = 0, 2, 3
SOFTWARE_EVENTS = {"task_switch": 1, "irq_in": 1, "mem_alloc": 1, "mux_pend": 1, "user": 1}


def overheads(folder, board, rounds):
    """Return what cycles and instructions count beyond the loop itself."""
    results = firmware.run(folder, board, counted=rounds, sample=0, cycles=1000,
                           instructions=1000).results
    return [results[f"event{event}.cpu0"] - rounds * INSTRUCTIONS_PER_ROUND for event in (0, 1)]


def refusal(folder, board, **settings):
    return firmware.run(folder, board, counted=1, status=firmware.REFUSED_STATUS,
                        **settings).results["refused"]


@on(ARM_A + RISCV)
def test_a_loop_is_counted_exactly_but_for_a_fixed_cost(tmp_path, board):
    fixed = overheads(tmp_path, board, 1)
    assert all(0 < cost < 1000 for cost in fixed)
    assert overheads(tmp_path, board, 1_234_567) == fixed


@on(["cortex-a7", "cortex-a53", "rv32", "rv64"])
def test_a_count_goes_past_32_bits(tmp_path, board):
    rounds = 35_000_000
    assert rounds * INSTRUCTIONS_PER_ROUND > 2**32
    # Arm's counters interrupt twice on the way, and count the way into and out of the handler.
    allowed = 2 * 250 if board in ARM_A else 0
    for fixed, found in zip(overheads(tmp_path, board, 1), overheads(tmp_path, board, rounds)):
        assert fixed <= found <= fixed + allowed


@on(ARM_A + RISCV)
def test_each_period_makes_one_sample(tmp_path, board):
    results = firmware.run(tmp_path, board, counted=250_000, cycles=5000).results
    assert results["event0.cpu0"] > 250_000 * INSTRUCTIONS_PER_ROUND
    assert results["produced"] == results["event0.cpu0"] // 5000


@on(ARM_A)
def test_the_prescaler_counts_cycles_in_steps_of_64(tmp_path, board):
    results = firmware.run(tmp_path, board, counted=50_000, sample=0, divide=1, cycles=1000,
                           instructions=1000).results
    assert results["event0.cpu0"] == pytest.approx(results["event1.cpu0"], abs=2 * 64)
    assert results["event0.cpu0"] % 64 == 0


@on(ARM_A + RISCV)
def test_a_raw_code_counts_what_its_name_does(tmp_path, board):
    instructions = {"raw_2" if board in RISCV else "raw_8": 1000}
    results = firmware.run(tmp_path, board, counted=50_000, sample=0, **instructions).results
    assert 0 < results["event0.cpu0"] - 50_000 * INSTRUCTIONS_PER_ROUND < 1000


@on(firmware.ALL)
def test_the_timer_counts_its_periods(tmp_path, board):
    results = firmware.run(tmp_path, board, split=5, sample=0, clock=250).results
    assert results["elapsed_us"] == pytest.approx(50_000, rel=0.01)
    assert results["event0.cpu0"] == pytest.approx(results["elapsed_us"] / 250, abs=1.5)


@on(firmware.ALL)
def test_software_events_are_counted_exactly_for_each_task(tmp_path, board):
    results = firmware.run(tmp_path, board, kernel_calls=100, sample=0, **SOFTWARE_EVENTS).results

    def counts(scope):
        return [results[f"event{event}.{scope}"] for event in range(5)]

    # Each task is also switched out once when it ends, and main() once when it waits for them.
    assert counts(f"task{MAIN}") == [1, 0, 0, 0, 0]
    assert counts(f"task{PRODUCER}") == [201, 100, 200, 0, 0]
    assert counts(f"task{CONSUMER}") == [201, 0, 100, 100, 500]
    assert counts("cpu0") == [403, 100, 300, 100, 500]


@on(["cortex-a7", "cortex-m3", "rv64"])
def test_a_task_filter_applies_to_software_counts(tmp_path, board):
    results = firmware.run(tmp_path, board, kernel_calls=100, sample=0, only_task=CONSUMER,
                           **SOFTWARE_EVENTS).results
    assert [results[f"event{event}.cpu0"] for event in range(5)] == [201, 0, 100, 100, 500]


@on(["cortex-a7", "cortex-a53", "rv32"])
def test_a_task_filter_applies_to_hardware_counts(tmp_path, board):
    control = 2  # which runs for 400 microseconds, four times a round
    results = firmware.run(tmp_path, board, shares=10, sample=0, only_task=control,
                           instructions=1000).results
    assert results["event0.cpu0"] == pytest.approx(10 * 4 * 400_000, rel=0.01)


@on(CORTEX_M)
def test_a_cycle_counter_that_reads_zero_is_refused(tmp_path, board):
    """QEMU has the DWT's addresses, but no counter behind them."""
    assert refusal(tmp_path, board, sample=0, cycles=1000) == PMU_CONFIG_ERROR


@on(["cortex-a53", "rv64"])
def test_an_event_that_the_core_lacks_is_refused(tmp_path, board):
    assert refusal(tmp_path, board, sample=0, dcache=1000) == PMU_CONFIG_ERROR


@pytest.mark.parametrize("board, counters", [("cortex-a7", 4), ("cortex-a53", 6)])
def test_more_events_than_counters_are_refused(tmp_path, board, counters):
    def raw_events(count):
        return {f"raw_{0xc0 + index:x}": 1000 for index in range(count)}

    firmware.run(tmp_path, board, counted=1, sample=0, cycles=1000, **raw_events(counters))
    assert refusal(tmp_path, board, sample=0, **raw_events(counters + 1)) == PMU_CONFIG_ERROR
