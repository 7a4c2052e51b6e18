"""bareperf latency, the filters of spans, and spans in diff and in a trace, on known timelines."""

import json
import random

import pytest

from support import stream
from support.command import bareperf, error_line, report, stacks
from support.stream import CHECKSUM, FILTER, MAIN
from support.terminal import Terminal
from support.timeline import NOBODY, Timeline, metadata, whole_stream
from support.timeline_stream import DELAY, ENTER, LEAVE, MUTEX

IDLE, LOGGER, TELEMETRY, CONTROL = range(4)
TASKS = {IDLE: "idle", LOGGER: "logger", TELEMETRY: "telemetry", CONTROL: "control"}
BUS_LOCK, TICK = 0x2000_0040, 9
PERIOD, STEPS, LATE_STEP = 5000, 20, 12
LATE = LATE_STEP * PERIOD


def step(number, name="control step"):
    """A tick wakes the control loop, which takes 100 us. Once, it meets an inversion."""
    at = number * PERIOD
    chunk = Timeline(at, LOGGER, b"" if number else metadata(TASKS))
    for task in (LOGGER, TELEMETRY, CONTROL):
        chunk.priority(at, task, task)
    chunk.name(BUS_LOCK, "bus_lock").holder(at, LOGGER if number == LATE_STEP else NOBODY, BUS_LOCK)
    chunk.moment(at + 10, ENTER, TICK).ready(at + 12, CONTROL).moment(at + 15, LEAVE, TICK)
    chunk.run(at + 20, CONTROL).begin(at + 30, name).sampled(at + 50, FILTER, MAIN)
    if number == LATE_STEP:
        chunk.wait(at + 60, MUTEX, BUS_LOCK).blocked_in(CHECKSUM, MAIN).run(at + 60, LOGGER)
        chunk.ready(at + 100, TELEMETRY).run(at + 100, TELEMETRY).sampled(at + 150, CHECKSUM, MAIN)
        chunk.moment(at + 200, ENTER, TICK).profiler(at + 202, 30).moment(at + 240, LEAVE, TICK)
        chunk.wait(at + 2140, DELAY).run(at + 2140, LOGGER).holder(at + 2160, NOBODY, BUS_LOCK)
        chunk.ready(at + 2160, CONTROL).run(at + 2160, CONTROL).sampled(at + 2170, MAIN)
        at += 2100
    chunk.end(at + 130, name).sampled(at + 135, CHECKSUM, FILTER, MAIN)
    return chunk.wait(at + 140, DELAY).run(at + 140, LOGGER)


def saved(folder, data, name="board.data"):
    (folder / name).write_bytes(data)
    (folder / "symbols").write_text(stream.SYMBOLS)
    return [folder / name, "--symbols", folder / "symbols"]


@pytest.fixture
def board(tmp_path):
    return saved(tmp_path, whole_stream(*map(step, range(STEPS))))


def latency(*words):
    return json.loads(bareperf("latency", "--format", "json", "-i", *words).stdout)


def durations(*microseconds):
    ranked = sorted(1000 * time for time in microseconds)
    return {"count": len(ranked), "total_ns": sum(ranked), "min_ns": ranked[0],
            "p50_ns": ranked[(len(ranked) - 1) // 2], "p99_ns": ranked[-1], "max_ns": ranked[-1]}


def parts_of(case):
    return {part["text"]: part["ns"] // 1000 for part in case["parts"]}


def test_the_four_lists_hold_every_instance(board):
    found = latency(*board)
    assert [(row["name"], row["duration"]) for row in found["spans"]] == [
        ("control step", durations(2200, *[100] * 19))]
    assert [(row["name"], row["duration"]) for row in found["interrupts"]] == [
        ("irq/9", durations(10, *[5] * 20))]
    assert [(row["comm"], row["tid"], row["wakeup"]) for row in found["tasks"]] == [
        ("control", CONTROL, durations(0, *[8] * 20)), ("telemetry", TELEMETRY, durations(0))]
    assert [(row["kind"], row["object"], row["comm"], row["holder"], row["duration"])
            for row in found["waits"]] == [
        ("mutex", "bus_lock", "control", "logger", durations(2100)),
        ("delay", None, "control", None, durations(2772, *[4872] * 18))]
    counts = [entry["count"] for entry in found["spans"][0]["histogram"]]
    assert counts == [19, *[0] * 10, 1]


def test_the_worst_case_is_divided_and_names_the_inversion(board):
    found = latency(*board)
    worst = found["spans"][0]["worst"][0]
    assert (worst["start_ns"], worst["comm"]) == ((LATE + 30) * 1000, "control")
    assert parts_of(worst) == {"blocked on mutex bus_lock, held by logger": 2100, "running": 100}
    assert parts_of(worst["holder"]) == {"preempted by telemetry": 2000, "running": 60,
                                         "the profiler's own work": 30, "interrupted by irq/9": 10}
    assert [[stack["frames"] for stack in part["stacks"]] for part in worst["parts"]] == [
        [["main", "checksum"]], [["main"], ["main", "filter"]]]
    assert worst["holder"]["parts"][0]["stacks"] == [{"samples": 1, "frames": ["main", "checksum"]}]
    [inversion] = found["inversions"]
    assert [(inversion[role]["comm"], inversion[role]["priority"])
            for role in ("waiter", "holder", "intruder")] == [
        ("control", 3), ("logger", 1), ("telemetry", 2)]
    text = " ".join(bareperf("latency", "-i", *board).stdout.split())
    assert inversion["text"] in text and "Worst span control step: 2.200 ms" in text
    assert "--time 0.060030000,0.062230000 in control" in text


def test_filters_choose_whole_instances(board):
    def count(key, *flags):
        return sum(row.get("duration", row.get("wakeup"))["count"]
                   for row in latency(*board, *flags)[key])

    assert count("spans", "--time", "0.060030000,0.062230000") == 1
    assert count("spans", "--time", "0.060030001,0.062230000") == 0
    assert (count("tasks", "--comm", "telemetry"), count("spans", "--comm", "telemetry")) == (1, 0)
    assert (count("interrupts", "--comm", "irq/9"), count("interrupts", "--cpu", "1")) == (21, 0)
    assert [count(key, "--slower-than", "1ms") for key in ("spans", "waits", "interrupts")] == [
        1, 1, 0]
    assert latency(*board, "--comm", "control")["inversions"]
    twice = latency(*board, "-i", board[0])
    assert [row["duration"]["count"] for row in twice["spans"] + twice["waits"]] == [40, 2, 38]


def test_report_and_exports_keep_the_samples_inside_a_span(board):
    assert stacks(*board, "--span", "control step") == {("control", "main", "filter"): 20,
                                                        ("control", "main"): 1}
    slow = {("control", "main", "filter"): 1, ("control", "main"): 1}
    assert stacks(*board, "--span", "control step", "--slower-than", "0.1ms") == slow
    assert stacks(*board, "--slower-than", "2199999ns") == slow
    assert stacks(*board, "--slower-than", "2200us") == {}
    [share] = report(*board, "--slower-than", "1ms")["tasks"]
    assert (share["comm"], share["time_ns"]) == ("control", 100_000)
    assert "it has 'control step'" in error_line("report", "-i", *board, "--span", "control")
    assert "with a unit" in error_line("report", "-i", *board, "--slower-than", "2", status=2)


def test_samples_that_cannot_be_placed_in_a_span_are_refused(tmp_path):
    def recording(fields, *others):
        chunk = Timeline(0, CONTROL, metadata(TASKS), fields=fields | stream.IP | stream.STACK)
        chunk.begin(10, "a").sampled(15, MAIN).end(20, "a").sampled(25, FILTER)
        for other in others:
            chunk.run(30, other)
        return [*saved(tmp_path, whole_stream(chunk)), "--span", "a"]

    assert [stack[1:] for stack in stacks(*recording(stream.TIME))] == [("main",)]
    assert "PERF_RECORD_TID" in error_line("report", "-i", *recording(stream.TIME, LOGGER))
    assert "PERF_RECORD_TIME" in error_line("report", "-i", *recording(stream.TASK))


@pytest.mark.parametrize("limit, complaint", [
    ("control step=2200us", None), ("control step=p50:100us", None), ("irq/9=10us", None),
    ("control=8us", None), ("wait:bus_lock=3ms", None),
    ("control step=2199us", "maximum of the span control step is 2.200 ms"),
    ("span:control step=p50:99us", "median of the span control step is 100.000 us"),
    ("interrupt:irq/9=9us", "interrupt irq/9 is 10.000 us"),
    ("wakeup:control=p99:7us", "99th percentile of the wake-up of control is 8.000 us"),
    ("wait:bus_lock=2ms", "wait of control for mutex bus_lock is 2.100 ms"),
    ("control stop=1s", "did you mean 'control step'"), ("span:control=1s", "no span named")])
def test_the_gate(board, limit, complaint):
    words = ["latency", "-i", *board, "--fail-above", "telemetry=1s", "--fail-above", limit]
    if complaint:
        assert complaint in error_line(*words)
    else:
        assert "control step" in bareperf(*words).stdout


def test_a_gate_that_is_unclear_is_refused(tmp_path):
    board = saved(tmp_path, whole_stream(step(0, "control")))
    assert "names two things" in error_line("latency", "-i", *board, "--fail-above", "control=1s")
    for limit in ("control", "=1s", "control=1", "control=p90:1s", "control=-1s"):
        assert "--fail-above" in error_line("latency", "--fail-above", limit, status=2)


def test_what_crosses_a_hole_or_a_reboot_is_counted_and_not_timed(tmp_path):
    def chunk(at, first=b""):
        timeline = Timeline(at, CONTROL, first).end(at + 1, "a").begin(at + 2, "a").end(at + 9, "a")
        return timeline.begin(at + 10, "a")

    core = stream.Core()
    data = core.frame(chunk(0, metadata(TASKS)), lost_other=5)
    data += core.frame(chunk(1000), lost_other=5)
    core.frame(chunk(2000), lost_other=5)
    data += core.frame(chunk(3000), lost_other=5) + stream.frames(chunk(0, metadata(TASKS)))
    board = saved(tmp_path, data)
    found = latency(*board)
    assert found["spans"][0]["duration"] == durations(7, 7, 7, 7)
    assert found["left_out"]["spans"] == {"loss": 2, "reboot": 1, "unmatched": 2, "unfinished": 1}
    done = bareperf("latency", "-i", *board, "--fail-above", "a=7us")
    assert "Left out for crossing lost data: 2 spans." in done.stdout
    assert "6 of its 10 instances could not be timed" in done.stderr


def test_a_hang_fails_the_gate_but_a_forgotten_end_does_not(tmp_path):
    chunk = Timeline(0, CONTROL, metadata(TASKS))
    chunk.begin(1, "leaky").begin(2, "leaky").end(3, "leaky")
    chunk.begin(10, "hung").end(15, "hung").begin(20, "hung").run(30, LOGGER).run(9020, IDLE)
    words = ["latency", "-i", *saved(tmp_path, whole_stream(chunk)), "--fail-above"]
    assert "last span hung was unfinished after 9.000 ms" in error_line(*words, "hung=1ms")
    text = bareperf(*words, "leaky=1ms").stdout
    assert "hung was unfinished" in text and "leaky was unfinished" not in text


def test_without_waits_a_switch_is_not_called_a_preemption(tmp_path):
    chunk = Timeline(0, CONTROL, metadata(TASKS)).begin(10, "a").run(20, LOGGER).run(90, CONTROL)
    [span] = latency(*saved(tmp_path, whole_stream(chunk.end(95, "a"))))["spans"]
    assert parts_of(span["worst"][0]) == {"off its CPU while logger ran": 70, "running": 15}


def test_a_released_timeline_gives_its_interrupts_and_none_gives_advice(tmp_path):
    old = stream.first_chunk(flags=stream.TIMELINE).switch(0, 1).enter(10, 4).enter(12, 5)
    found = latency(*saved(tmp_path, stream.frames(old.leave(15, 5).leave(30, 4).stop())))
    assert [row["duration"] for row in found["interrupts"]] == [durations(17), durations(3)]
    assert found["tasks"] == found["spans"] == found["waits"] == []
    plain = saved(tmp_path, stream.frames(stream.first_chunk().sample(5, MAIN).stop()))
    assert "record with --timeline" in error_line("latency", "-i", *plain)


def spans_lasting(folder, name, **times):
    chunks, at = [Timeline(0, CONTROL, metadata(TASKS))], 0
    for span, lengths in times.items():
        for length in lengths:
            if len(chunks[-1].records) > 900:
                chunks.append(Timeline(at, CONTROL))
            chunks[-1].begin(at, span).end(at := at + length, span)
    return saved(folder, whole_stream(*chunks), name)[0]


def test_diff_tells_a_slower_span_from_noise(tmp_path):
    dice = random.Random(1)

    def about(usual, count=3000):
        return [round(dice.lognormvariate(0, 0.2) * usual) for _ in range(count)]

    old = spans_lasting(tmp_path, "old", same=about(500), grown=about(500), tail=about(500),
                        shrunk=about(500), rare=[10, 11], dropped=[1])
    new = spans_lasting(tmp_path, "new", same=about(500), grown=about(600), shrunk=about(400),
                        tail=about(500, 2910) + about(5000, 90), rare=[90, 91], added=[1])
    rows = json.loads(bareperf("diff", old, new, "--format", "json").stdout)["spans"]
    assert {row["name"]: row["verdict"] for row in rows} == {
        "same": "noise", "grown": "slower", "tail": "slower", "shrunk": "faster",
        "rare": "too-few", "dropped": "gone", "added": "new"}
    assert rows[0]["name"] == "grown" and 17 < rows[0]["p50"]["change"] < 23
    assert (rows[1]["p50"]["verdict"], rows[1]["p99"]["verdict"]) == ("noise", "slower")
    assert "median of the span 'grown' rose" in bareperf(
        "diff", old, new, "--fail-slower", "10", status=1).stderr
    assert "percentile of the span 'tail' rose" in bareperf(
        "diff", old, new, "--fail-slower", "50%", status=1).stderr
    assert "slower" in bareperf("diff", old, new, "--span", "grown", "--fail-slower", "50").stdout
    other = spans_lasting(tmp_path, "other", unlike=[1])
    assert "no span in common" in bareperf("diff", old, other, "--fail-slower", "1",
                                           status=1).stderr


def test_a_trace_has_spans_waits_and_arrows_from_wakers(board):
    trace = bareperf("export", "-i", *board, "--format", "chrome").stdout
    events = json.loads(trace)["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events
              if event.get("name") == "thread_name"}
    late = [event for event in events if LATE <= event.get("ts", 0) < LATE + 2300]
    assert sorted((event["ts"] - LATE, event["dur"], event["name"]) for event in late
                  if event["ph"] == "X" and tracks[event["tid"]] == "control (tid 3)") == [
        (12, 8, "wake-up"), (30, 2200, "control step"), (60, 2100, "blocked on mutex bus_lock"),
        (2160, 0, "wake-up"), (2240, 2772, "blocked on delay")]
    ends = {event["id"]: tracks[event["tid"]] for event in late if event["ph"] == "f"}
    assert sorted((tracks[event["tid"]], ends[event["id"]]) for event in late
                  if event["ph"] == "s") == [
        ("irq/9", "control (tid 3)"), ("logger (tid 1)", "control (tid 3)"),
        ("logger (tid 1)", "telemetry (tid 2)")]


def test_a_spans_name_stays_text(tmp_path):
    board = saved(tmp_path, whole_stream(step(0, "a\x1b[2J%s")))
    for words in (["latency", "-i", *board], ["diff", board[0], *board]):
        text = bareperf(*words).stdout
        assert "a\\x1b[2J%s" in text and "\x1b" not in text


def test_the_browser_opens_a_rows_worst_cases(board):
    with Terminal("latency", "-i", *board) as terminal:
        terminal.wait_for("Priority inversion: control", "control step", "Interrupts")
        terminal.press("Enter")
        terminal.wait_for("Worst span control step: 2.200 ms", "preempted by telemetry",
                          "1 sample in checksum < main")
        terminal.press("q", "Tab", "Enter")
        terminal.wait_for("Worst wake-up of control: 8.000 us", "interrupted by irq/9")
        terminal.press("q", "/", "irq/9", "Enter", "Enter")
        terminal.wait_for("40.000 us from entry to exit", "the profiler's own work")
        terminal.press("q")
        terminal.quit()
