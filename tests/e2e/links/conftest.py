"""Boards, real and pretended, that a test starts for itself on this machine."""

import os
import pty
import socket
import subprocess
import time
import tty

import pytest

from support import command

PATIENCE_S = 120


@pytest.fixture
def start():
    """Return a function that starts a process, which ends with the test at the latest."""
    processes = []

    def start_process(words, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, "errors": "replace", **options}
        processes.append(subprocess.Popen([str(word) for word in words], **options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


class Recorder:
    """A running `bareperf record`."""

    def __init__(self, process, path):
        self.process, self.path = process, path

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert self.process.poll() is None, self.process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def wait_for_bytes(self, size=1):
        self.wait_for(lambda: self.path.exists() and self.path.stat().st_size >= size)

    def finish(self, status=0):
        """Return its standard error."""
        errors = self.process.communicate(timeout=PATIENCE_S)[1]
        assert self.process.returncode == status, errors
        return errors


@pytest.fixture
def record(start, tmp_path):
    def start_recorder(*words, **options):
        path = tmp_path / "board.data"
        return Recorder(start([command.BAREPERF, "record", "-o", path, *words], **options), path)
    return start_recorder


class Port:
    """A listening TCP port."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE_S)
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        connection = self.listener.accept()[0]
        connection.settimeout(PATIENCE_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection


@pytest.fixture
def port():
    port = Port()
    with port.listener:
        yield port


class Cable:
    """A serial line, with the board's end in the test's hands."""

    def __init__(self):
        self.board, self.host = pty.openpty()
        tty.setraw(self.host)
        self.device = os.ttyname(self.host)

    def send(self, data):
        assert os.write(self.board, data) == len(data)

    def unplug(self):
        if self.board is not None:
            os.close(self.board)
            os.close(self.host)
        self.board = None


@pytest.fixture
def cable():
    cable = Cable()
    yield cable
    cable.unplug()
