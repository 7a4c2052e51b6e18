import pathlib

import pytest

from support import machine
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
    machine.need_perf()

    def record(flags, *command):
        path = tmp_path_factory.mktemp("perf") / "perf.data"
        run(["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-m", "1024",
             *flags.split(), "-o", path, "--", *command], cwd=path.parent)
        return path
    return record
