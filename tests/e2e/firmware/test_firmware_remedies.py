"""Each remedy for cut stacks is followed through a rebuild, and its warning must go."""

import re

import pytest

from support import plain_firmware
from support.command import bareperf

MAIN = """
#include "drivers.h"
uint32_t profiler_start(void);
void profiler_send(void);
__attribute__((noipa)) void down(int depth) {
    volatile char room[ROOM];
    room[0] = 0;
    if (depth)
        down(depth - 1);
    for (uint32_t start = timer_now(); !depth && timer_now() - start < TIMER_HZ / 20;)
        for (volatile int step = 0; step < 200; step++);
    room[0]++;
}
int main(void) {
    profiler_start();
    for (int round = 0; round < 20; round++) {
        down(10);
        profiler_send();
    }
}
"""
BOUNDS = """
__bareperf_code_start = ADDR(.text);
__bareperf_code_end = ADDR(.text) + SIZEOF(.text);
__bareperf_stack_start = _ebss;
__bareperf_stack_end = _estack;
"""
TABLE = "-DBAREPERF_TABLE_SIZE=4096"


@pytest.mark.once
@pytest.mark.parametrize("given, remedy, mended", [
    ("-DROOM=4 -DBAREPERF_MAX_DEPTH=8", "raise BAREPERF_MAX_DEPTH",
     "-DROOM=4 -DBAREPERF_MAX_DEPTH=48"),
    ("-DROOM=200 -DBAREPERF_SLICE_BYTES=512", "raise BAREPERF_SLICE_BYTES above 512",
     "-DROOM=200 -DBAREPERF_SLICE_BYTES=4096"),
    ("-DROOM=200 -DBAREPERF_SLICE_BYTES=512", "BAREPERF_TABLE_SIZE", f"-DROOM=200 {TABLE}")])
def test_a_limit_that_cuts_stacks_is_named(tmp_path, given, remedy, mended):
    project = plain_firmware.copy_to(tmp_path)
    plain_firmware.append(project / "firmware.ld", BOUNDS)
    (project / "deep.c").write_text(MAIN)
    cut = plain_firmware.record(plain_firmware.build(project, "deep.c", *given.split()))
    assert re.search(f"broken or cut.*{remedy}", cut.warnings())
    elf = plain_firmware.build(project, "deep.c", *mended.split())
    if TABLE in mended:
        assert f"run 'bareperf embed {elf}'" in plain_firmware.record(elf).warnings()
        bareperf("embed", elf)
    assert plain_firmware.record(elf).warnings() == ""
