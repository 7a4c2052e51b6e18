"""record --open."""

import os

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


def test_without_a_browser_the_page_stays(tmp_path):
    warning = record(tmp_path, tmp_path / "none", "true").stderr
    assert "No such file or directory; open ./perf.data.html in a browser" in warning
    assert "<html" in (tmp_path / "perf.data.html").read_text()


def test_a_pipe_is_refused_before_recording(tmp_path):
    assert "must name a file" in error_line("record", "--open", "-o", "-", "touch", "ran",
                                            status=2, cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
