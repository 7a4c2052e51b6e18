"""libbareperf, and the device that `bareperf serve` offers, as installed."""

import os
import pathlib
import re
import shutil
import signal

import pytest

from measuring import assert_split_with_callers, perf, user_stacks, wait_until
from support import machine
from support.command import BUILD_DIR, error_line, report, run, samples_by

SOURCES = pathlib.Path(__file__).parent / "programs"


@pytest.fixture(scope="module", autouse=True)
def installed(programs):
    """Builds the programs with nothing but what pkg-config says of an installed tree."""
    prefix = programs / "prefix"
    run(["cmake", "--install", BUILD_DIR, "--prefix", prefix])
    pc_file, = prefix.rglob("bareperf.pc")
    flags = run(["pkg-config", "--cflags", "--libs", "bareperf"],
                env={**os.environ, "PKG_CONFIG_PATH": str(pc_file.parent)}).stdout.split()
    is_sanitized = "SANITIZE:BOOL=ON" in (BUILD_DIR / "CMakeCache.txt").read_text()
    compiler = ["clang", "-fsanitize=address,undefined"] if is_sanitized else ["gcc"]
    for name in ("self", "client", "one_read"):
        run([*compiler, "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls",
             SOURCES / f"{name}.c", "-o", programs / name, *flags])


def recorded(user, *words):
    user.data.write_bytes(user.run(*words, text=False).stdout)
    return user.data


@pytest.mark.parametrize("who", ["me", "ordinary"])
def test_a_program_samples_sections_of_itself_in_all_threads(who, request):
    data = recorded(request.getfixturevalue(who), "self", "sections")
    assert len(report(data)["events"]) == 1
    assert_split_with_callers(data, "work")
    sections = samples_by("section", data)
    assert sorted(sections) == [1, 2, 3]
    assert samples_by("tid", data, "--section", "2").keys() - samples_by(
        "tid", data, "--section", "1").keys()
    assert "bareperf" not in samples_by("comm", data)


def test_a_full_buffer_counts_its_losses_and_notifies_once(me):
    result = report(recorded(me, "self", "overflow"))
    assert result["events"][0]["samples"] > 20 and result["lost"] > 100


def test_the_least_buffer_holds_samples_of_each_section(me):
    data = recorded(me, "self", "least")
    assert min(samples_by("section", data).values()) >= 3 and report(data)["lost"] > 30
    assert sorted(samples_by("section", data)) == [1, 2] and user_stacks(data)


def test_unread_sections_stay_within_the_buffer_and_count_as_lost(me):
    data = recorded(me, "self", "unread")
    assert data.stat().st_size <= 20480
    assert 3 not in samples_by("section", data) and report(data)["lost"] >= 90


def test_hooks_that_read_take_turns_and_get_every_section(me):
    data = recorded(me, "self", "hooks")
    assert sorted(samples_by("section", data)) == [1, 2, 3, 4, 5]
    assert "damaged" not in run(["bareperf", "report", "-i", data], **me.options).stderr


@pytest.mark.parametrize("scenario", ["children", "thread"])
def test_tasks_that_start_later_are_left_out_if_they_are_not_in_scope(me, scenario):
    assert len(samples_by("tid", recorded(me, "self", scenario))) == 1


def test_threads_may_race_from_the_first_call_on(me):
    for _ in range(6):
        assert list(samples_by("section", recorded(me, "self", "race"))) == [99]


@pytest.mark.once
@pytest.mark.parametrize("scenario", ["race", "hooks", "overflow", "least", "switches"])
def test_thread_sanitizer_finds_no_race(me, scenario):
    me.run(BUILD_DIR / "tests/library/self_under_tsan", scenario, text=False)


def test_states_and_error_codes_and_a_fork(me):
    data = recorded(me, "self", "states")
    assert user_stacks(data)
    assert "leaf_60" in perf("script", data.read_bytes())


@pytest.mark.parametrize("who", ["me", "ordinary"])
def test_each_start_counts_task_switches_from_zero(who, request):
    done = request.getfixturevalue(who).run("self", "switches")
    last_stop = done.stderr.split("time used")[1]
    printed = re.findall(r"\[task switch\] eventType: 0x1 \[core \d+\]: (\d+)", last_stop)
    assert sum(map(int, printed)) == int(done.stdout)
    assert 45 <= int(done.stdout) < 95


def test_allocations_are_counted_or_refused_with_the_privilege_named(root, ordinary):
    refusal = ordinary.run("self", "allocations", status=4).stderr
    assert "mem-alloc" in refusal and re.search("root|CAP_", refusal)
    assert 50 <= int(root.run("self", "allocations").stdout) < 60


@pytest.fixture
def served(me):
    """A user who serves a node. stop() ends that, and returns what the server said."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("needs /dev/fuse")
    if not (machine.may_mount() if os.geteuid() == 0 else shutil.which("fusermount3")):
        pytest.skip("may not mount a FUSE file system")
    me.node = me.folder / "perf"
    me.node.touch()
    with me.start("bareperf", "serve", me.node) as server:
        def stop():
            server.send_signal(signal.SIGTERM)
            return server.stderr.read()
        me.stop = stop
        assert "serving" in server.stderr.readline()
        yield me
        stop()
    assert server.returncode == 0
    wait_until(lambda: str(me.node) not in pathlib.Path("/proc/mounts").read_text())


def test_a_client_of_the_served_device_gets_its_samples(served):
    assert served.node.stat().st_mode & 0o777 == 0o600
    data = recorded(served, "client", served.node)
    # A privileged server measures the whole system, where other tests run the same leaves.
    assert_split_with_callers(data, "main", "work", flags=("--comm", "client"))
    assert list(samples_by("section", data)) == [5]
    said = served.stop()
    for refusal in ("a configuration of 339 bytes", "a read: there is nothing", "ioctl 0x5463"):
        assert said.count(f"refused {refusal}") == 1


def test_a_client_that_reads_once_gets_a_recording_each_time(served):
    for section in (1, 2):
        data = recorded(served, "one_read", served.node, section)
        assert data.stat().st_size == 20480
        assert list(samples_by("section", data)) == [section]
        assert list(samples_by("comm", data)) == ["one_read"]
        assert samples_by("symbol", data)["leaf_60"] > 20
    said = served.stop()
    assert said.count("bytes unread") == 2 and said.count("dropped the") == 1


def test_serve_covers_only_an_empty_file(folder):
    (folder / "notes").write_text("mine")
    assert "not an empty file" in error_line("serve", folder / "notes")
    assert "No such file" in error_line("serve", folder / "absent")
