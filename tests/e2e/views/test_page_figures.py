"""On seeded random profiles, each figure of the page equals that of the command that it shows."""

import array
import collections
import json
import random
import urllib.parse

import pytest

from support import board_stories, perf_file, stream
from support.command import run
from support.page import number
from support.program import Program

pytestmark = [pytest.mark.once, pytest.mark.parametrize("window", ["chromium"], indirect=True)]

NAMES = [f"f{index}" for index in range(6)]
SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void mix(int by) {
    sink += by;
    sink ^= by;
}
""" + "".join(f"""void {name}(int by) {{
    sink = {index};
    mix(by);
    sink *= 3;
}}
""" for index, name in enumerate(["_start", *NAMES]))
# A machine that has been up for so long that its nanoseconds need more than 53 bits.
START = 2**53 + 12345
LENGTH = 40_000
THREADS = {1: "app", 2: "worker", 3: "worker", 4: "with, comma"}


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    program = Program(folder)
    (folder / "code.c").write_text(SOURCE)
    run(["gcc", "-g", "-O1", "-nostdlib", "-static-pie", "-o", program.path, folder / "code.c"])
    lines = (line.split() for line in run(["nm", "-S", program.path]).stdout.splitlines())
    program.extent = {words[3]: range(start + 1, start + int(words[1], 16))
                      for words in lines if len(words) == 4
                      for start in [program.base + int(words[0], 16)]}
    return program


def random_recording(code, chance, path):
    """Times are few, so that many samples lie just at the ends of a range."""
    file = code.recording()
    clock = file.events[0]
    waits = file.event("offcpu-time", fields=clock.fields, config=10)
    for tid, name in THREADS.items():
        code.start(file, tid, name)
    for _ in range(500):
        stack = ["_start", *chance.choices(NAMES, k=chance.randrange(7))]
        chain = [chance.choice(code.extent[name]) for name in reversed(stack)]
        event = chance.choice([clock, clock, waits])
        file.sample(chain[0], chain=[perf_file.CONTEXT_USER, *chain], event=event,
                    pid=chance.choice(list(THREADS)), cpu=chance.randrange(2),
                    time=START + chance.randrange(0, LENGTH, 500),
                    period=chance.randrange(0, 9000, 500) + (event is clock))
    return file.write(path)


def random_view(chance):
    view = {"event": chance.choice(["cpu-clock", "offcpu-time"]),
            "function": chance.choice(NAMES)}
    if chance.random() < 0.7:
        tid = chance.choice(list(THREADS))
        view |= {"task": THREADS[tid], **({"tid": tid} if chance.random() < 0.5 else {})}
    if chance.random() < 0.8:
        ends = chance.randrange(0, LENGTH // 2, 500), chance.randrange(LENGTH // 2, LENGTH, 500)
        view |= {name: f"{(START + end) // 10**9}.{(START + end) % 10**9:09}"
                 for name, end in zip(["from", "to"], ends)}
    return view


def share(part, whole):
    return pytest.approx(100 * part / whole, abs=0.00501)


def percent(text):
    return float(text.rstrip("%"))


def check_functions(page, event, unit_ns=1):
    assert number(page.text("#selected")) == event["samples"] > 0
    assert {row[5]: [percent(row[0]), number(row[1]), percent(row[2]), number(row[3]),
                     number(row[4])] for row in page.rows("#functions", exact=True)} == {
        row["symbol"]: [share(row["period"], event["period"]), row["period"] * unit_ns,
                        share(row["children"], event["period"]), row["children"] * unit_ns,
                        row["samples"]]
        for row in event["rows"]}


def check_neighbours(page, folder):
    chosen = page.text("#chosen")
    for side in "callers", "callees":
        [event] = json.loads(page.repeat(folder, f"--{side}", "-g0", "--format=json"))["events"]
        [row] = (row for row in event["rows"] if row["symbol"] == chosen)
        assert {name: number(amount) for _, amount, name in page.rows(f"#{side}", exact=True)
                if not name.startswith("task ")} == {
            step["symbol"]: step["period"] for step in row[side] if step["depth"] == 1}


def check_code(page, folder):
    [function] = json.loads(page.repeat(folder, "--format", "json", page.text("#chosen"),
                                        verb="annotate"))["functions"]
    assert {int(row[3]): (number(row[1]), int(row[2]))
            for row in page.rows("#source", exact=True)[1:] if row[0]} == {
        line["line"]: (line["period"], line["samples"])
        for line in function["lines"] if line["samples"]}
    assert [(f"0x{row[3]}", int(row[2] or 0)) for row in page.rows("#instructions")] == [
        (step["address"], step["samples"]) for step in function["instructions"]]


def check_flame(page, folder):
    """Walks down the widest boxes."""
    lines = page.repeat(folder, "--format", "folded", "--weight", "samples",
                        verb="export").splitlines()
    through = collections.Counter()
    for stack, count in (line.rsplit(" ", 1) for line in lines):
        frames = stack.split(";")
        for depth in range(len(frames)):
            through[tuple(frames[:depth + 1])] += int(count)
    path = ()
    for status in page.run("""
            return Array.from({length: 4}, () => {
                find('#flame').dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown'}));
                return find('#flame-status').textContent;
            }).filter((status, i, all) => status !== all[i - 1]);"""):
        path += (status.split(":")[0].removeprefix("task "),)
        assert number(status.split(" · ")[2]) == through[path]
    assert len(path) > 1


@pytest.mark.parametrize("seed", range(2))
def test_random_selections(show, code, tmp_path, seed):
    chance = random.Random(seed)
    random_recording(code, chance, tmp_path / "perf.data")
    page = show("export", *["--through", "f1,f2", "-C", "1", "--tid", "1-4"] * seed)
    for _ in range(4):
        view = random_view(chance)
        page.run("location.hash = a;", urllib.parse.urlencode(view))
        command = page.text("#command")
        assert ("--time" in command) == ("from" in view) and view["event"] in command
        [event] = json.loads(page.repeat(tmp_path, "--format=json"))["events"]
        check_functions(page, event)
        check_neighbours(page, tmp_path)
        check_flame(page, tmp_path)
        if not page.text("#code-title").startswith("0 "):
            check_code(page, tmp_path)


def check_latency(page, folder):
    latency = json.loads(page.repeat(folder, "--format", "json", selector="#latency-command"))
    for table in "spans", "tasks", "interrupts", "waits":
        page.run("find(`#latency-tabs [value=${a}]`).click();", table)
        expected = (row.get("duration", row.get("wakeup")) for row in latency[table])
        assert sorted(list(map(number, row[1:7])) for row in page.rows("#latency", exact=True)
                      ) == sorted(list(figures.values()) for figures in expected), table


@pytest.mark.parametrize("seed", range(2))
def test_random_selections_of_a_timeline(show, tmp_path, seed):
    chance = random.Random(seed)
    (tmp_path / "perf.data").write_bytes(board_stories.RandomBoard(chance).stream(12, 5))
    (tmp_path / "listing").write_text(stream.SYMBOLS)
    page = show("export", "--symbols", "listing", *["--time", "0.002,0.03"] * seed)
    for view in [{}, {"task": "radio"}, {"span": "read bus"}, {"span": "step", "slower": "90us"}]:
        ends = chance.randrange(2000, 9000), chance.randrange(20000, 30000)
        view |= {name: f"{end / 1e6:.6f}" for name, end in zip(["from", "to"], ends) if view}
        page.run("location.hash = a;", urllib.parse.urlencode(view))
        assert ("--span" in page.text("#command")) == ("span" in view)
        [event] = json.loads(page.repeat(tmp_path, "--format=json"))["events"]
        check_functions(page, event, unit_ns=1000)
        check_latency(page, tmp_path)


@pytest.mark.parametrize("count, is_exact", [(600_000, True), (2_000_100, False)])
def test_a_range_among_very_many_samples(show, program, tmp_path, count, is_exact):
    file = program.recording(fields=perf_file.IP | perf_file.TIME | perf_file.TID)
    file.sample(program.address["main"])
    words = array.array("Q", file.records.pop()) * count
    words[3::4] = array.array("Q", range(0, 10**6 * count, 10**6))
    file.records.append(words.tobytes())
    file.write(tmp_path / "perf.data")
    page = show("export", view="#from=100.0001&to=100.4001")
    [event] = json.loads(page.repeat(tmp_path, "--format", "json"))["events"]
    assert number(page.text("#selected")) == event["samples"]
    if is_exact:
        assert event["samples"] == 400 and page.text("#snap") is None
    else:
        assert "widened to whole slots" in page.text("#snap")
