"""Fixtures for reading inputs that a test writes."""

import pytest

from support import command, stream


class Input:
    def __init__(self, path, symbols):
        self.path = path
        self.flags = ["--symbols", symbols] if symbols else []

    def run(self, subcommand, *flags):
        return command.bareperf(subcommand, "-i", self.path, *self.flags, *flags)

    def notices(self):
        return self.run("report", "--format", "json").stderr

    def report(self, *flags):
        return command.report(self.path, *self.flags, *flags)

    def events(self):
        return {event["name"]: (event["samples"], event["period"])
                for event in self.report()["events"]}

    def by(self, key):
        return command.samples_by(key, self.path, *self.flags)

    def stacks(self):
        return command.stacks(self.path, *self.flags)

    def error(self):
        return command.error_line("report", "-i", self.path)


@pytest.fixture
def saved(tmp_path):
    """Return a function that saves bytes or text, with support.stream's symbols unless told."""
    def save(content, symbols=stream.SYMBOLS):
        path = tmp_path / f"input{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        listing = path.with_suffix(".syms")
        listing.write_text(symbols or "")
        return Input(path, symbols and listing)
    return save
