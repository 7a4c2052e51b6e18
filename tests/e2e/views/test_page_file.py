"""What goes into a page's file. These need no browser, so they run under the sanitizers too."""

import json
import re

import pytest

from support import board_stories, stream
from support.command import bareperf, error_line, run
from support.program import Program
from support.timeline_stream import BEGIN, END, TimelineChunk


def page_of(*words, **options):
    """Return the page's text, and the data in it."""
    text = bareperf(*words, "--format", "html", **options).stdout
    return text, json.loads(re.search(r'type="application/json">(.*?)</script>', text, re.S)[1])


def test_sources_go_in_only_on_request(known, program, tmp_path):
    line = "void parse(void)"
    text, data = page_of("export", *known.words)
    assert line not in text and [file["path"] for file in data["source_files"]] == [
        str(program.path.with_suffix(".c"))]
    assert line in page_of("export", *known.words, "--with-source")[0]

    (tmp_path / "program.c").write_text("moved\n" * 6)
    text, _ = page_of("export", *known.words, "--source-dir", tmp_path)
    assert '"moved"' in text and line not in text
    assert "only --format html" in error_line("export", "--format=svg", "--with-source", status=2)


def test_a_diff_says_which_side_a_warning_is_about(known, program, tmp_path):
    file = program.recording()
    program.sample(file, "_start;main", times=3, period=10**7)
    _, data = page_of("diff", file.write(tmp_path / "whole.data"), known.path)
    [loss] = (text for text in data["warnings"] if "were lost" in text)
    assert loss.startswith("After: ")


def test_the_page_holds_what_latency_and_diff_say(tmp_path):
    (tmp_path / "perf.data").write_bytes(board_stories.inversion())
    (tmp_path / "listing").write_text(stream.SYMBOLS)

    def both(*words, verb):
        words = (*words, "--symbols", "listing")
        return (page_of(*words, cwd=tmp_path)[1],
                json.loads(bareperf(verb, *words[1:], "--format=json", cwd=tmp_path).stdout))

    data, latency = both("export", "--time", "0.0002,", verb="latency")
    assert data["latency"] == latency and latency["inversions"]
    assert None not in data["inversion_episodes"]
    data, diff = both("diff", "perf.data", "perf.data", verb="diff")
    assert data["spans"] == diff["spans"] != []
    assert [row["before"] for row in data["rows"]] == [row["before"] for row in diff["rows"]]


def test_functions_past_the_budget_for_code_keep_their_lines(tmp_path):
    program = Program(tmp_path, ["_start"])
    (tmp_path / "cold.c").write_text("void cold(void) {}\n")
    (tmp_path / "hot.c").write_text('void _start(void) { __asm__(".fill 30000, 1, 0x90"); }\n')
    run(["gcc", "-g", "-nostdlib", "-static-pie", "-o", program.path, "hot.c", "cold.c"],
        cwd=tmp_path)
    file = program.recording()
    for offset in 0, 0, 30000:
        file.sample(program.address["_start"] + offset)
    file.write(tmp_path / "perf.data")

    def lacks_code(*flags):
        _, data = page_of("export", *flags, cwd=tmp_path)
        assert data["source_files"][1]["path"].endswith("cold.c")
        return any("annotate has this one's" in text for text in data["texts"])

    assert lacks_code() and not lacks_code("--with-source")


def test_the_files_tried_for_symbols_stay_out_of_the_page(known):
    assert "found" in bareperf("export", "--format=html", "-v", *known.words).stderr
    assert page_of("export", "-v", *known.words)[1]["notes"] == []


@pytest.mark.once
def test_spans_past_the_end_of_the_timeline_count_and_the_worst_is_kept(tmp_path):
    """A span of 1 us begins every 2 us, and then comes a long one."""
    def step(chunk):
        return chunk.span(chunk.mark + 1, BEGIN, b"step").span(chunk.mark + 1, END, b"step")

    most, count = 2_000_000, 2_000_200
    # The first of each chunk also states the name.
    chunks = [step(TimelineChunk(time, 1, is_first=not time)).repeat(step, 199)
              for time in range(0, 2 * count, 400)]
    chunks[-1].span(2 * count + 1, BEGIN, b"step").span(2 * count + 51, END, b"step")
    (tmp_path / "perf.data").write_bytes(stream.frames(*chunks))
    _, data = page_of("export", cwd=tmp_path)
    assert int(data["start_ns"]) + data["cut_ns"] == (2 * most + 1) * 1000
    assert data["episodes"]["count"] == most + 1
    [row] = data["latency"]["spans"]
    assert (row["duration"]["count"], row["duration"]["max_ns"]) == (count + 1, 50_000)
