"""The timeline's records of a stream, written by hand, as `latency` and `report` see them."""

import json

import pytest

from support import command, stream
from support import timeline_stream as tl
from support.timeline_stream import BEGIN, END, ENTER, LEAVE, TimelineChunk

US = 1000


def run(tmp_path, data, *words):
    (tmp_path / "stream").write_bytes(data)
    (tmp_path / "symbols").write_text(stream.SYMBOLS)
    return command.bareperf(*words, "-i", tmp_path / "stream", "--symbols", tmp_path / "symbols",
                            "--format", "json")


def latency(tmp_path, data):
    return json.loads(run(tmp_path, data, "latency").stdout)


def test_each_kind_of_record_reaches_the_tables(tmp_path):
    done = run(tmp_path, stream.frames(tl.every_record()), "latency")
    found = json.loads(done.stdout)
    (span,), (wait,), (handler,) = found["spans"], found["waits"], found["interrupts"]
    assert (span["name"], span["duration"]["max_ns"]) == ("step", 80 * US)
    assert [wait[key] for key in ("kind", "object", "comm", "holder")] == [
        "mutex", "bus", "high", "low"]
    assert wait["duration"]["max_ns"] == 60 * US
    assert wait["worst"][0]["parts"][0]["stacks"][0]["frames"] == ["main", "filter"]
    assert handler["duration"]["max_ns"] == (10 - 5) * US
    assert {task["tid"]: task["wakeup"]["max_ns"] for task in found["tasks"]} == {
        1: 4 * US, 300: 10 * US}
    (inversion,) = found["inversions"]
    assert [inversion[role]["priority"] for role in ("waiter", "holder", "intruder")] == [1, 9, 5]
    assert "when the span 'step' took more than 50 us" in done.stderr


def test_the_stacks_of_waits_are_an_event_that_comes_after_the_sampled_ones(tmp_path):
    late = TimelineChunk(50, 1).block(60, 1, tl.DELAY)
    late.add(stream.operand(stream.USE_EVENT, tl.BLOCK_EVENT)).sample(61, stream.FILTER)
    described = TimelineChunk(70, 1, is_first=True).sample(80, stream.MAIN)
    report = json.loads(run(tmp_path, stream.frames(late, described), "report").stdout)
    assert [event["name"] for event in report["events"]] == ["cycles", "block"]


def across(first_flags=None, skip=0, **second_context):
    """A span of 5 us, one that goes on into the next chunk, and one of 7 us there."""
    core = stream.Core()
    first = TimelineChunk(1000, 1, is_first=True)
    first.span(1010, BEGIN, b"step").span(1015, END, b"step")
    data = core.frame(first.span(1020, BEGIN, b"step"), **(first_flags or {}))
    core.sequence += skip
    second = TimelineChunk(1100, 1, **second_context).span(1120, END, b"step")
    second.span(1130, BEGIN, b"step").span(1137, END, b"step")
    return data + core.frame(second, **(first_flags or {}))


def test_a_span_goes_on_from_chunk_to_chunk(tmp_path):
    (span,) = latency(tmp_path, across())["spans"]
    assert (span["duration"]["count"], span["duration"]["max_ns"]) == (3, 100 * US)


@pytest.mark.parametrize("data, reason", [
    (across({"lost_other": 4}), "loss"), (across(skip=2), "loss"),
    (across(skip=-1, is_first=True), "reboot"), (across(run=2, is_first=True), "unfinished")])
def test_a_span_across_a_break_is_left_out_and_the_next_one_counts(tmp_path, data, reason):
    found = latency(tmp_path, data)
    (span,) = found["spans"]
    assert (span["duration"]["count"], span["duration"]["max_ns"]) == (2, 7 * US)
    assert found["left_out"]["spans"][reason] == 1


def test_a_span_in_a_handler_is_not_the_interrupted_tasks(tmp_path):
    chunk = TimelineChunk(0, 1, is_first=True).span(10, BEGIN, b"copy")
    chunk.moment(20, ENTER, 3).in_irq(3).span(21, BEGIN, b"copy").span(24, END, b"copy")
    chunk.moment(25, LEAVE, 3).in_irq(None).span(40, END, b"copy")
    (span,) = latency(tmp_path, stream.frames(chunk))["spans"]
    assert (span["duration"]["min_ns"], span["duration"]["max_ns"]) == (3 * US, 30 * US)


def test_the_first_releases_records_give_interrupts(tmp_path):
    chunk = stream.first_chunk(flags=stream.TIMELINE).switch(1, 2).enter(10, 4).leave(16, 4).stop()
    (handler,) = latency(tmp_path, stream.frames(chunk))["interrupts"]
    assert handler["duration"]["max_ns"] == 6 * US


@pytest.mark.parametrize("record", [
    stream.operand(BEGIN, 3), stream.sized(tl.SPAN_NAME, 16, b"beyond"), stream.sized(tl.BLOCK, 1)])
def test_a_record_that_makes_no_sense_costs_only_the_rest_of_its_chunk(tmp_path, record):
    chunk = TimelineChunk(0, 1, is_first=True).moment(1, ENTER, 3).moment(3, LEAVE, 3).add(record)
    done = run(tmp_path, stream.frames(chunk.moment(5, ENTER, 3).moment(9, LEAVE, 3)), "latency")
    assert "malformed records: 1" in done.stderr
    assert json.loads(done.stdout)["interrupts"][0]["duration"]["count"] == 1
