"""Verdicts from clock samples, on made-up recordings of real code, so that they repeat exactly."""

import random

import pytest

from clock_machine import CODE, Machine
from memory_file import DATA, c2c_json, c2c_text
from support.command import error_line


@pytest.fixture(scope="module", params=CODE)
def machine(request, tmp_path_factory):
    return Machine(tmp_path_factory.mktemp(request.param), request.param)


def findings(recording):
    return [(line["verdict"], int(line["address"], 16),
             sorted({(access["offset"], access["symbol"]) for access in line["accesses"]}))
            for line in c2c_json(recording)["lines"]]


def test_neighbours_share_falsely(machine):
    recording = machine.record(lambda thread, _: ("bump", DATA + 8 * thread))
    assert findings(recording) == [("false-sharing", DATA, [(0, "bump"), (8, "bump")])]
    assert not {"totals", "lcl_hitm"} & {*c2c_json(recording), *c2c_json(recording)["lines"][0]}
    assert "hitm" not in c2c_text(recording, "--stdio").lower()


def test_one_word_is_shared_truly(machine):
    recording = machine.record(lambda *_: ("bump", DATA + 72))
    assert findings(recording) == [("true-sharing", DATA + 64, [(8, "bump")])]


def test_both_kinds_on_one_line_are_mixed(machine):
    recording = machine.record(lambda thread, tick: ("bump", DATA + tick % 2 * 8 * (thread + 1)))
    assert verdicts(recording) == ["mixed"]


def test_an_index_is_scaled(machine):
    recording = machine.record(lambda thread, _: ("indexed", DATA, 3 * thread))
    assert findings(recording) == [("false-sharing", DATA, [(4, "indexed"), (16, "indexed")])]


def test_a_load_that_overwrites_its_base_keeps_its_address(machine):
    recording = machine.record(lambda thread, _: ("chase", 77, DATA) if thread else ("bump", DATA))
    assert findings(recording) == [("false-sharing", DATA, [(0, "bump"), (8, "chase")])]


def test_the_costlier_line_comes_first(machine):
    recording = machine.record(
        lambda thread, tick: ("bump", DATA + 8 * thread + (0 if tick % 100 < 30 else 640)))
    assert [finding[1] for finding in findings(recording)] == [DATA + 640, DATA]


@pytest.mark.parametrize("activity", [
    lambda thread, _: ("bump", DATA + 64 * thread),
    lambda thread, _: ("read", DATA + 8 * thread),
    lambda thread, tick: ("bump" if tick // 50 % 2 == thread else "idle", DATA + 8 * thread),
], ids=["padded", "read-only", "in turns"])
def test_harmless_sharing_is_not_accused(machine, activity):
    assert findings(machine.record(activity)) == []


def verdicts(recording):
    return [finding[0] for finding in findings(recording)]


def job_of(thread, turn):
    """Five jobs go round two threads, and none follows itself."""
    return (2 * turn + thread) % 5


@pytest.mark.parametrize("job_ns", [100_000, 1_000_000, 50_000_000])
def test_jobs_that_move_between_threads_share_falsely(machine, job_ns):
    recording = machine.record(lambda thread, turn: ("bump", DATA + 8 * job_of(thread, turn)),
                               tick_ns=job_ns)
    [line] = c2c_json(recording)["lines"]
    assert line["verdict"] == "false-sharing"
    assert line["advice"].startswith("Separate offset 0 from offset 8; and from offset 16")


def test_padded_jobs_that_sometimes_pass_straight_to_the_other_thread_are_not_accused(machine):
    """The threads trade their jobs every 80 ms, and work on them in every second spell of 2 ms."""
    def activity(thread, spell):
        is_busy = (spell + spell // 40) % 2
        return "bump" if is_busy else "idle", DATA + 64 * ((spell // 40 + thread) % 2)

    assert verdicts(machine.record(activity, tick_ns=2_000_000)) == []


@pytest.mark.parametrize("seed", range(4))
def test_padded_jobs_that_are_handed_on_after_a_short_rest_are_not_accused(machine, seed):
    """Each of five jobs is worked on for 60 µs, rests for 90, and goes to the other thread."""
    def handed_on(thread, half):
        return "bump", DATA + 64 * (((half + thread) // 2 * 2 - thread) % 5)

    def at_random(*_):
        return "bump", DATA + 64 * chance.randrange(5)

    chance = random.Random(seed)
    assert verdicts(machine.record(handed_on, seed=seed, tick_ns=30_000)) == []
    assert verdicts(machine.record(at_random, seed=seed)).count("true-sharing") >= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_job_that_changes_threads_a_few_times_is_not_accused(machine, seed):
    """As a goroutine on a busy machine: three times, it has 3 ms in each thread in a row."""
    def activity(thread, spell):
        is_handed_on = spell in (20 + thread, 60 + thread, 100 + thread)
        stays = thread == 0 and 30 <= spell < 50
        return "bump" if is_handed_on or stays else "idle", DATA

    assert verdicts(machine.record(activity, seed=seed, tick_ns=3_000_000)) == []


@pytest.mark.parametrize("seed", range(4))
def test_counters_that_any_thread_may_use_at_any_time_are_shared_truly(machine, seed):
    chance = random.Random(seed)
    recording = machine.record(lambda *_: ("bump", DATA + 8 * chance.randrange(2 + 2 * seed)),
                               seed=seed)
    assert verdicts(recording) == ["true-sharing"]


def test_a_total_beside_the_jobs_counters_is_still_shared_truly(machine):
    chance = random.Random(1)
    recording = machine.record(
        lambda thread, turn: ("bump", DATA + 8 * chance.choice([job_of(thread, turn), 5])),
        tick_ns=2_000_000)
    [line] = c2c_json(recording)["lines"]
    assert line["verdict"] == "mixed" and "contend for offset 40," in line["advice"]


@pytest.mark.parametrize("cell_size, has_jobs, expected", [
    (8, True, ["false-sharing"]), (64, True, []), (8, False, ["true-sharing"]),
    (64, False, ["true-sharing"])])
def test_jobs_that_each_have_a_column_of_an_array(machine, cell_size, has_jobs, expected):
    chance = random.Random(1)

    def activity(thread, turn):
        column = job_of(thread, turn) if has_jobs else chance.randrange(5)
        return "bump", DATA + cell_size * (5 * chance.randrange(64) + column)

    assert verdicts(machine.record(activity, tick_ns=500_000)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_turns_of_100_microseconds_are_told_from_being_there_half_of_the_time(machine, seed):
    chance = random.Random(seed)

    def in_turns(thread, microsecond):
        """A sample is stamped a little after its thread has stopped."""
        turn = (microsecond - chance.randrange(30)) // 100
        return "bump" if turn % 2 == thread else "idle", DATA + 8 * thread

    def at_random(thread, _):
        return chance.choice(["bump", "idle"]), DATA + 8 * thread

    assert verdicts(machine.record(in_turns, seed=seed, tick_ns=1000)) == []
    assert verdicts(machine.record(at_random, seed=seed)) == ["false-sharing"]


@pytest.mark.parametrize("together", [None, 600])
def test_a_finding_says_when_the_threads_seldom_ran_together(machine, together):
    recording = machine.record(lambda thread, _: ("bump", DATA + 8 * thread), ticks=2000,
                               together=together)
    text = " ".join(c2c_text(recording).split())
    assert "were at accesses to this line" in text and "waiting" not in text.lower()
    assert ("seldom ran at the same time" in text) == bool(together)


def test_a_clean_result_says_what_the_samples_cover(machine):
    recording = machine.record(lambda thread, tick: ("bump" if tick % 4 else "idle", DATA + thread),
                               cpus=(0, 0))
    assert findings(recording) == []
    text = " ".join(c2c_text(recording).split())
    assert "75% had an address" in text and "never seen running at the same time" in text


def test_samples_without_a_cpu_are_refused_and_not_called_clean(machine):
    recording = machine.record(lambda thread, _: ("bump", DATA + 8 * thread), fields=0)
    assert "a CPU" in error_line("c2c", "report", "-i", recording)
