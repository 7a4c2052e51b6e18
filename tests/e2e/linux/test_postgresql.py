"""A real service, from one attach to a report on a machine that has none of its files."""

import pathlib
import re
import signal
import subprocess

import pytest

from measuring import NOBODY, wait_until
from support.bare_root import bare_root
from support.command import BAREPERF, bareperf, run, samples_by, stacks

CLIENTS = 3
INSTALLED = sorted(pathlib.Path("/usr/lib/postgresql").glob("*/bin/pgbench"))


@pytest.fixture
def server(root, running):
    """The postmaster under load. It listens only on a socket in the test's own folder."""
    if not INSTALLED:
        pytest.skip("PostgreSQL is not installed")
    tools = INSTALLED[-1].parent
    root.become(NOBODY)
    root.options["env"] = {name: value for name, value in root.options["env"].items()
                           if not name.startswith("PG")} | {"PGHOST": str(root.folder),
                                                            "PGDATABASE": "postgres"}
    root.run(tools / "initdb", "--no-sync", "--no-locale", "-D", "data")
    with open(root.folder / "log", "w", encoding="ascii") as log, subprocess.Popen(
            [tools / "postgres", "-D", "data", "-k", root.folder, "-h", "", "-F"], stderr=log,
            **root.options) as postmaster:
        try:
            wait_until(lambda: root.run(tools / "pg_isready", status=None).returncode == 0)
            root.run(tools / "pgbench", "--initialize")
            load = running(root.start(tools / "pgbench", "-c", CLIENTS, "-T", 600, "-P", 1, "-n",
                                      stdout=subprocess.DEVNULL))
            assert "progress" in load.stderr.readline()
            yield postmaster.pid
        finally:
            postmaster.send_signal(signal.SIGQUIT)


@pytest.mark.once
def test_one_attach_gives_an_archive_that_opens_anywhere(root, server, tmp_path):
    said = root.run("bareperf", "stat", "-P", server, "--duration", "1").stderr
    assert re.search(r"postgres \(\d+\).* run: bareperf stat --with-children -P", said)

    root.record("-g", "-P", server, "--with-children", "--duration", "2")
    assert len(samples_by("pid", root.data, "--through", "PortalRun")) == CLIENTS
    found = stacks(root.data)
    whole = sum(n for stack, n in found.items() if "PostmasterMain" in stack)
    assert whole > 0.95 * sum(found.values())

    empty = bare_root(tmp_path / "root")
    bareperf("archive", "-i", root.data, "-o", empty / "packed")
    view = ["export", "--format", "folded", "-i"]
    there = run(["chroot", empty, BAREPERF, *view, "/packed"]).stdout
    assert there == bareperf(*view, root.data).stdout
    assert re.search(";PostgresMain;.*PortalRun;.*standard_ExecutorRun;", there)
