"""The demo firmware, built and recorded by its own script."""

import os

import pytest

from support import command

pytestmark = pytest.mark.once


@pytest.mark.parametrize("board, event", [("cortex-a7", "cycles"), ("cortex-m4f", "clock")])
def test_the_demo_has_thousands_of_named_samples_with_whole_stacks(tmp_path, board, event):
    command.run([command.ROOT / "examples/firmware/record", board, tmp_path],
                env={**os.environ, "BAREPERF_COMMAND": str(command.BAREPERF)})
    inputs = [tmp_path / "firmware.data", "--elf", tmp_path / "firmware.elf"]

    report = command.report(*inputs)
    assert [found["name"] for found in report["events"]] == [event]
    assert report["lost"] == 0
    stacks = command.stacks(*inputs)
    whole = {stack: count for stack, count in stacks.items()
             if stack[1] == "board_reset" and not any(frame[0] == "[" for frame in stack)}
    assert sum(whole.values()) >= max(2000, 0.99 * sum(stacks.values()))
    frames = set().union(*whole)
    assert {"fir_filter", "crc32", "qsort", "sinf", "snprintf"} <= frames
