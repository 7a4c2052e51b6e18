"""What `make install` gives, used from outside the checkout."""

import os
import re
import shlex

import pytest

from commands import help_texts, long_flags
from support.command import ROOT, run

pytestmark = pytest.mark.once

# A name may be added, under a new version, but never taken away.
EXPORTS = {f"{name}@@BAREPERF_1" for name in """
    LOS_PerfConfig LOS_PerfDataRead LOS_PerfFlushHookReg LOS_PerfInit LOS_PerfNotifyHookReg
    LOS_PerfStart LOS_PerfStop bareperf_count bareperf_elapsed_us bareperf_event_name
    bareperf_start bareperf_status bareperf_stop""".split()}
EXPORTS |= {f"bareperf_{name}@@BAREPERF_2" for name in ("span_begin", "span_end", "spans_armed")}

PROGRAM = """
#include <bareperf.h>
#include <los_perf.h>
int main(void)
{
    bareperf_span_begin("span");
    bareperf_span_end("span");
    return LOS_PerfInit(0, 0) == 0 && LOS_PerfConfig(0) != 0 ? 7 : 1;
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(bareperf 0.1 REQUIRED)
add_executable(user user.c)
target_link_libraries(user bareperf::bareperf)
"""


def test_the_library_exports_the_listed_symbols_and_no_others(prefix):
    [library] = prefix.glob("lib*/libbareperf.so.1")
    symbols = run(["nm", "--dynamic", "--defined-only", "--just-symbols", library]).stdout.split()
    assert set(symbols) - {"BAREPERF_1", "BAREPERF_2"} == EXPORTS
    declared = re.findall(r"(LOS_Perf\w+)\(", (ROOT / "include/los_perf.h").read_text())
    assert set(declared) <= {symbol.partition("@")[0] for symbol in symbols}


@pytest.mark.parametrize("compiler, source", [("gcc", "user.c"), ("g++", "user.cpp")])
def test_pkg_config_builds_a_program(prefix, tmp_path, compiler, source):
    [folder] = prefix.glob("lib*/pkgconfig")
    flags = run(["pkg-config", "--cflags", "--libs", "bareperf"],
                env={**os.environ, "PKG_CONFIG_PATH": folder}).stdout
    assert str(ROOT) not in flags
    (tmp_path / source).write_text(PROGRAM)
    run([compiler, "-Wall", "-Werror", source, *shlex.split(flags)], cwd=tmp_path)
    run([tmp_path / "a.out"], status=7)


def test_find_package_builds_a_program(prefix, tmp_path):
    (tmp_path / "user.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    run(["cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", "."], cwd=tmp_path)
    run(["ninja"], cwd=tmp_path)
    run([tmp_path / "user"], status=7)


def test_the_installed_command_records_a_heap(prefix, tmp_path):
    done = run([prefix / "bin/bareperf", "record", "--heap", "-qN", "printenv", "LD_PRELOAD"],
               cwd=tmp_path)
    assert done.stdout.startswith(f"{prefix}/lib") and done.stderr == ""


def test_every_command_has_a_man_page_with_its_flags_and_examples(prefix):
    names = {"-".join(["bareperf", *words]): text for words, text in help_texts().items()}
    assert {path.stem for path in (prefix / "share/man/man1").iterdir()} == names.keys()
    for name, text in names.items():
        page = run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n",
                    prefix / f"share/man/man1/{name}.1"])
        assert page.stderr == ""
        assert set(long_flags(text)) <= set(page.stdout.split())
        for example in text.partition("examples:\n")[2].splitlines():
            assert example in page.stdout
    assert "--call-graph" in run(["man", "-M", prefix / "share/man", "bareperf", "record"]).stdout
