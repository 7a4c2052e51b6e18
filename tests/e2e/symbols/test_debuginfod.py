"""Debug files from Debian's debuginfod, on loopback."""

import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from support.command import bareperf, run, samples_by
from support.elf_program import addresses, build_id, compile_text, recording_of

SOURCE = """
static __attribute__((noinline)) int hidden(volatile int *n) { return *n * 3; }
int main(int n) { return hidden(&n) + 1; }
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's address, and a program of each style of build id that it has indexed."""
    if not shutil.which("debuginfod"):
        pytest.skip("debuginfod is not installed")
    folder = tmp_path_factory.mktemp("served")
    programs = {style: compile_text(folder / style, SOURCE, "-O1", "-g", f"-Wl,--build-id={style}")
                for style in ("sha1", "md5")}
    port = free_port()
    command = ["debuginfod", "-F", "-p", str(port), "-d", ":memory:", "-c1", "-C2", folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          env={"PATH": "/usr/bin:/bin"}) as server:
        url = f"http://127.0.0.1:{port}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        waiting, deadline = list(programs.values()), time.monotonic() + 60
        try:
            while waiting:
                try:
                    direct.open(f"{url}/buildid/{build_id(waiting[-1]).hex()}/debuginfo").close()
                    waiting.pop()
                except OSError:
                    assert time.monotonic() < deadline
                    time.sleep(0.1)
            yield url, programs
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def stripped_copy(program, folder):
    copy = folder / program.name
    run(["strip", "-o", copy, program])
    return copy, recording_of(copy, [addresses(program)["hidden"]],
                              identity=build_id(program).ljust(20, b"\0"))


@pytest.mark.parametrize("style", ["sha1", "md5"])
def test_a_stripped_program_gets_its_names_only_when_servers_are_named(
        served, tmp_path, monkeypatch, style):
    url, programs = served
    _, recording = stripped_copy(programs[style], tmp_path)
    assert "hidden" not in samples_by("symbol", recording)
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    assert samples_by("srcline", recording) == {f"{style}.c:2": 1}


def test_a_missing_program_is_downloaded_and_can_be_annotated(served, tmp_path, monkeypatch):
    url, programs = served
    copy, recording = stripped_copy(programs["sha1"], tmp_path)
    copy.unlink()
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    assert "ret" in bareperf("annotate", "-i", recording, "--stdio", "hidden").stdout


def test_a_server_that_is_down_is_one_warning(served, tmp_path, monkeypatch):
    copy, recording = stripped_copy(served[1]["sha1"], tmp_path)
    copy.unlink()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = bareperf("report", "-i", recording)
    assert done.stderr.count("debuginfod failed for sha1") == 1 and "1 sample" in done.stdout
