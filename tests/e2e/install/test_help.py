"""--help, suggestions, and text on a narrow terminal."""

import fcntl
import os
import re
import shlex
import struct
import subprocess
import termios

import pytest

from commands import help_texts, long_flags
from support.command import BAREPERF, bareperf, error_line


def on_terminal(columns, *words):
    """Return the lines that the command shows."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    shown = b""
    with subprocess.Popen([BAREPERF, *words], stdout=theirs, stderr=theirs), \
            open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        try:
            while piece := screen.read(4096):
                shown += piece
        except OSError:  # the end of a terminal's output
            pass
    return shown.decode().splitlines()


def test_every_command_has_help_in_one_style():
    assert {("record",), ("report",), ("c2c", "report")} <= help_texts().keys()
    for words, text in help_texts().items():
        title = " ".join(["bareperf", *words])
        usage, summary, *_, examples = text.split("\n\n")
        assert usage.startswith(f"usage: {title}")
        assert summary[0].isupper() and summary.endswith("."), title
        assert examples.startswith("examples:\n") and title in examples
        assert bareperf("help", *words).stdout == bareperf(*words, "-h").stdout == text


def test_the_examples_use_flags_that_exist():
    for text in help_texts().values():
        for example in re.findall(r"bareperf ([^|&>\n]+)", text.partition("examples:")[2]):
            words = shlex.split(example)
            command = max((known for known in help_texts() if tuple(words[:len(known)]) == known),
                          key=len)
            for flag in words[len(command):]:
                if flag.startswith("./"):
                    break
                if flag.startswith("--") and flag != "--":
                    assert flag.partition("=")[0] in ["--help", *long_flags(help_texts()[command])]


def test_no_command_is_wrong_usage():
    for words in [(), ("c2c",)]:
        assert bareperf(*words, status=2).stderr == help_texts()[words]


@pytest.mark.parametrize("words, meant", [
    ("recrod", "'record'"), ("help stats", "'stat'"), ("c2c reprot", "'report'"),
    ("record --offcpu true", "--off-cpu"), ("record -output x true", "--output"),
    ("stat --halp", "--help"), ("stat -e task-swtich true", "'task-switch'"),
])
def test_a_mistyped_word_gets_a_suggestion(words, meant):
    assert f"did you mean {meant}?" in error_line(*words.split(), status=2)


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_text_fits_the_terminal_and_loses_no_word(columns):
    for words in [*([*command, "--help"] for command in help_texts()), ["list"], ["doctor"]]:
        shown = on_terminal(columns, *words)
        assert " ".join(shown).split() == bareperf(*words).stdout.split()
        # Examples stay whole, so that they can be copied.
        before_examples = "\n".join(shown).partition("examples:")[0]
        assert max(map(len, before_examples.splitlines())) <= columns, words
    counts = on_terminal(columns, "stat", "-r", "2", "true")
    assert max(map(len, counts)) <= columns and "deviation" in " ".join(counts)
