"""A command that is cut short leaves the earlier file, and nothing beside it."""

import signal
import subprocess
import time

import pytest

from support import command

EARLIER = "an earlier result"


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out/result"
    path.write_text(EARLIER)
    yield path
    assert [other.read_text() for other in path.parent.iterdir()] == [EARLIER]


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "stacks.folded"
    path.write_text("".join(f"main;{'step;' * 50}function_{n} {n + 1}\n" for n in range(100)))
    return path


@pytest.mark.parametrize("words", ["export --format folded", "export --format html",
                                   "report --format json"])
def test_a_limit_on_file_size_is_an_error(recording, output, words):
    done = command.run(["prlimit", "--fsize=1000", command.BAREPERF, *words.split(), "-i",
                        recording, "-o", output], status=1)
    assert "File too large" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGQUIT, signal.SIGUSR1])
@pytest.mark.parametrize("words", ["stat -e task-clock", "record -e page-faults -c 1000000"])
def test_a_signal_removes_the_unfinished_file(output, words, ending):
    with subprocess.Popen(["prlimit", "--core=0", command.BAREPERF, *words.split(), "-o", output,
                           "cat"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while len(list(output.parent.iterdir())) < 2:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(ending)
        assert process.wait(timeout=60) == -ending
