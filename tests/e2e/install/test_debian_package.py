"""The .deb. dpkg installs it under a folder of its own, against this machine's list of packages."""

import json
import os
import pathlib
import re
import shutil

import pytest

from support.command import BUILD_DIR, run

UNIT = "usr/lib/systemd/system/bareperf-agent.service"

pytestmark = [pytest.mark.once,
              pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run(["cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", folder], timeout=500)
    [path] = folder.glob("bareperf_*.deb")
    return path


@pytest.fixture
def installed(package, tmp_path):
    """Return the root folder, and the dpkg command that manages it."""
    root = tmp_path / "root"
    for name in ("info", "updates"):
        (root / "var/lib/dpkg" / name).mkdir(parents=True)
    for name in ("status", "info/format"):
        shutil.copy(f"/var/lib/dpkg/{name}", root / "var/lib/dpkg" / name)
    # The package's scripts run ldconfig, which must not rewrite this machine's cache.
    (tmp_path / "ldconfig").symlink_to(shutil.which("true"))
    dpkg = ["env", f"PATH={tmp_path}:/usr/sbin:/usr/bin:/sbin:/bin", "dpkg", f"--root={root}",
            f"--log={os.devnull}", "--force-not-root", "--force-script-chrootless",
            "--path-include=*"]
    run([*dpkg, "--install", package])
    return root, dpkg


def test_the_package_installs_records_reports_and_goes_again(installed, tmp_path):
    root, dpkg = installed
    assert "install ok installed" in run([*dpkg, "--status", "bareperf"]).stdout
    for name in ("include/los_perf.h", "share/man/man1/bareperf-record.1.gz",
                 "share/zsh/vendor-completions/_bareperf", "share/doc/bareperf/copyright"):
        assert (root / "usr" / name).is_file()

    options = {"cwd": tmp_path, "env": {"PATH": f"{root}/usr/bin:/usr/bin", "HOME": tmp_path}}
    run(["bareperf", "record", "-g", "sh", "-c", "head -c 100M /dev/zero | sha256sum"], **options)
    [event] = json.loads(run(["bareperf", "report", "--sort", "dso", "--format", "json"],
                             **options).stdout)["events"]
    assert "sha256sum" in [row["dso"] for row in event["rows"] if row["samples"] > 10]

    run(["bareperf", "record", "--heap-exact", "sort", "/etc/passwd"], **options)
    assert "sort" in run(["bareperf", "report", "-e", "peak-bytes"], **options).stdout

    run([*dpkg, "--purge", "bareperf"])
    assert not [path for path in (root / "usr").rglob("*") if not path.is_dir()]


def test_the_agents_unit_is_valid_and_not_enabled(installed, tmp_path):
    root, _ = installed
    assert [path.relative_to(root) for path in root.rglob("bareperf-agent.service")] == [
        pathlib.Path(UNIT)]
    assert "systemctl" not in "".join(path.read_text() for path in root.glob("var/**/*.postinst"))
    unit = tmp_path / "bareperf-agent.service"
    unit.write_text((root / UNIT).read_text().replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    assert unit.name not in run(["systemd-analyze", "verify", "--man=no", unit]).stderr


def test_it_depends_on_every_library_that_it_links_or_loads(package, tmp_path):
    run(["dpkg-deb", "--extract", package, tmp_path])
    program = tmp_path / "usr/bin/bareperf"
    # The names of linked libraries are among its strings too.
    libraries = set(re.findall(r"\blib[\w+-]+\.so\.(?:\d+|%d)", run(["strings", program]).stdout))
    assert {"libdw.so.1", "libcapstone.so.%d"} <= libraries
    listed = run(["dpkg-deb", "--show", "--showformat=${Depends},${Recommends}", package]).stdout
    depends = [item.split()[0] for item in listed.split(",")]
    files = run(["dpkg", "--listfiles", *depends]).stdout
    for library in libraries:
        assert f"/{library.removesuffix('%d')}" in files
