"""Whom bareperf latency blames where the obvious task is the wrong one."""

import json

import pytest

from support import stream
from support.command import bareperf
from support.timeline import NOBODY, Timeline, metadata, whole_stream
from support.timeline_stream import DELAY, MUTEX, SEMAPHORE

# Each task's id is its priority.
TASKS = dict(enumerate(["idle", "low", "relay", "medium", "high", "top"]))
IDLE, LOW, RELAY, MEDIUM, HIGH, TOP = TASKS
OUTER, INNER = 0x2000_0040, 0x2000_0080


def story(first, tasks=None):
    chunk = Timeline(0, first, metadata(tasks or TASKS))
    for task in range(LOW, TOP + 1):
        chunk.priority(0, task, task)
    return chunk.name(OUTER, "outer").name(INNER, "inner")


@pytest.fixture
def run(tmp_path):
    def run_on(chunk, command="latency", *flags):
        (tmp_path / "board.data").write_bytes(whole_stream(chunk))
        (tmp_path / "symbols").write_text(stream.SYMBOLS)
        return bareperf(command, "-i", tmp_path / "board.data", "--symbols", tmp_path / "symbols",
                        *flags)
    return run_on


@pytest.fixture
def latency(run):
    return lambda chunk: json.loads(run(chunk, "latency", "--format", "json").stdout)


def wait_of(found, task):
    [row] = [row for row in found["waits"] if row["comm"] == task and row["kind"] != "delay"]
    return row


def parts_of(case):
    return {part["text"]: part["ns"] // 1000 for part in case["parts"]}


def chain(intrusion):
    """High waits for relay, which waits for low. Low takes 20 us to leave after it has let go."""
    chunk = story(RELAY).holder(10, LOW, INNER).wait(10, MUTEX, INNER).run(10, LOW)
    chunk.ready(100, HIGH).run(100, HIGH).begin(100, "step")
    chunk.holder(110, RELAY, OUTER).wait(110, MUTEX, OUTER).run(110, LOW)
    if intrusion:
        chunk.ready(200, MEDIUM).run(200, MEDIUM).sampled(201, stream.CHECKSUM, stream.MAIN)
        chunk.wait(200 + intrusion, DELAY).run(200 + intrusion, LOW)
    chunk.holder(1000, NOBODY, INNER).ready(1000, RELAY).run(1020, RELAY)
    return chunk.holder(1110, NOBODY, OUTER).ready(1110, HIGH).run(1115, HIGH).end(1120, "step")


def test_an_inversion_is_followed_through_a_chain_of_locks(latency, run):
    found = latency(chain(600))
    worst = found["spans"][0]["worst"][0]
    assert parts_of(worst) == {"blocked on mutex outer, held by relay": 1000, "running": 15,
                               "ready while relay ran": 5}
    [low] = worst["further_holders"]
    assert (low["comm"], low["object"], low["from_ns"]) == ("low", "inner", 110_000)
    assert parts_of(low) == {"preempted by medium": 600, "running": 290}
    assert low["parts"][0]["stacks"][0]["frames"] == ["main", "checksum"]
    inversion = worst["inversion"]
    assert [inversion[role]["comm"] for role in ("waiter", "holder", "intruder")] == [
        "high", "low", "medium"]
    assert found["inversions"] == [inversion] and inversion["held_object"] == "inner"
    text = " ".join(run(chain(600)).stdout.split())
    assert "for mutex outer, and through its holder relay for inner, which low (priority 1)" in text
    assert "During 890.000 us of that task's wait of 990.000 us for mutex inner" in text


@pytest.mark.parametrize("intrusion", [0, 9])
def test_neither_the_way_to_a_switch_nor_a_trifle_is_an_inversion(latency, intrusion):
    assert latency(chain(intrusion))["inversions"] == []


def test_a_task_that_has_let_go_is_not_blamed_for_the_rest_of_the_wait(latency):
    """Top gets the lock before high and sleeps with it, while medium keeps low from running."""
    for low_holds, holder in ((100, "top"), (1500, "low")):
        chunk = story(TOP).holder(0, LOW, OUTER).wait(0, MUTEX, OUTER).run(0, HIGH)
        chunk.wait(0, MUTEX, OUTER).run(0, LOW)
        chunk.holder(low_holds, NOBODY, OUTER).ready(low_holds, TOP).run(low_holds, TOP)
        chunk.holder(low_holds, TOP, OUTER).ready(low_holds, MEDIUM)
        chunk.wait(low_holds, DELAY).run(low_holds, MEDIUM).ready(2000, TOP).run(2000, TOP)
        chunk.holder(2000, NOBODY, OUTER).ready(2000, HIGH).wait(2000, DELAY).run(2000, HIGH)
        found = latency(chunk)
        assert (wait_of(found, "high")["holder"], found["inversions"]) == (holder, [])
        assert parts_of(wait_of(found, "high")["worst"][0]["holder"]) == (
            {"running": 1500} if holder == "low" else {"blocked on delay": 1900})


@pytest.mark.parametrize("kind, is_recorded", [(MUTEX, False), (MUTEX, True), (SEMAPHORE, True)])
def test_a_fellow_waiter_that_passes_the_lock_on_is_not_its_holder(latency, kind, is_recorded):
    chunk = story(TOP)
    if is_recorded:
        chunk.holder(0, LOW, OUTER)
    chunk.wait(0, kind, OUTER).run(0, HIGH).wait(5, kind, OUTER).run(5, LOW)
    chunk.ready(900, TOP).run(900, TOP).ready(910, HIGH).wait(910, DELAY).run(910, HIGH)
    found = latency(chunk)
    assert [wait_of(found, task)["holder"] for task in ("top", "high")] == ["low", "low"]


def test_threads_of_one_name_are_told_apart(run, latency):
    chunk = story(HIGH, TASKS | {LOW: "pool", HIGH: "pool"}).holder(0, LOW, OUTER)
    chunk.wait(0, MUTEX, OUTER).run(0, LOW).ready(90, HIGH).run(90, HIGH)
    assert parts_of(latency(chunk)["waits"][0]["worst"][0]) == {
        "blocked on mutex outer, held by pool (tid 1)": 90}
    text = run(chunk).stdout
    assert "held by pool (tid 1)" in text and "its holder pool (tid 1) was" in text


def test_many_small_preemptions_are_summed_up_as_such(run):
    chunk = story(HIGH, {task: f"task{task}" for task in range(20)}).begin(0, "step")
    for task in range(10, 20):
        chunk.run(10 * task, task).wait(10 * task + 10, DELAY)
    text = run(chunk.run(200, HIGH).end(200, "step")).stdout
    assert "5 smaller parts, mostly ready while other tasks ran" in text


def test_spans_that_move_between_threads_draw_a_warning(run):
    def moving(times):
        chunk = story(LOW)
        for at in range(0, 100 * times, 100):
            chunk.run(at, LOW).begin(at, "job").end(at + 1, "job").begin(at + 2, "job")
            chunk.run(at + 10, HIGH).sampled(at + 10, stream.MAIN).end(at + 20, "job")
        return chunk

    warning = "2 ends of the span 'job' have no begin in their thread"
    for words in (["latency"], ["latency", "--span", "job"], ["report", "--span", "job"]):
        assert run(moving(2), *words).stderr.count(warning) == 1
    # A recording that begins and ends inside a span looks like this.
    assert "no begin" not in run(moving(1)).stderr


def test_the_gate_warns_of_a_gap_that_no_span_crosses(tmp_path):
    core = stream.Core()
    chunks = [core.frame(Timeline(at, HIGH, b"" if at else metadata(TASKS)).begin(at + 1, "step")
                         .end(at + 10, "step")) for at in range(0, 4000, 1000)]
    (tmp_path / "board.data").write_bytes(b"".join(chunks[:1] + chunks[3:]))
    words = ["latency", "-i", tmp_path / "board.data", "--fail-above", "step=1ms"]
    done = bareperf(*words)
    assert "may be missing: there is 1 gap of lost records (2.990 ms)." in done.stdout
    assert "a slower instance may lie in the 1 gap" in done.stderr
    assert "slower instance" not in bareperf(*words, "--time", "0.003001,").stderr
