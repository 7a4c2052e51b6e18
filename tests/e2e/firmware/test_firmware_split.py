"""Three leaf functions share the work 60/30/10. Every way of sampling must say so."""

import pytest

from support import firmware
from support.firmware import ARM_A, RISCV, SPLIT, on

CALLERS = {
    "leaf_60": ("split_round", "call_60"),
    "leaf_30": ("split_round", "reach_30", "call_30"),
    "leaf_10": ("split_round",),
}
MAIN = ("main", "board_reset", "board_start", "main")


def leaf_shares(stacks):
    return firmware.shares({leaf: sum(count for stack, count in stacks.items() if stack[-1] == leaf)
                            for leaf in SPLIT})


def check_split(stacks, root):
    """`root` is the task and the frames down to the caller of split_round."""
    assert leaf_shares(stacks) == pytest.approx(SPLIT, abs=2)
    in_leaves = {stack: count for stack, count in stacks.items() if stack[-1] in SPLIT}
    assert set(in_leaves) == {(*root, *callers, leaf) for leaf, callers in CALLERS.items()}
    assert sum(in_leaves.values()) >= max(1900, 0.8 * sum(stacks.values()))


@on(firmware.ALL)
def test_timer_samples_with_stack_slices(tmp_path, board):
    run = firmware.run(tmp_path, board, split=20, clock=100, jitter=50)
    check_split(run.stacks(), (*MAIN, "run_split"))

    report = run.report()
    (event,) = report["events"]
    assert (event["name"], event["samples"]) == ("clock", run.results["produced"])
    assert report["lost"] == 0
    assert [row["symbol"] for row in event["rows"][:3]] == list(SPLIT)
    assert run.warnings() == ""


@on(ARM_A + RISCV)
def test_cycle_samples_with_a_fixed_period(tmp_path, board):
    run = firmware.run(tmp_path, board, split=20, cycles=65535)
    check_split(run.stacks(), (*MAIN, "run_split"))


@on(RISCV)
def test_instruction_samples(tmp_path, board):
    """QEMU's Arm event counters do not interrupt on time, so only these can be tried."""
    run = firmware.run(tmp_path, board, split=20, instructions=65535)
    check_split(run.stacks(), (*MAIN, "run_split"))


@on(firmware.WITH_FRAME_POINTERS)
def test_a_walk_by_frame_pointers_finds_the_callers_of_leaves(tmp_path, board):
    run = firmware.run(tmp_path, board, "frame-pointers", split=20, cycles=65535)
    # The start-up code is built without frame pointers, so a walk may end before its first frame.
    stacks = {tuple(frame for frame in stack if frame != "board_reset"): count
              for stack, count in run.stacks().items()}
    check_split(stacks, ("main", "board_start", "main", "run_split"))
    assert run.warnings() == ""


@on(firmware.ALL)
def test_jitter_keeps_samples_from_locking_on_to_a_loop(tmp_path, board):
    locked = firmware.run(tmp_path, board, lockstep=300, clock=100).stacks()
    assert leaf_shares(locked) != pytest.approx(SPLIT, abs=15)

    # The samples fall at random, and so many make 2 points over four standard deviations.
    varied = firmware.run(tmp_path, board, lockstep=14_000, clock=100, jitter=50).stacks()
    check_split(varied, (*MAIN, "run_lockstep"))


@on(ARM_A)
@pytest.mark.parametrize("event", [{"cycles": 100_000}, {"clock": 100}], ids=["cycles", "clock"])
def test_two_cores_are_sampled_apart(tmp_path, board, event):
    # QEMU runs the cores in uneven turns, which takes more samples to average out.
    run = firmware.run(tmp_path, board, split=60, second_core=1, jitter=50, **event)
    check_split(run.stacks("--cpu", "0"), (*MAIN, "run_split"))
    check_split(run.stacks("--cpu", "1"), ("second", "board_reset", "second_main", "run_split"))
    assert sum(run.samples_by("cpu").values()) == run.results["produced"]


@on(ARM_A)
def test_start_and_stop_wait_for_a_core_that_has_masked_its_interrupts(tmp_path, board):
    """The firmware fails if either returns while that core is still masked."""
    run = firmware.run(tmp_path, board, split=2, clock=100, second_core=1, second_deaf=3000)
    assert all(run.stacks("--cpu", cpu) for cpu in "01")
    assert sum(run.samples_by("cpu").values()) == run.results["produced"]
