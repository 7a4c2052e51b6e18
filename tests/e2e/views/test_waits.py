"""Waits, which last: a range of time takes the part of each that lies in it."""

import json

import pytest

from support.command import bareperf

SECOND = 10**9


@pytest.mark.parametrize("span, expected", [
    ("0,", {"parse": 3 * SECOND, "store": SECOND // 2}),
    ("1.5,3.5", {"parse": 2 * SECOND}),
    ("3.995,4.005", {"parse": SECOND // 200}),
    ("3.9,5.1", {"parse": SECOND // 10, "store": SECOND // 10}),
    ("4,5", {}),
])
def test_a_time_filter_clips_waits(waits, span, expected):
    events = json.loads(bareperf("report", *waits.words, "--format", "json", "--sort", "symbol",
                                 "--time", span, "-e", "offcpu-time").stdout)["events"]
    assert {row["symbol"]: row["period"] for row in events[0]["rows"] if row["period"]} == expected


def test_waits_stay_waits_in_text_and_in_perfs_format(waits, tmp_path):
    text = tmp_path / "script.txt"
    text.write_text(bareperf("script", *waits.words).stdout)
    for path in text, waits.export("perf", tmp_path):
        assert "1 sample, 2.000 s" in bareperf("report", "-i", path, "--time", "1.5,3.5").stdout


def test_a_trace_shows_each_wait_from_its_start_to_its_end(waits, tmp_path):
    events = json.loads(waits.export("chrome", tmp_path).read_text())["traceEvents"]
    edges = sorted({(event["ts"] / 1e6, event["ph"]) for event in events if event["ph"] in "BE"})
    assert edges == [(1, "B"), (4, "E"), (5, "B"), (5.5, "E")]
