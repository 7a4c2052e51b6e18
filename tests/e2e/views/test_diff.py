"""diff tells change from noise."""

import json
import random
import xml.etree.ElementTree as xml

import pytest

from support import firmware, stream
from support.command import bareperf, error_line
from support.program import Program

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def folded(tmp_path):
    def write(**counts):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt"
        path.write_text("".join(f"app;main;{name} {count}\n" for name, count in counts.items()))
        return path
    return write


def verdicts(*words):
    rows = json.loads(bareperf("diff", *words, "--format", "json").stdout)["rows"]
    return [(row["symbol"], row["verdict"], round(row["change"], 2)) for row in rows]


def boxes(*words):
    """The name, redness and tooltip of each box in the SVG."""
    for group in xml.fromstring(bareperf("diff", *words, "--format=svg").stdout).iter(f"{SVG}g"):
        tooltip, fill = group.findtext(f"{SVG}title"), group.find(f"{SVG}rect").get("fill")
        yield tooltip.split()[0], int(fill[1:3], 16) - int(fill[5:], 16), tooltip


@pytest.mark.parametrize("flags, cost", [
    ([], "own"), (["--children"], "inclusive"), (["--absolute"], "own")])
def test_the_picture_agrees_with_the_text(folded, flags, cost):
    chance = random.Random(3)

    def draw(names):
        return folded(**{";".join(chance.choices(names, k=chance.randint(1, 4))):
                         chance.randint(50, 400) for _ in range(40)})

    pair = draw("abcdefgh"), draw("bcdefghi")
    colours = {(name, red > 0) for name, red, _ in boxes(*pair, *flags) if abs(red) > 20}
    rows = verdicts(*pair, *flags)
    assert {"new", "gone", "noise"} < {verdict for _, verdict, _ in rows}
    assert colours == {(name, change > 0) for name, verdict, change in rows if verdict != "noise"}
    assert f"function's {cost} cost" in bareperf("diff", *pair, *flags, "--format=svg").stdout


def test_changes_come_first_and_noise_is_named(folded):
    pair = (folded(parse=3000, hash=5000, old=500, store=1500),
            folded(parse=4500, hash=3780, fresh=200, store=1520))
    assert verdicts(*pair) == [("parse", "more", 15), ("hash", "less", -12.2), ("old", "gone", -5),
                               ("fresh", "new", 2), ("store", "noise", 0.2)]
    assert bareperf("diff", *pair).stdout.splitlines()[5].split()[:3] == [
        "30.00%", "45.00%", "+15.00%"]
    assert "parse rose by 15.00%" in error_line("diff", *pair, "--fail-above", "14.9%")
    assert bareperf("diff", *pair, "--fail-above", "15.1").stderr == ""

    redness = {name: red for name, red, _ in boxes(*pair)}
    assert redness["old"] < -20
    assert redness["parse"] > redness["fresh"] > 20 > abs(redness["store"]) > -20 > redness["hash"]


def test_the_same_shares_from_few_samples_prove_nothing(folded):
    pair = folded(parse=3, hash=7), folded(parse=4500, hash=5500)
    assert {verdict for _, verdict, _ in verdicts(*pair)} == {"noise"}
    assert "within noise" in bareperf("diff", *pair, "--fail-above", "5").stderr


@pytest.mark.parametrize("flags", [[], ["--absolute"]])
def test_draws_from_one_program_seldom_differ(folded, flags):
    chance = random.Random(7)
    names = [f"f{rank}" for rank in range(200)]

    def draw():
        drawn = chance.choices(names, [1 / (1 + rank) for rank in range(200)], k=3000)
        return folded(**{name: drawn.count(name) for name in sorted(set(drawn))})

    alarms = sum(verdicts(draw(), draw(), *flags)[0][1] != "noise" for _ in range(20))
    assert alarms <= 1


def test_absolute_sees_what_shares_hide(folded):
    pair = folded(parse=9500, hash=500), folded(parse=19000, hash=500)
    assert "pass --absolute" in bareperf("diff", *pair, "--fail-above", "5").stderr
    assert verdicts(*pair, "--absolute") == [("parse", "more", 95), ("hash", "noise", 0)]
    error_line("diff", *pair, "--absolute", "--fail-above", "5")


def test_functions_match_across_builds(program, tmp_path):
    rebuilt = Program(tmp_path, ["store", "hash_isra_0", "parse", "main", "_start"])
    rebuilt.path.write_bytes(rebuilt.path.read_bytes().replace(b"hash_isra_0", b"hash.isra.0"))
    pair = []
    for build, name, count in (program, "hash", 100), (rebuilt, "hash_isra_0", 300):
        file = build.recording()
        build.sample(file, f"_start;main;{name}", times=count)
        build.sample(file, "_start;main;parse", times=400 - count)
        pair.append(file.write(tmp_path / f"{name}.data"))
    assert verdicts(*pair) == [("hash", "more", 50), ("parse", "less", -50)]
    assert {("main", "noise", 0), ("hash", "more", 50)} <= set(verdicts(*pair, "--children"))


def test_each_firmware_has_its_own_elf_file(tmp_path):
    old, new = (firmware.run(tmp_path, board, split=3, clock=20)
                for board in ("cortex-m4f", "cortex-a7"))
    rows = verdicts(old.capture, new.capture, "--elf", old.elf, "--elf", new.elf)
    assert {verdict for _, verdict, _ in rows} == {"noise"}
    assert set(old.samples_by("symbol")) <= {name for name, _, _ in rows}
    assert "build" in bareperf("diff", old.capture, new.capture, "--elf", old.elf, status=1).stderr


def test_what_cannot_be_compared_is_refused(known, folded, hostile):
    assert "no event 'cpu-clock'" in error_line("diff", hostile.path, folded(main=1))
    assert "two recordings" in error_line("diff", known.path, status=2)
    assert "\x1b" not in bareperf("diff", hostile.path, known.path, "--all").stdout


def test_only_a_compilers_suffixes_are_dropped(folded):
    apart = ["org.llvm.Parser.read", "org.llvm.Writer.emit", "main.part", "f.cold.start", ".cold"]
    clones = ["hash.cold", "hash.constprop.0.isra.12", "hash.part.1.cold.3", "hash.llvm.8812"]
    file = folded(**dict.fromkeys(apart + clones, 10))
    assert {name for name, _, _ in verdicts(file, file)} == {*apart, "hash"}


def test_ids_are_numbers_as_in_the_report(known, folded):
    for file, key, ids in (known.path, "tid", {1, 2}), (folded(main=1), "cpu", {None}):
        done = bareperf("diff", file, file, "--sort", key, "--format", "json")
        assert {row[key] for row in json.loads(done.stdout)["rows"]} == ids


def test_a_box_shows_its_own_change_where_a_callee_hides_it(folded):
    pair = folded(**{"work": 500, "work;helper": 3000}, other=1000), folded(work=3500, other=1000)
    assert "+66.67%" in bareperf("diff", *pair, "--format=svg").stdout
    assert "+66.67%" not in bareperf("diff", *pair, "--format=svg", "--children").stdout


def test_events_match_whatever_their_modifiers(tmp_path):
    for name in ("cpu-clock:pppH", "cpu-clock"):
        (tmp_path / name).write_text(f"a 7 1.000001: 1000 {name}:\n\t10 main (/a)\n\n")
    for pair in (("cpu-clock:pppH", "cpu-clock"), ("cpu-clock", "cpu-clock:pppH")):
        assert bareperf("diff", *pair, cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("control, logger, idle, fails", [
    (260, 100, 1640, True), (130, 50, 820, True),  # slower, and then also recorded for less long
    (40, 100, 1860, False), (40, 100, 1800, False),  # faster, and then also done sooner
    (200, 200, 3600, False), (50, 50, 900, False)])  # the same, for another time
def test_firmware_is_limited_by_its_busy_time(tmp_path, control, logger, idle, fails):
    def write(name, counts):
        chunks = [stream.first_chunk().add(
            stream.task_name(0, b"control"), stream.task_name(1, b"logger"),
            stream.task_name(2, b"idle", flags=1))]
        time = 0
        for task, address in enumerate((stream.FILTER, stream.CHECKSUM, stream.MAIN)):
            for _ in range(counts[task] // 10):
                chunks.append(stream.Chunk(time).add(stream.operand(stream.USE_TASK, task)))
                for time in range(time + 1, time + 11):
                    chunks[-1].sample(time, address)
        (tmp_path / name).write_bytes(stream.frames(*chunks, stream.Chunk(time).stop()))
        return tmp_path / name

    (tmp_path / "symbols").write_text(stream.SYMBOLS)
    done = bareperf("diff", write("old", (100, 100, 1800)), write("new", (control, logger, idle)),
                    "--symbols", tmp_path / "symbols", "--fail-above", 5, status=int(fails))
    assert ("filter rose by 80." in done.stderr) == fails
