"""The controls of the HTML pages, in headless Chromium and Firefox."""

import json

import pytest

from c2c import memory_file
from c2c.clock_machine import Machine
from support import board_stories, stream
from support.command import BAREPERF, bareperf, run
from support.program import Program
from support.timeline_stream import RUN, TimelineChunk

ROW_HEIGHT = 20
# The sanitizer run has test_page_file.py write the pages.
pytestmark = pytest.mark.once
# For what no browser could show differently.
in_one_browser = pytest.mark.parametrize("window", ["chromium"], indirect=True)


def click_box(page, along, depth, graph="flame"):
    page.click(f"#{graph} canvas", along, (depth + 0.5) * ROW_HEIGHT)
    return page.text(f"#{graph}-status")


def folded(folder, lines, name="stacks"):
    (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder / name


@in_one_browser
def test_table_and_menus_agree_with_the_report(show, known):
    page = show("export", *known.words)
    assert page.own_samples() == known.column("samples")
    assert ["20.00%", "200 ms", "20.00%", "200 ms", "20", "walk", "program"] in page.rows(
        "#functions")
    assert page.rows("#callers") == [["30.00%", "300 ms", "parse"], ["15.00%", "150 ms", "store"]]
    assert "Lost 5" in page.text("#summary") and "were lost" in page.text("#warnings")
    assert page.text("#section") is page.text("#span") is page.text("#scope") is None

    page.click("#callers-0")
    assert page.text("#chosen") == "parse" and page.rows("#callees")[0][2] == "hash"
    page.click("#functions th.name button")
    assert [row[-2] for row in page.rows("#functions")] == sorted(known.column("children"))
    page.choose("#task", "helper")
    assert page.own_samples() == known.column("samples", "--comm", "helper")
    page.click("#reset")
    page.choose("#event", "page-faults")
    assert page.text("#selected") == "7 samples, 21 events"


@in_one_browser
def test_zoom_search_and_inversion(show, known):
    page = show("export", *known.words)
    assert click_box(page, 0.95, 4).startswith("store: 40.00% of the selection · 400 ms")
    assert click_box(page, 0.1, 5).startswith("hash: 15.00%")
    page.step_back()
    assert page.text("#flame-status").startswith("store: 40.00%")
    page.click("#invert")
    assert click_box(page, 0.1, 1).startswith("hash: 45.00%")
    assert click_box(page, 0.9, 2).startswith("store: 15.00%")

    before = page.picture("#flame-canvas")
    page.press("/", "/^(PARSE|hash)$/")
    assert page.text("#matched") == "55.00% match"
    assert [row[-2] for row in page.rows("#functions")] == ["hash", "parse"]
    assert page.picture("#flame-canvas") != before
    page.type("#search", "/(hash/")
    assert page.text("#search-error").startswith("Bad regular expression: unterminated")


def test_reload_back_and_a_copied_link_give_the_same_view(show, known):
    def seen():
        return [page.value(f"#{name}") for name in ("task", "search", "from", "to")] + [
            page.text(f"#{name}") for name in ("selected", "flame-status", "chosen", "command")]

    page = show("export", *known.words)
    whole = seen()
    page.choose("#task", "app")
    one_task = seen()
    page.drag("#lane-canvas", 0.25, 0.5)
    click_box(page, 0.05, 4)
    page.type("#search", "ars", "Tab")
    narrow = seen()
    assert whole != one_task != narrow and narrow[6] == "parse"

    link = page.view()
    page.browser.command("Refresh")
    assert seen() == narrow
    page.browser.open("about:blank")
    page.browser.command("Back")
    assert seen() == narrow
    for _ in range(3):
        page.browser.command("Back")
    assert seen() == one_task
    page.browser.open("about:blank")
    page.browser.open(page.url + link)
    assert seen() == narrow
    page.press(*["Esc"] * 9)
    assert seen() == whole
    page.load("#task=nobody&from=x&zoom=1.2&function=f&pick=run-9&view=5,1&order=__proto__")
    assert seen() == whole


def test_a_range_is_in_the_seconds_of_the_time_flag(show, known, tmp_path):
    page = show("export", *known.words)
    page.drag("#lane-canvas", 0.25, 0.71)
    start, end = page.value("#from"), page.value("#to")
    assert (float(start), float(end)) == pytest.approx((1.2475, 1.7029), abs=0.002)
    assert page.text("#command").endswith(f"--time {start},{end}")
    assert page.own_samples() == known.column("samples", "--time", f"{start},{end}")
    page.click("#magnify")
    page.drag("#lane-canvas", 0.45, 0.7)
    assert list(page.own_samples()) == ["walk"]

    # The new start lies after the old end until that is typed too.
    page.type("#from", "1.8", "Tab")
    assert page.text("#range-error") == "Not applied: From is after To"
    page.press("1.9", "Enter")
    assert (page.value("#from"), page.value("#to")) == ("1.8", "1.9")
    assert page.own_samples() == {"store": 11} and page.text("#range-error") is None
    assert json.loads(page.repeat(tmp_path, "--format", "json"))["events"][0]["samples"] == 11
    page.click("#whole-time")
    page.type("#from", "1.895", "Tab")
    assert page.value("#to") == "" and page.own_samples() == {"store": 10}


def test_the_keyboard_is_enough_in_a_narrow_window(show, known):
    page = show("export", *known.words)
    page.browser.resize(800, 600)
    try:
        assert page.run("return find('#functions th.name').clientWidth;") > 180
        page.focus("#flame")
        page.press(*["Down"] * 4, "Right", "Enter")
        assert page.text("#flame-status").startswith("walk: 20.00%")
        page.press("Tab", "Up")
        assert page.text("#chosen") == "store"
        page.press("Tab", "Enter")
        assert page.text("#chosen") == "main"
        stops = []
        while "theme" not in stops:
            name, is_seen = page.run("""
                const {left, top, width} = document.activeElement.getBoundingClientRect();
                const uppermost = document.elementFromPoint(left + width / 2, top + 5);
                return [document.activeElement.id, document.activeElement.contains(uppermost)];""")
            assert is_seen, name
            stops.append(name)
            page.press("Shift+Tab")
        assert stops[:3] == ["callers", "functions", "flame"] and len(stops) < 15
    finally:
        page.browser.resize(1280, 1000)


@in_one_browser
def test_source_and_instructions_follow_the_filters(show, tmp_path):
    (tmp_path / "work.c").write_text("""volatile int secret;
void _start(void) {
    secret = 1;
    secret = 2; /* </script> */
}
""")
    program = Program(tmp_path, ["_start"])
    run(["gcc", "-g", "-O1", "-nostdlib", "-static-pie", "-o", program.path, tmp_path / "work.c"])
    file = program.recording()
    first = program.address["_start"] - 8
    for time, offset in enumerate([0, 10, 10, 10]):
        file.sample(first + offset, time=time * 10**9)
    file.write(tmp_path / "perf.data")

    page = show("export")
    assert [row for row in page.rows("#source")[1:] if row[0]] == [
        ["25.00%", "1 µs", "1", "3", ""], ["75.00%", "3 µs", "3", "4", ""]]
    assert "--with-source" in page.text("#code-notes")

    page = show("export", "--with-source", view="#to=1")
    assert [row for row in page.rows("#source")[1:] if row[0]] == [
        ["50.00%", "1 µs", "1", "3", "    secret = 1;"],
        ["50.00%", "1 µs", "1", "4", "    secret = 2; /* </script> */"]]
    page.click("#source-4")
    assert page.text("#instructions [aria-selected=true] .text").startswith("movl $0x2,")


def test_a_worst_case_is_one_click_from_its_place_and_its_cause(show, tmp_path):
    (tmp_path / "perf.data").write_bytes(board_stories.inversion())
    (tmp_path / "listing").write_text(stream.SYMBOLS)
    page = show("export", "--symbols", "listing")
    [row] = page.rows("#latency")
    assert row[:7] == ["step", "2", "650 µs", "50 µs", "50 µs", "600 µs", "600 µs"]

    def colour(time, task):
        """Return the name of the colour in a task's lane, while all 1,000 us are in sight."""
        return page.run("""
            const canvas = find('#lane-canvas'), y = find(`#lane-names [title="${b}"]`).offsetTop;
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, -Math.round(a * canvas.width), -y - 2);
            const pixel = copy.getImageData(0, 0, 1, 1).data;
            const found = [...pixel.slice(0, 3)].map(part => part.toString(16).padStart(2, '0'));
            const style = getComputedStyle(canvas);
            return ['task', 'ready', 'blocked', 'interrupt', 'handler'].find(name =>
                style.getPropertyValue(`--${name}`).trim() === `#${found.join('')}`);""",
                        time / 1000, task)

    tick = page.run("return find('#lane-names [title^=irq]').title;")
    assert [colour(time, "control") for time in (150, 270, 320, 500)] == [
        "blocked", "ready", "task", "blocked"]
    assert colour(500, "logger") == "ready" and colour(500, "radio") == "task"
    assert (colour(205, tick), colour(220, tick)) == ("interrupt", "handler")

    def pick(time, task):
        top = page.run("return find(`#lane-names [title=${a}]`).offsetTop;", task)
        page.click("#lane-canvas", time / 1000, top + 10)
        return page.text("#interval")

    assert f"{tick} woke it" in pick(270, "control")
    assert "400 µs 100.0% running · 3 samples 3× checksum ← main" in pick(500, "radio")
    text = pick(500, "control")
    assert "control was blocked on mutex bus_lock" in text and "logger held it" in text
    assert "in filter ← main" in text
    page.press("Right")
    assert "logger woke it" in page.text("#interval")

    page.click("#latency .link")
    assert page.text("#interval-facts").startswith("600 µs · at 0.0003 s")
    assert "Priority inversion: control" in page.text("#inversion")
    page.click("#interval-select")
    assert page.own_samples() == {"checksum": 3, "filter": 1}
    page.focus("#timeline")
    page.press("w" * 12)
    assert page.text("#in-sight") == "3.55 µs in sight"
    before = page.picture("#axis")
    page.press("d" * 3)
    assert page.picture("#axis") != before


def test_the_page_of_a_diff(show, tmp_path):
    folded(tmp_path, ["a;main;parse;hash 500", "a;main;legacy 300", "a;main;store 200"], "old")
    folded(tmp_path, ["a;main;parse;hash 700", "a;main;fresh 100", "a;main;store 200"], "new")
    page = show("diff", "old", "new")
    rows = json.loads(page.repeat(tmp_path, "--format", "json"))["rows"]
    assert [(row[1], row[3], *row[4:]) for row in page.rows("#rows")] == [
        (str(row["before"]["period"]), str(row["after"]["period"]), f"{row['change']:+.2f}%",
         f"{row['noise']:.2f}%", row["verdict"], row["symbol"]) for row in rows]
    page.click("#row-tabs [value=gone]")
    assert [row[-1] for row in page.rows("#rows")] == ["legacy"]
    assert "own cost" in page.text("#colours")

    status = click_box(page, 0.1, 2, "before")
    assert status.startswith("legacy: before 300") and "after absent" in status
    assert page.text("#after-absent") and not page.text("#before-absent")
    page.browser.command("Refresh")
    assert page.text("#before-status") == status and len(page.rows("#rows")) == 1


@in_one_browser
@pytest.mark.parametrize("flags, hit", [([], "work"), (["--absolute"], "all")])
def test_a_diff_of_amounts_draws_both_sides_to_one_scale(show, tmp_path, flags, hit):
    folded(tmp_path, ["a;work 1000"], "old")
    folded(tmp_path, ["a;work 250"], "new")
    page = show("diff", *flags, "old", "new")
    assert click_box(page, 0.27, 1, "after").startswith(f"{hit}:")
    assert click_box(page, 0.23, 1, "after").startswith("work:")


@in_one_browser
def test_the_page_repeats_the_notes_on_its_recording(show, tmp_path):
    unstopped = stream.first_chunk().sample(10, stream.FILTER).sample(20, stream.FILTER)
    (tmp_path / "perf.data").write_bytes(stream.frames(unstopped))
    (tmp_path / "listing").write_text(stream.SYMBOLS)
    note = "perf.data: the stream ends before the measurement stopped"
    page = show("diff", "perf.data", "perf.data", "--symbols", "listing")
    assert page.text("#scope").count(note) == 1
    page = show("export", "--symbols", "listing")
    assert note in page.text("#scope")


@in_one_browser
def test_a_leak_shows_in_bytes_with_the_size_of_the_heap(show, tmp_path):
    (tmp_path / "leak.c").write_text("""#include <stdlib.h>
        void lose(void) { malloc(3000000); }
        int main(void) { void *brief = malloc(5000000); lose(); free(brief); }""")
    run(["gcc", "-g", "-w", "-o", tmp_path / "leak", tmp_path / "leak.c"])
    bareperf("record", "--heap", "./leak", cwd=tmp_path)
    page = show("export", view="#event=live-bytes")
    assert page.text("#selected") == "1 sample, 3 MB (an estimate)"
    assert page.rows("#functions")[0][:6] == ["100.00%", "3 MB", "100.00%", "3 MB", "1", "lose"]
    assert " · 3 MB · " in page.text("#flame-status")
    page.move(page.point("#lane-canvas", 0.001, 30))
    assert page.text("#tooltip").startswith("Heap: 5 MB at")
    page = show("diff", "-e", "live-bytes", "perf.data", "perf.data")
    assert page.text("#summary").count("3 MB (an estimate)") == 2


@in_one_browser
def test_a_range_clips_waits(show, waits):
    page = show("export", *waits.words)
    assert page.text("#selected") == "2 samples, 3.5 s"
    page.load("#from=1.5&to=3.5")
    assert page.own_samples() == {"parse": 1} and page.text("#selected") == "1 sample, 2 s"


@in_one_browser
def test_the_page_says_that_it_is_filtered_and_merged(show, known, tmp_path):
    page = show("export", *known.words, *known.words, "-c", "app,helper", "--through", "store",
                view="#task=helper")
    assert page.text("#scope") == (
        f"Merged from 2 recordings: {known.path}, {known.path}. Exported with --comm app,helper "
        "--through store, which left out 120 samples.")
    assert page.text("#selected").startswith("80 samples")
    assert json.loads(page.repeat(tmp_path, "--format", "json"))["events"][0]["samples"] == 80


@in_one_browser
def test_a_fault_and_the_cost_head_the_page(show, stopped):
    page = show("export", *stopped.words)
    assert page.text("#faults").startswith("The firmware stopped in <b>filter")
    assert "sampling took 3.00% of the CPU" in page.text("#disturbance")


@in_one_browser
def test_firmware_shows_its_tasks_and_interrupts(show, board):
    page = show("export", *board.words)
    assert page.own_samples() == board.column("samples")
    assert "irq/" in page.text("#lane-names")
    page.click("#lane-names [title=logger]")
    assert page.own_samples() == board.column("samples", "--comm", "logger")


@in_one_browser
def test_a_section_can_be_chosen(show, tmp_path):
    first = stream.first_chunk(section=3).sample(10, stream.FILTER).sample(20, stream.FILTER)
    second = stream.Chunk(30, stream.START, section=8).sample(40, stream.CHECKSUM)
    (tmp_path / "stream").write_bytes(stream.frames(first.stop(), second.stop()))
    (tmp_path / "listing").write_text(stream.SYMBOLS)
    page = show("export", "-i", "stream", "--symbols", "listing")
    for section, samples in ("3", {"filter": 2}), ("8", {"checksum": 1}):
        page.choose("#section", section)
        assert page.own_samples() == samples
    assert page.text("#event") is None


@in_one_browser
def test_contended_cache_lines_are_shown_when_there_are_some(show, known, tmp_path):
    file = memory_file.MemoryFile().start()
    file.comm(memory_file.PID, "</script><b>", tid=memory_file.PID + 1)
    for thread in 0, 1:
        file.contend(thread, memory_file.DATA + 8 * thread, times=30)
        file.contend(thread, memory_file.DATA + 4096, times=10)
    page = show("export", "-i", file.write(tmp_path / "memory.data"))
    worst, other = (page.text(f"#lines details:nth-child({rank})") for rank in (1, 2))
    assert "false sharing" in worst and "75.0% of the contended loads (60)" in worst
    assert "true sharing" in other and "</script><b>" in worst
    assert page.text("#lines-method") == "Counted from hardware samples"
    assert set(page.run("return [...find('.bytes').querySelectorAll('.swatch')].map(x => x.title);")
               ) == {"offset 0", "offset 8"}
    assert show("export", *known.words).text("#lines-card") is None


@in_one_browser
def test_contention_seen_by_a_clock_is_called_an_estimate(show, tmp_path):
    recording = Machine(tmp_path, "x86_64").record(
        lambda thread, _: ("bump", memory_file.DATA + 8 * thread))
    page = show("export", "-i", recording)
    assert page.text("#lines-method") == "Estimated from clock samples"
    text = page.text("#lines")
    assert "false sharing" in text and "an estimated 100.0% of the samples wait for it" in text
    assert "contended loads" not in text


@in_one_browser
def test_a_line_with_one_user_seen_gets_no_verdict(show, tmp_path):
    file = memory_file.MemoryFile().start()
    file.contend(0, memory_file.DATA, times=30)
    text = show("export", "-i", file.write(tmp_path / "memory.data")).text("#lines")
    assert "sharing of unknown kind" in text and "null" not in text


@in_one_browser
def test_a_recording_without_contention_or_stacks_says_so(show, tmp_path):
    file = memory_file.MemoryFile().start()
    file.access(0, memory_file.DATA, memory_file.LOAD | memory_file.L1 | memory_file.HIT, times=5)
    page = show("export", "-i", file.write(tmp_path / "memory.data"))
    assert "No contended cache line" in page.text("#scope") and page.text("#lines-card") is None
    assert "have no stacks" in page.text("#scope")
    assert len(page.rows("#functions")) == 1 and page.rows("#callers") == []


@in_one_browser
def test_hostile_names_stay_text(show, hostile, tmp_path):
    page = show("export", *hostile.words)
    assert {"</script><script>window.broken=1</script>", "<!--<img src=x onerror=broken=1>",
            "two\\x0alines", "a\"b'c;d&e]]>"} < set(page.own_samples())
    click_box(page, 0.3, 3)
    assert page.text("#title") == hostile.path.name
    assert page.run("return [window.broken ?? 0, document.images.length, document.scripts.length];"
                    ) == [0, 0, 2]
    for task in "a\"b'c;d&e]]>", "two\\x0alines":
        page.choose("#task", task)
        line = page.text("#command").replace("bareperf", '"$0"', 1)
        done = run(["bash", "-c", f"{line} --format json", BAREPERF])
        assert json.loads(done.stdout)["events"][0]["samples"] == 10


@in_one_browser
def test_what_an_input_lacks_is_not_made_up(show, known, tmp_path):
    page = show("export", "-i", folded(tmp_path, ["main;work 3"]))
    assert "Lost unknown" in page.text("#summary")
    assert page.text("#timeline") is page.text("#instructions") is page.text("#task") is None
    assert show("export", *known.words, "--comm", "nobody").text("#selected") == "0 samples"


@in_one_browser
def test_long_names_are_cut_so_that_they_differ(show, tmp_path):
    padding = "std::allocator<std::pair<std::basic_string<char> const, long>>, " * 3
    names = [f"std::_Hashtable<{padding}{key}, {padding}{value}, {padding}>::{method}"
             for key in ("Key", "Path") for value in ("Row", "Node") for method in ("find", "grow")]
    page = show("export", "-i", folded(tmp_path, [f"app;main;{name} 1" for name in names]))
    shown = {row[-2] for row in page.rows("#functions")}
    assert len(shown) == len(page.rows("#functions")) and max(map(len, shown)) < 60
    assert any(name.endswith("grow ‹Path Row›") for name in shown)
    assert page.text("#chosen") == "std::_Hashtable<…>::find ‹Key Node›"
    assert page.text("#code-title").endswith(page.text("#chosen"))


@in_one_browser
def test_a_tall_graph_and_a_long_table_return_to_their_tops(show, tmp_path):
    deep = ";".join(f"f{depth}" for depth in range(200))
    page = show("export", "-i", folded(tmp_path, [
        f"app;{deep} 30000", *(f"app;main;leaf{index} 1" for index in range(30000))]))
    for control in "#invert", "#reset":
        page.run("find('#flame').scrollTop = 2000;")
        page.click(control)
        assert page.run("return find('#flame').scrollTop;") == 0
    page.focus("#functions")
    page.press("End")
    assert page.text("#functions [aria-selected=true] .name") == page.text("#chosen") == "main"
    assert page.run("return document.querySelectorAll('tr').length;") < 200
    page.press("/", "leaf2999")
    assert len(page.rows("#functions")) == 11


@in_one_browser
def test_the_page_says_where_a_long_timeline_ends(show, tmp_path):
    """Two tasks take 2,000,200 turns of 1 us."""
    def take_turns(chunk):
        chunk.moment(chunk.mark + 1, RUN, 2).moment(chunk.mark + 1, RUN, 1)

    (tmp_path / "perf.data").write_bytes(stream.frames(*(
        TimelineChunk(time, 1, is_first=not time).repeat(take_turns, 100)
        for time in range(0, 2_000_200, 200))))
    assert ("too long for one page, so it ends at 2 s. Export with --time to see a later part"
            in show("export").text("#scope"))
