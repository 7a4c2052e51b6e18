"""The commands and flags, as --help gives them."""

import functools
import re

from support.command import bareperf


@functools.cache
def help_texts(*words):
    """Return {words: help} for a command and all those under it."""
    text = bareperf(*words, "--help").stdout
    texts = {words: text}
    for name in re.findall(r"^  (\w[\w-]*)(?:  +|\n +)[A-Z]", text, re.MULTILINE):
        texts.update(help_texts(*words, name))
    return texts


def long_flags(help_text):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", help_text, re.MULTILINE)
