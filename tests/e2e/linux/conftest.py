import os
import pathlib
import shutil
import tempfile

import pytest

from measuring import NOBODY, UNASSIGNED_UID, User
from support.command import BAREPERF, run
from support.machine import need_perf, perf_counts, sysctl

SOURCES = pathlib.Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def programs():
    """A folder that any user can reach, with bareperf and the programs to be measured."""
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        shutil.copy(BAREPERF, folder)
        plain = ["gcc", "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls"]
        for program in ("split", "known", "forbid", "interrupted", "family"):
            run([*plain, "-fomit-frame-pointer", SOURCES / f"{program}.c", "-o", folder / program])
        run([*plain, "-fno-omit-frame-pointer", SOURCES / "split.c", "-o", folder / "split-fp"])
        yield folder


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("XDG_CACHE_HOME", f"{name}/cache")
        yield pathlib.Path(name)


@pytest.fixture
def me(folder, programs):
    if os.geteuid() != 0 and sysctl("perf_event_paranoid") > 2:
        pytest.skip("kernel.perf_event_paranoid forbids this user perf_event_open")
    return User(folder, programs)


@pytest.fixture
def root(folder, programs):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return User(folder, programs)


@pytest.fixture
def ordinary(folder, programs):
    if sysctl("perf_event_paranoid") != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    user = User(folder, programs)
    user.become(NOBODY)
    return user


@pytest.fixture
def privileged_split(root, programs):
    """A copy that runs as a user who owns nothing."""
    if os.statvfs(root.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    path = pathlib.Path(shutil.copy(programs / "split", root.folder / "privileged"))
    os.chown(path, UNASSIGNED_UID, -1)
    path.chmod(0o4755)
    return path


@pytest.fixture
def no_pmu(me):
    need_perf()
    if perf_counts("cycles:u"):
        pytest.skip("needs a machine without hardware counters")


@pytest.fixture
def running():
    """Takes a process that was started, and ends it after the test."""
    processes = []
    yield lambda process: processes.append(process) or process
    for process in processes:
        process.kill()
        process.wait()
        for pipe in filter(None, [process.stdin, process.stderr]):
            pipe.close()
