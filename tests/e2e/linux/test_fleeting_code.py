"""Stacks and names in code that has no lasting file, in fibers, and in musl."""

import pathlib
import platform
import subprocess

import pytest

from measuring import perf_samples_by_symbol, share_through
from support.command import bareperf, report, run, stacks

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="its programs are x86-64's")
SOURCES = pathlib.Path(__file__).parent / "programs"
WHOLE = "main;repeat;outer;sieve"


def build(user, name, *flags):
    run(["gcc", "-O1", "-g", "-w", "-D_GNU_SOURCE", *flags, SOURCES / "fleeting.c",
         "-o", user.folder / name])
    return user.folder / name


def library(user, *flags):
    return build(user, "library.so", "-shared", "-fPIC", "-Wl,-Bsymbolic", *flags)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("user, how", [("root", "deleted"), ("root", "memfd"),
                                       ("ordinary", "memfd"), ("ordinary", "moved")])
def test_a_library_keeps_its_names(request, user, how, flags):
    user = request.getfixturevalue(user)
    user.record("-g", build(user, "host"), how, library(user, *flags))
    assert share_through(user.data, WHOLE) > 0.8


def test_without_root_a_deleted_library_is_unwound_and_can_be_named_afterwards(ordinary):
    ordinary.record("-g", build(ordinary, "host"), "deleted", library(ordinary))
    assert share_through(ordinary.data, "main;repeat;[unknown];[unknown]") > 0.8
    assert "--elf" in bareperf("report", "-i", ordinary.data).stderr
    assert share_through(ordinary.data, WHOLE, "--elf", library(ordinary)) > 0.8


@pytest.mark.parametrize("recorder", ["bareperf record -g", "bareperf record --call-graph dwarf",
                                      "perf record -N -e cpu-clock:u --call-graph dwarf"])
def test_a_programs_moved_text_is_still_its_own(me, recorder):
    me.run(*recorder.split(), "-F", 500, "-o", me.data, build(me, "host"), "moved")
    assert share_through(me.data, WHOLE) > 0.8


def test_text_that_was_moved_before_attaching_is_found(me, running):
    process = running(me.start(build(me, "host"), "moved long", stdout=subprocess.PIPE))
    with process.stdout:
        assert process.stdout.readline() == "ready\n"
    me.record("-g", "-P", process.pid, "--duration", 0.5)
    assert share_through(me.data, WHOLE) > 0.8


def test_jit_code_in_a_shared_mapping_is_named_from_its_map(me):
    listing = me.run("bareperf", "record", "-g", build(me, "host"), "jit").stdout
    pid = report(me.data, "--sort", "pid")["events"][0]["rows"][0]["pid"]
    (me.folder / "tmp").mkdir()
    (me.folder / f"tmp/perf-{pid}.map").write_text(listing)
    assert share_through(me.data, "main;repeat;Shop.total", "--sysroot", me.folder) > 0.8


@pytest.mark.parametrize("kind, root", [("fiber", "__start_context;in_fiber"),
                                        ("own", "in_own_fiber"), ("own planted", "in_own_fiber")])
def test_a_fiber_is_complete_from_its_start(me, kind, root):
    me.record("-g", build(me, "host"), kind)
    assert share_through(me.data, f"host;{root};repeat;outer;sieve") > 0.8
    assert "sieve" in perf_samples_by_symbol(me.data)
    assert "broken" not in bareperf("report", "-i", me.data).stderr


@pytest.mark.parametrize("flag, callers", [("-fno-omit-frame-pointer", "main;repeat"),
                                           ("-fomit-frame-pointer", "[cut]")])
def test_frame_pointers_lead_on_where_the_copy_of_the_stack_ends(me, flag, callers):
    me.record("-g", build(me, "host", flag), "large")
    assert share_through(me.data, f"{callers};with_large_frame;outer;sieve") > 0.8


def test_a_program_with_no_build_id_outlives_its_rebuild_and_perf_still_names_it(me):
    me.record("-g", build(me, "host", "-Wl,--build-id=none"), "plain")
    assert "sieve" in perf_samples_by_symbol(me.data)
    build(me, "host", "-Wl,--build-id=none", "-Dsieve=other", "-O0")
    assert share_through(me.data, WHOLE) > 0.8


@pytest.mark.parametrize("flags", [["-static"], ["-static", "-s"], []])
def test_musl_is_unwound(me, flags):
    run(["musl-gcc", "-O2", *flags, SOURCES / "through_libc.c", "-o", me.folder / "program"])
    me.record("-g", "./program")
    found = stacks(me.data)
    assert sum(n for stack, n in found.items() if "[cut]" in stack) < 0.05 * sum(found.values())
    if "-s" not in flags:
        assert share_through(me.data, "main;sorts") > 0.2
        assert share_through(me.data, "in_thread;prints") > 0.2
        assert all("sorts" in stack for stack in found if "compare" in stack)
