import pathlib
import shutil

import pytest

from support.command import run

WORKLOAD = pathlib.Path(__file__).parent / "programs/workload.c"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keep the user's stores of programs out of the tests, and the tests out of them."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    (tmp_path / "home").mkdir()


@pytest.fixture(scope="session")
def build_workload(tmp_path_factory):
    def build(*flags, compiler="gcc"):
        program = tmp_path_factory.mktemp("workload") / "workload"
        run([compiler, "-O2", "-pthread", *flags, "-o", program, WORKLOAD])
        return program
    return build


@pytest.fixture(scope="session")
def perf_record(tmp_path_factory):
    """Record a command's user-mode time with Linux perf."""
    def record(flags, *command, status=0):
        path = tmp_path_factory.mktemp("perf") / "perf.data"
        done = run(["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-m", "1024",
                    *flags.split(), "-o", path, "--", *command], status=status, cwd=path.parent)
        return path if done.returncode == 0 else None

    if not shutil.which("perf") or not record("", "true", status=None):
        pytest.skip("Linux perf cannot record here")
    return record
