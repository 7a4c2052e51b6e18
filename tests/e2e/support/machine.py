"""What this machine allows, found out without the command under test."""

import functools
import shutil

import pytest

from support.command import run


def sysctl(name):
    with open(f"/proc/sys/kernel/{name}", encoding="ascii") as file:
        return int(file.read())


@functools.cache
def perf_counts(event):
    if not shutil.which("perf"):
        return False
    done = run(["perf", "stat", "-x,", "-e", event, "true"], status=None)
    return done.returncode == 0 and "<not supported>" not in done.stderr


def need_perf():
    if not perf_counts("cpu-clock:u"):
        pytest.skip("Linux perf is not installed, or may not measure here")


def may_mount():
    return run(["unshare", "--mount", "mount", "-t", "tmpfs", "none", "/mnt"],
               status=None).returncode == 0


def need_mounts():
    if not may_mount():
        pytest.skip("may not mount file systems in a namespace")
