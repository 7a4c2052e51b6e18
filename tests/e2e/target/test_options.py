"""The target library's build options: their combinations, their cost, and CMake against Kconfig."""

import itertools
import json
import random
import re
import shlex

import kconfiglib
import pytest

from support.command import ROOT, run

pytestmark = pytest.mark.once

SOURCES = ("HW_PMU", "TIMED_PMU", "SW_PMU")
# For each switch that is on by default: what the names of its code and of its port functions hold.
OWN_SYMBOLS = {
    "HW_PMU": "hardware|pmu",
    "TIMED_PMU": "timer",
    "SW_PMU": "software|arch_event|port_irq",
    "COUNTING": "print",
    "TASKS": "port_task|port_process|task_switched|enter_task",
    "EXTRAS": "irq_crossed|freeze|put_cost|tasks_stop",
    "TIMELINE_RECORDS": "irq_crossed",
    "BUFFER_MODES": "freeze|_fault",
    "TASK_COUNTS": "tasks_stop",
    "ACCOUNTS": "put_cost|stop_cpu$|check_duration",
    "BACKTRACE": "stack_|bounds",
    "TEXT_FRAMING": "read_line",
}
CHOICES = {
    **{name: (0, 1) for name in (*OWN_SYMBOLS, "CLASSIC_FORMAT", "FRAME_POINTERS", "MAPPINGS",
                                 "CALC_TIME_BY_TICK", "JITTER", "CUSTOM_EVENTS", "HEAP_RECORDS",
                                 "STACK_RECORDS")},
    "CPUS": (1, 2), "CLOCK_BITS": (24, 64), "BUFFER_SIZE": (0, 4096), "MAX_DEPTH": (4, 255),
    "SLICE_BYTES": (256, 8192), "TABLE_SIZE": (0,),
}


def is_possible(options):
    return (any(options[name] for name in SOURCES)
            and options["FRAME_POINTERS"] >= options["CLASSIC_FORMAT"]
            and options["TASKS"] >= options["MAPPINGS"]
            and options["HEAP_RECORDS"] <= (options["SW_PMU"] and not options["CLASSIC_FORMAT"])
            and options["STACK_RECORDS"] <= (options["TASKS"] and options["BACKTRACE"]
                                             and not options["CLASSIC_FORMAT"])
            and (options["CPUS"] == 1 or options["CLOCK_BITS"] == 64))


def covering_combinations():
    """Return a few combinations that between them hold every possible pair of settings."""
    generator = random.Random(1)
    drawn = ({name: generator.choice(values) for name, values in CHOICES.items()}
             for _ in range(1000))
    pairs = [(each, set(itertools.combinations(each.items(), 2)))
             for each in drawn if is_possible(each)]
    missing = set().union(*(held for _, held in pairs))
    while missing:
        options, held = max(pairs, key=lambda pair: len(pair[1] & missing))
        missing -= held
        yield options


COMBINATIONS = {f"mix{number}": each for number, each in enumerate(covering_combinations())}
BUILDS = {"default": {}, **{f"no_{name}": {name: 0} for name in OWN_SYMBOLS}, **COMBINATIONS}


@pytest.fixture(scope="module", name="build")
def build_every_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    lines = ["cmake_minimum_required(VERSION 3.20)", "project(options C)",
             f"include({ROOT}/target/library.cmake)"]
    for number, (name, options) in enumerate(BUILDS.items()):
        words = " ".join(f"{option} {value}" for option, value in options.items())
        level = "-O2" if options and name in COMBINATIONS and number % 2 else "-Os"
        lines += [f"bareperf_add_library({name} OS none {words})",
                  f"target_compile_options({name} PRIVATE {level})"]
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    run(["cmake", "-S", folder, "-B", folder, "-G", "Ninja", "-DBAREPERF_WERROR=ON",
         "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
         "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
         "--toolchain", ROOT / "cmake/toolchains/cortex-a7-thumb.cmake"])
    done = run(["cmake", "--build", folder], status=None, timeout=550)
    assert done.returncode == 0, done.stdout
    return folder


def symbols(build, name, *flags):
    return run(["arm-none-eabi-nm", "-j", *flags, build / f"lib{name}.a"]).stdout.split()


def code_size(build, name):
    return int(run(["arm-none-eabi-size", "-t", build / f"lib{name}.a"]).stdout.split()[-6])


@pytest.mark.parametrize("name", BUILDS)
def test_a_build_needs_nothing_but_its_port(build, name):
    """So it calls no allocator, no C library and no division routine."""
    needed = symbols(build, name, "-u")
    assert needed and [each for each in needed if not each.startswith("bareperf_port_")] == []


@pytest.mark.parametrize("switch", OWN_SYMBOLS)
def test_what_is_off_costs_no_bytes_even_before_linking(build, switch):
    def own_symbols(name):
        return [each for each in symbols(build, name) if re.search(OWN_SYMBOLS[switch], each)]

    assert own_symbols("default") != []
    assert own_symbols(f"no_{switch}") == []
    assert code_size(build, f"no_{switch}") < code_size(build, "default") - 100


def test_the_default_build_has_nothing_for_heaps_or_stacks(build):
    assert [each for each in symbols(build, "default") if re.search("heap|depth_", each)] == []


def test_hooks_that_are_off_leave_no_code(tmp_path):
    run(["arm-none-eabi-gcc", "-xc", "-Os", f"-I{ROOT}/include", "-DBAREPERF_SW_PMU=0",
         "-DBAREPERF_TASKS=0", "-DBAREPERF_EXTRAS=0", "-c", "-", "-o", tmp_path / "hooks.o"],
        input="""#include "bareperf_memory.h"
        void kernel(uint32_t n) {
            bareperf_hook_task_switch(n, n); bareperf_hook_irq_enter(n); bareperf_hook_irq_exit(n);
            bareperf_hook_alloc(n); bareperf_hook_mutex_wait(&n); bareperf_event(n, n);
            bareperf_hook_heap_alloc(&n, n); bareperf_hook_heap_free(&n);
        }""")
    listing = run(["arm-none-eabi-nm", "-S", tmp_path / "hooks.o"]).stdout
    assert listing.split() == ["00000000", "00000004", "T", "kernel"]


def values_in_force(flags):
    """Return each option's value as the library sees it under these compiler flags."""
    text = '#include "bareperf_options.h"\n' + "".join(f"BAREPERF_{name}\n" for name in CHOICES)
    lines = run(["gcc", "-E", "-P", f"-I{ROOT}/include", *flags, "-"], input=text).stdout
    conditional = re.compile(r"\(!(\d) \? (\d+) : (\d) \? (\d+) : (\d+)\)")
    lines = conditional.sub(lambda m: m[2] if m[1] == "0" else m[4] if m[3] == "1" else m[5], lines)
    return dict(zip(CHOICES, map(int, lines.split()), strict=True))


def kconfig_values(folder, settings, prefix):
    """Set options as a kernel would: by its own defaults, which come first."""
    def entry(name, value):
        if name == "CALC_TIME_BY_TICK":
            return ""
        kind, value = ("bool", "ny"[value]) if CHOICES[name] == (0, 1) else ("int", value)
        return f"config PERF_{name}\n    {kind}\n    default {value}\n"

    (folder / "Kconfig").write_text("".join(entry(*each) for each in settings.items())
                                    + f'source "{ROOT}/target/Kconfig"\n')
    config = kconfiglib.Kconfig(str(folder / "Kconfig"))
    if "CALC_TIME_BY_TICK" in settings:
        unit = "TICK" if settings["CALC_TIME_BY_TICK"] else "CYCLE"
        config.syms[f"PERF_CALC_TIME_BY_{unit}"].set_value("y")
    config.config_prefix = prefix
    config.write_autoconf(str(folder / "autoconf.h"))
    assert config.warnings == []
    return values_in_force(["-include", folder / "autoconf.h"])


@pytest.mark.parametrize("name", BUILDS)
def test_cmake_and_kconfig_set_the_same_values(build, tmp_path, name):
    command, = (entry["command"] for entry in
                json.loads((build / "compile_commands.json").read_text())
                if f"/{name}.dir/" in entry["file"])
    by_cmake = values_in_force([word for word in shlex.split(command) if word.startswith("-D")])
    assert by_cmake.items() >= BUILDS[name].items()
    assert kconfig_values(tmp_path, BUILDS[name], "LOSCFG_") == by_cmake


@pytest.mark.parametrize("settings", [{"CLASSIC_FORMAT": 1}, {"FRAME_POINTERS": 1},
                                      {"FRAME_POINTERS": 1, "EXTRAS": 0}])
def test_defaults_that_follow_other_options_agree(tmp_path, settings):
    flags = [f"-DBAREPERF_{name}={value}" for name, value in settings.items()]
    assert kconfig_values(tmp_path, settings, "CONFIG_") == values_in_force(flags)


def test_a_configuration_from_before_the_named_features_keeps_them():
    numbers = {"BUFFER_SIZE": 4096, "CPUS": 1, "CLOCK_BITS": 64, "MAX_DEPTH": 48,
               "SLICE_BYTES": 4096, "EXTRAS": 1}
    values = values_in_force([f"-DCONFIG_PERF_{name}={value}" for name, value in numbers.items()])
    assert [values[name] for name in ("JITTER", "ACCOUNTS", "TABLE_SIZE")] == [1, 1, 0]


def test_every_place_lists_the_same_options():
    def found(pattern, path):
        return set(re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE))

    lists = " ".join(found(r"set\((?:switches|numbers) ([^)]*)\)", "target/library.cmake"))
    assert set(lists.split()) == {*CHOICES, "NEWLIB_HEAP"}
    in_header = found(r"^#ifndef BAREPERF_(\w+)", "include/bareperf_options.h")
    assert in_header == {*CHOICES, "NEWLIB_HEAP", "OPTIONS_H"}
    assert found(r"^config PERF_(\w+)", "target/Kconfig") == {*CHOICES, "CALC_TIME_BY_CYCLE"}


@pytest.mark.parametrize("options, message", [
    ("HW_PMU=0 TIMED_PMU=0 SW_PMU=0", "at least one of"),
    ("CLASSIC_FORMAT=1 FRAME_POINTERS=0", "needs BAREPERF_FRAME_POINTERS"),
    ("CPUS=2 CLOCK_BITS=32", "need a 64-bit clock"),
    ("MAPPINGS=1 TASKS=0", "needs BAREPERF_TASKS"),
    ("TABLE_SIZE=4096 MAPPINGS=1", "turn CLASSIC_FORMAT and MAPPINGS off"),
    ("HEAP_RECORDS=1 CLASSIC_FORMAT=1", "no records of heaps or stacks"),
    ("HEAP_RECORDS=1 SW_PMU=0", "needs BAREPERF_SW_PMU"),
    ("STACK_RECORDS=1 TASKS=0", "needs BAREPERF_TASKS and"),
    ("MAX_DEPTH=256", "from 4 to 255"),
    ("BUFFER_SIZE=100", "at least 512"),
])
def test_an_impossible_combination_says_why(options, message):
    folders = ("include", "format", "target", "target/arch/armv7a")
    done = run(["arm-none-eabi-gcc", "-E", *(f"-I{ROOT / each}" for each in folders),
                *(f"-DBAREPERF_{each}" for each in options.split()),
                ROOT / "target/pmu/software.c"], status=1)
    assert message in done.stderr
