"""The installed completions, in real interactive shells."""

import os
import re
import select
import subprocess

import pytest

pytestmark = pytest.mark.once

# Each makes Ctrl-T print the line as it stands.
BASH = """bind -x '"\\C-t": echo "<<$READLINE_LINE>>"'"""
ZSH = 'show() { print "<<$BUFFER>>" }; zle -N show; bindkey -e; bindkey "^T" show'
SHELLS = {
    "bash": ("bash --norc -i", f"{BASH}; . $PREFIX/share/bash-completion/completions/bareperf"),
    "bash-completion": ("bash --norc -i", f"{BASH}; . /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh -f -i", f"{ZSH}; fpath+=($PREFIX/share/zsh/site-functions); "
                         "autoload compinit; compinit -u -D"),
}
# What is typed, and what the tab key adds.
CASES = [
    ("rec", "ord"), ("c2c rep", "ort"), ("c2c report --full-s", "ymbols"), ("record --off", "-cpu"),
    ("record --call-graph dw", "arf"), ("record --call-graph=dw", "arf"),
    ("stat -e cycles,task-sw", "itch"), ("report --sort comm,srcl", "ine"),
    ("export --format fol", "ded"), ("report -i earl", "ier.data"),
    ("record -g -F 99 sha256s", "um"), ("record -o earlier.data sha256sum earl", "ier.data"),
]


def read_until(terminal, pattern):
    shown = b""
    while not (found := re.search(pattern, shown)):
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_and_programs(shell, prefix, tmp_path):
    command, setup = SHELLS[shell]
    (tmp_path / "earlier.data").touch()
    ours, theirs = os.openpty()
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": tmp_path, "TERM": "vt100",
                   "PREFIX": prefix, "XDG_DATA_DIRS": prefix / "share"}
    process = subprocess.Popen(["setsid", "--ctty", *command.split()], stdin=theirs, stdout=theirs,
                               stderr=theirs, cwd=tmp_path, env=environment)
    try:
        # Until the line editor is back, the terminal itself would act on control keys.
        os.write(ours, f"{setup}; PS1=read''y:\n".encode())
        read_until(ours, rb"ready:")
        for typed, added in CASES:
            os.write(ours, f"bareperf {typed}\t\x14\x15".encode())
            assert read_until(ours, rb"<<bareperf (.*?)[ ,]?>>")[1].decode() == typed + added
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
