"""record --open."""

import os

import pytest

from support.command import bareperf, error_line


def record(folder, browser, *words, status=0):
    return bareperf("record", "--open", *words, cwd=folder, status=status,
                    env={**os.environ, "BROWSER": str(browser)})


def test_the_browser_gets_the_page_and_the_status_is_the_commands(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\ncp "$1" seen.html\n')
    browser.chmod(0o755)
    record(tmp_path, browser, "-o", "-a b;c", "sh", "-c", "exit 3", status=3)
    exported = bareperf("export", "-i", "-a b;c", "--format", "html", cwd=tmp_path).stdout
    assert (tmp_path / "seen.html").read_text() == exported


@pytest.mark.parametrize("command, words", [
    ("./my browser", ["./perf.data.html"]),
    ("./browser  --new-window", ["--new-window", "./perf.data.html"]),
    ("./browser --app=%s -x", ["--app=./perf.data.html", "-x"]),
    ("./none::false:./browser 1:./browser 2", ["1", "./perf.data.html"]),
])
def test_browser_may_have_arguments_and_alternatives(tmp_path, command, words):
    for name in "browser", "my browser":
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@" >>words\n')
        (tmp_path / name).chmod(0o755)
    assert "did not open" not in record(tmp_path, command, "true").stderr
    assert (tmp_path / "words").read_text().splitlines() == words


def test_without_a_browser_the_page_stays(tmp_path):
    warning = record(tmp_path, tmp_path / "none", "true").stderr
    assert "No such file or directory; open ./perf.data.html in a browser" in warning
    assert "<html" in (tmp_path / "perf.data.html").read_text()


def test_a_pipe_is_refused_before_recording(tmp_path):
    assert "must name a file" in error_line("record", "--open", "-o", "-", "touch", "ran",
                                            status=2, cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
