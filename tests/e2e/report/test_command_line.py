"""Mistakes get one clear line, the right status, and harm no file."""

import signal

import pytest

from support.command import bareperf, error_line, read_one_line


@pytest.mark.parametrize("words, cause", [
    ("reprot", "did you mean 'report'"),
    ("report --srot symbol", "did you mean --sort"),
    ("report -Q", "unknown flag -Q"),
    ("report --sort", "--sort: needs a value"),
    ("report --sort colour", "'colour' is not one of comm,"),
    ("report --sort comm,,dso", "empty item"),
    ("report --pid 3-1", "'3-1' is not an id"),
    ("report --cpu 0-4000000000", "more than"),
    ("report --time 2,1", "ends before it starts"),
    ("report --time 99999999999999999999,", "not START,END"),
    ("report --rows -1", "not a whole number"),
    ("report --percent-limit nan", "not a number"),
    ("report --stdio=yes", "takes no value"),
    ("report --format xml", "'xml' is not one of text, json"),
    ("report perf.data", "unexpected 'perf.data'"),
    ("export", "needs --format"),
])
def test_wrong_usage(words, cause):
    assert cause in error_line(*words.split(), status=2)


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), (b"", "empty"), (b"\x7fELF" + bytes(60), "--elf"),
    (bytes(range(256)), "not a recording"), (b"\x1f\x8b\x08garbage", "cannot decompress")])
def test_a_file_of_another_kind_leaves_the_earlier_output(tmp_path, content, cause):
    path, output = tmp_path / "input", tmp_path / "output"
    if content is not None:
        path.write_bytes(content)
    output.write_text("earlier")
    line = error_line("export", "--format", "folded", "-i", path, "-o", output)
    assert str(path) in line and cause in line
    assert output.read_text() == "earlier"


@pytest.fixture
def recording(program, tmp_path):
    file = program.recording()
    program.sample(file, "_start;main;hash", 5000)
    return file.write(tmp_path / "perf.data")


def test_perf_data_is_the_default_input(recording):
    assert "hash" in bareperf("report", cwd=recording.parent).stdout


def test_an_unknown_event_lists_the_known_ones(recording):
    assert "it has cpu-clock" in error_line("report", "-i", recording, "-e", "cycles")


@pytest.mark.parametrize("command", [["report"], ["script"], ["export", "--format", "folded"]])
def test_the_recording_cannot_be_its_own_output(recording, command):
    before = recording.read_bytes()
    assert "would replace" in error_line(*command, "-i", recording, "-o", recording, status=2)
    assert recording.read_bytes() == before


def test_a_full_disk_is_reported(recording):
    assert "No space left" in error_line("script", "-i", recording, "-o", "/dev/full")


def test_a_closed_pipe_ends_quietly(recording):
    status, line, errors = read_one_line("script", "-i", recording)
    assert (status, errors) == (-signal.SIGPIPE, "") and line.startswith("app")
