"""The public headers, each alone, as C and as C++."""

import shutil

import pytest

from support.command import ROOT, run

pytestmark = pytest.mark.once

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wundef", "-Werror"]
COMPILERS = pytest.mark.parametrize("compiler", [
    "gcc -xc -std=c11", "g++ -xc++ -std=c++11", "clang -xc -std=c11", "clang -xc++ -std=c++17",
    "arm-none-eabi-gcc -xc -std=c11 -ffreestanding"])


@COMPILERS
def test_los_perf_h_alone_has_the_layout_constants_and_symbols_of_liteos(tmp_path, compiler):
    shutil.copy(ROOT / "include/los_perf.h", tmp_path)
    run([*compiler.split(), *STRICT, f"-I{tmp_path}", "-c", ROOT / "tests/target/los_perf_layout.c",
         "-o", tmp_path / "layout.o"])
    assert set(run(["nm", "-uj", tmp_path / "layout.o"]).stdout.split()) >= {
        "LOS_PerfInit", "LOS_PerfConfig", "LOS_PerfStart", "LOS_PerfStop", "LOS_PerfDataRead",
        "LOS_PerfNotifyHookReg", "LOS_PerfFlushHookReg"}


@COMPILERS
@pytest.mark.parametrize("header", ["bareperf.h", "bareperf_port.h", "bareperf_memory.h"])
def test_the_other_headers_compile_alone(compiler, header):
    run([*compiler.split(), *STRICT, f"-I{ROOT}/include", "-fsyntax-only", "-"],
        input=f'#include "{header}"\n')


def test_a_kernels_own_types_are_used(tmp_path):
    (tmp_path / "los_typedef.h").write_text(
        "#define VOID void\n"
        "typedef unsigned UINT32; typedef char CHAR; typedef unsigned long long BOOL;\n")
    run(["gcc", "-xc", *STRICT, f"-I{tmp_path}", f"-I{ROOT}/include", "-fsyntax-only", "-"],
        input='#include "los_perf.h"\n_Static_assert(sizeof(BOOL) == 8, "");\n')
