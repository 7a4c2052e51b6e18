"""Driving a full-screen program in a tmux server of its own."""

import os
import shlex
import tempfile
import time

from support.command import BAREPERF, run

PATIENCE_S = float(os.environ.get("BAREPERF_PATIENCE_S", 60))


class Terminal:
    """Runs bareperf. When that ends, the screen shows "exit status N"."""

    def __init__(self, *words, width=120, height=36, environment=(), standard_input=None):
        # A socket's path must be short, which pytest's folders are not.
        self.folder = tempfile.TemporaryDirectory()
        self.tmux = ["tmux", "-u", "-f", os.devnull, "-S", f"{self.folder.name}/socket"]
        line = shlex.join(["env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8", "TERM=screen-256color",
                           *environment, str(BAREPERF), *map(str, words)])
        if standard_input:
            line = f"cat {shlex.quote(str(standard_input))} | {line}"
        run([*self.tmux, "new-session", "-d", "-x", width, "-y", height, "sh", "-c",
             f"trap : INT; {line}; echo exit status $?; read line"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        run([*self.tmux, "kill-server"], status=None)
        self.folder.cleanup()

    def press(self, *keys):
        """Each is a key as tmux names it, or text to type."""
        run([*self.tmux, "send-keys", *keys])

    def resize(self, width, height):
        run([*self.tmux, "resize-window", "-x", width, "-y", height])

    def screen(self, with_escapes=False):
        return run([*self.tmux, "capture-pane", "-p", *["-e"] * with_escapes]).stdout

    def wait_until(self, holds):
        deadline = time.monotonic() + PATIENCE_S
        while not holds(screen := self.screen()):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen

    def wait_for(self, *texts, without=()):
        """Return the screen once it shows all of `texts` and none of `without`."""
        return self.wait_until(lambda screen: all(text in screen for text in texts) and
                               not any(text in screen for text in without))

    def quit(self):
        self.press("q")
        self.wait_for("exit status 0")
