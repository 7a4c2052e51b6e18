"""Taking the target library into a firmware project, with the quick start's own code."""

import json
import os
import pathlib
import re
import shutil

import pytest

from support import firmware, plain_firmware
from support.command import BUILD_DIR, ROOT, bareperf, run
from support.firmware import SPLIT, on
from support.plain_firmware import append, code_block

pytestmark = pytest.mark.once

STAGES = {"read_sensors": 60, "update_motors": 30, "draw_display": 10}
CORTEX_M0 = ["arm-none-eabi-gcc", "-mcpu=cortex-m0plus", "-mthumb"]


@pytest.fixture
def clone(tmp_path):
    """A copy of this tree with nothing built."""
    return shutil.copytree(ROOT, tmp_path / "bareperf",
                           ignore=shutil.ignore_patterns("build", ".git", "tests"))


@pytest.fixture
def project(tmp_path):
    return plain_firmware.copy_to(tmp_path)


def check_profile(elf):
    result = plain_firmware.record(elf)
    assert result.warnings() == ""
    stacks = result.stacks()
    assert sum(stacks.values()) > 2900
    assert {stack[:2] for stack in stacks} == {("main", "Reset_Handler")}
    under = {stage: sum(count for stack, count in stacks.items() if stage in stack)
             for stage in STAGES}
    assert firmware.shares(under) == pytest.approx(STAGES, abs=2)


def test_fetch_content_builds_the_target_library_and_nothing_else(clone, project):
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init -b main", "add .", "commit -m Copy"):
        run([*git, *words.split()])
    append(project / "CMakeLists.txt",
           code_block("cmake").replace("/path/to/bareperf", clone.as_uri()))
    (project / "toolchain.cmake").write_text("""
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m3 -mthumb")""")

    build = project / "build"
    run(["cmake", "-S", project, "-B", build, "-G", "Ninja", "--toolchain",
         project / "toolchain.cmake", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"],
        env={**os.environ, "PATH": f"{BUILD_DIR}:{os.environ['PATH']}"})
    assert not re.search("PKG_CONFIG|FIND_PACKAGE_MESSAGE", (build / "CMakeCache.txt").read_text())
    run(["cmake", "--build", build])
    compiled = json.loads((build / "compile_commands.json").read_text())
    assert set(re.findall(r"bareperf-src/(\w+)/", " ".join(row["file"] for row in compiled))) == {
        "target"}
    check_profile(build / "firmware")


def test_the_bundle_builds_with_one_command_and_survives_link_time_optimisation(clone, project):
    run(["make", "-C", clone, "bundle"])
    bundle = (clone / "build/bundle").rename(project / "bareperf")
    assert sorted(path.name for path in bundle.iterdir()) == [
        "LICENSE", "bareperf.c", "bareperf.h", "bareperf_cortex_m.h", "bareperf_memory.h",
        "bareperf_options.h",
        "bareperf_port.h", "los_perf.h"]
    run([*CORTEX_M0, "-Os", "-g", "-flto", "-Wall", "-Wextra", "-Werror", "-nostartfiles",
         "-Tfirmware.ld", "-Wl,--gc-sections", "main.c", "drivers.c", "-o", "firmware",
         *code_block("text").split()], cwd=project)
    bareperf("embed", project / "firmware")
    check_profile(project / "firmware")


def test_firmware_for_the_first_releases_quick_start_still_builds_and_reports(project):
    released = pathlib.Path(__file__).with_name("released")
    append(project / "firmware.ld", (released / "script.ld").read_text())
    shutil.copy(released / "profiler.c.txt", project / "profiler.c")
    check_profile(plain_firmware.build(project, "main.c", "-Wl,--build-id"))


def test_the_bundle_can_hold_a_kernels_port_and_the_command(clone):
    run(["make", "-C", clone, "bundle", "BAREPERF_OS=freertos", "BAREPERF_SHELL=ON"])
    bundle = clone / "build/bundle"
    stand_ins = [ROOT / "tests/ports/image", ROOT / "tests/ports/image/freertos"]
    run([*CORTEX_M0, "-Wall", "-Wextra", "-Werror", "-c", "bareperf.c", "-I.",
         *(f"-I{folder}" for folder in stand_ins)], cwd=bundle)
    defined = run(["nm", "--defined-only", bundle / "bareperf.o"]).stdout
    assert "bareperf_freertos_" in defined and "bareperf_shell_" in defined


@on(["cortex-a7-thumb", "cortex-a53", "rv32"])
def test_the_bundle_samples_on_the_other_architectures_with_no_optimisation(tmp_path, board):
    stacks = firmware.run(tmp_path, board, "bundle", split=20, cycles=200_000).stacks()
    leaves = {stack[-1]: count for stack, count in stacks.items()
              if stack[-1] in SPLIT and stack[1] == "board_reset"}
    assert firmware.shares(leaves) == pytest.approx(SPLIT, abs=2)

    events = firmware.run(tmp_path, board, "bundle", kernel_calls=10, user=1)
    assert events.stacks() == {
        ("consumer", "board_task_start", "run_task", "consumer_task"): 50}
