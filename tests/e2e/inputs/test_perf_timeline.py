"""The timeline's records in perf.data. These numbers are in users' files, so they must not move."""

import json

import pytest

from support import perf_file as pf
from support.command import bareperf

TASK, BEGIN, END, SPAN_LOSS, WAIT_AT, WAIT_IN, READY, HOLDER = range(1, 9)
MUTEX, IO = 1, 7


def recording(order="<"):
    file = pf.PerfFile(order)
    file.event(fields=pf.USUAL | pf.CPU, flags=("sample_id_all", "context_switch"))
    file.comm(1, "server", time=10, is_exec=True)
    file.comm(2, "logger", time=10)
    return file


def latency(file, tmp_path):
    path = tmp_path / "perf.data"
    path.write_bytes(file.as_file())
    done = bareperf("latency", "-i", path, "--format", "json")
    return json.loads(done.stdout), done.stderr


def totals(rows, *keys, measure="duration"):
    return {tuple(row[key] for key in keys): row[measure]["total_ns"] for row in rows
            if row[measure]["count"]}


@pytest.mark.parametrize("order", "<>")
def test_entries_and_switches_make_spans_waits_and_wake_ups(tmp_path, order):
    file = recording(order)
    for time, is_out in (200, True), (530, False), (600, True), (700, False):
        file.switch(1, time, is_out)
    file.timeline([b"request", b"fsync"], (TASK, 0, 1, 1), (BEGIN, 100, 0, 0), (END, 900, 0, 0),
                  (WAIT_AT, 200, MUTEX, 0x4040), (READY, 500, 0, 0), (99, 501, 1, 2),
                  (WAIT_IN, 600, IO, 1), (TASK, 0, 1, 2), (HOLDER, 300, 0x4040, 0))
    found, said = latency(file, tmp_path)
    assert said == "" and totals(found["spans"], "name") == {("request",): 800}
    assert totals(found["waits"], "kind", "object", "holder") == {
        ("mutex", "0x4040", "logger"): 300, ("io", "fsync", None): 100}
    assert totals(found["tasks"], "comm", measure="wakeup") == {("server",): 30}


def test_only_what_a_loss_may_have_touched_is_left_out(tmp_path):
    file = recording()
    for time, is_out in (200, True), (210, False):
        file.switch(1, time, is_out)
    file.lost(5, time=400)
    for time, is_out in (410, True), (420, False):
        file.switch(1, time, is_out)
    file.timeline([b"before", b"across", b"after", b"dropped"], (TASK, 0, 1, 1),
                  (BEGIN, 100, 0, 0), (END, 150, 0, 0), (BEGIN, 300, 1, 0), (END, 450, 1, 0),
                  (BEGIN, 500, 2, 0), (END, 520, 2, 0),
                  (BEGIN, 600, 3, 0), (SPAN_LOSS, 600, 50, 2), (END, 700, 3, 0))
    assert totals(latency(file, tmp_path)[0]["spans"], "name") == {("before",): 50, ("after",): 20}


@pytest.mark.parametrize("damage", [b"\x05ab\0", b"\x01a\0\x01\x00\x01\x01\x02\x00\x07\x00",
                                    b"\x00\x01" + b"\xff" * 14])
def test_a_damaged_record_costs_only_itself_and_is_told_of(tmp_path, damage):
    file = recording()
    file.record(78, file.words([0x62700010, file.events[0].id]) + damage.ljust(16, b"\xff"))
    file.timeline([b"whole"], (TASK, 0, 1, 1), (BEGIN, 100, 0, 0), (END, 150, 0, 0))
    found, said = latency(file, tmp_path)
    assert totals(found["spans"], "name") == {("whole",): 50}
    assert "the timeline has damaged records (1)" in said
