"""The hardware-counter path, on Debian's arm64 kernel with QEMU's emulated PMU."""

import json
import pathlib
import re
import shutil

import pytest

from measuring import assert_split, user_stacks
from support.command import ROOT, report, run, samples_by

pytestmark = pytest.mark.once

KERNEL = pathlib.Path("/usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64/linux")
PROGRAMS = pathlib.Path(__file__).parent / "programs"
COMPILER = "aarch64-linux-gnu-gcc"
SOURCES = ["base/*.c", "record/*.c", "record/linux/*.c", "record/run/*.c", "cli/terminal.c",
           "record/timeline/stage.c", "record/heap/heap_recorder.c", "symbol/build_id.c",
           "view/stat_view.c", "read/history.c", "read/address_space.c", "read/recording.c",
           "read/stitch.c", "read/perf/layout.c", "read/perf/registers.c", "read/perf/sideband.c",
           "read/versions.c", "read/archive.c", "read/heap/*.c", "write/*.c"]
# These need libraries that Debian's cross compiler lacks, and the guest never calls them.
LEFT_OUT = {"decompress.c", "compressor.c"}
NEVER_CALLED = (r"(binary|compressor|elf|keeper|process_holds|symbol_table|symbolizer|unwinder|"
                r"entries|heap|receiver|scheduler|shared_memory|span|wait_cause)_\w+")


def build(folder):
    sources = [path for pattern in SOURCES for path in sorted((ROOT / "host").glob(pattern))
               if path.name not in LEFT_OUT]
    warnings = run([COMPILER, "-static", "-D_GNU_SOURCE", '-DBAREPERF_VERSION="test"',
                    f"-I{ROOT}/host", f"-I{ROOT}/format", PROGRAMS / "guest.c", *sources, "-lm",
                    "-o", folder / "init", "-ffunction-sections",
                    "-Wl,--gc-sections,--warn-unresolved-symbols"], timeout=500).stderr
    missing = {name for name in re.findall(r"undefined reference to .(\w+)", warnings)
               if not re.fullmatch(NEVER_CALLED, name)}
    assert not missing, f"add the files that define {sorted(missing)} to SOURCES"
    run([COMPILER, "-static", "-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
         PROGRAMS / "split.c", "-o", folder / "split"])
    archive = run(["cpio", "-o", "-H", "newc"], cwd=folder, input=b"init\nsplit\n", text=False)
    (folder / "initrd").write_bytes(archive.stdout)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """Return the folder, and what the guest printed under each name."""
    if not (KERNEL.exists() and shutil.which(COMPILER) and shutil.which("qemu-system-aarch64")):
        pytest.skip("needs debian-installer-12-netboot-arm64, gcc-aarch64-linux-gnu and QEMU")
    folder = tmp_path_factory.mktemp("guest")
    build(folder)
    console = run(["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53", "-m", 256,
                   "-display", "none", "-serial", "stdio", "-nic", "none", "-monitor", "none",
                   "-no-reboot", "-icount", "shift=0,sleep=off", "-kernel", KERNEL,
                   "-initrd", folder / "initrd", "-append", "console=ttyAMA0 panic=-1 quiet"],
                  input="", timeout=500).stdout
    _, *parts = re.split(r"^== (\w+)\n", console, flags=re.MULTILINE)
    expected = "short long prescaled multiplexed refused recording end"
    assert parts[::2] == expected.split(), console[-3000:]
    return folder, dict(zip(parts[::2], parts[1::2]))


def events(guest, name):
    return json.loads(guest[1][name])["events"]


def test_a_counted_loop_is_exact_by_every_way_to_name_the_event(guest):
    short, *_ = events(guest, "short")
    *instructions, cycles = events(guest, "long")
    for event in instructions:
        assert event["count"] - short["count"] == pytest.approx(20_000_000, abs=100)
    assert instructions[0]["metric"] == pytest.approx(1, abs=0.01)
    assert instructions[0]["metric_unit"] == "per cycle" and cycles["count"] > 22_000_000


def test_the_prescaler_leaves_counts_in_cycles(guest):
    [cycles] = events(guest, "prescaled")
    assert cycles["count"] == pytest.approx(events(guest, "long")[-1]["count"], rel=0.01)


def test_an_event_that_the_cpu_lacks_has_no_count(guest):
    event = events(guest, "short")[2]
    assert event["count"] is None and "does not have" in event["reason"]


def test_nine_events_on_six_counters_are_scaled_and_say_so(guest):
    for event in events(guest, "multiplexed"):
        assert event["counted_share"] == pytest.approx(6 / 9, abs=0.1)
        assert event["count"] == pytest.approx(200_000_000, rel=0.03)


def test_debians_own_setting_is_named_when_it_is_the_obstacle(guest):
    [event] = events(guest, "refused")
    assert "perf_event_paranoid=2' (it is 3)" in event["reason"]


def test_cycles_are_the_default_event_and_give_the_split(guest):
    folder, parts = guest
    data = folder / "perf.data"
    data.write_bytes(bytes.fromhex(parts["recording"]))
    flags = ["--elf", folder / "split"]
    [event] = report(data, *flags)["events"]
    assert event["name"] == "cycles" and event["samples"] > 400
    assert_split(samples_by("symbol", data, *flags))
    found = user_stacks(data, *flags)
    assert found
    assert all(stack[-3:-1] == ("work", stack[-1].replace("leaf", "call")) for stack in found)
