"""An archive gives the same answers where none of the recording's files are."""

import os
import pathlib
import re
import shutil
import sys

import pytest

from support import machine, perf_file
from support.archive import archive
from support.bare_root import bare_root
from support.command import BAREPERF, bareperf, error_line, run, samples_by
from support.elf_program import PID, addresses, build_id, compile_text, leaf_names, recording_of

SOURCE = """
static inline __attribute__((always_inline)) int inner(volatile int *n) { return *n * 3; }
static __attribute__((noinline)) int hidden(volatile int *n) { return inner(n); }
int main(int n) { return hidden(&n) + 1; }
"""
VIEWS = [["script"], ["report", "--sort", "dso,symbol,srcline"], ["annotate", "--stdio"]]


@pytest.fixture
def there(tmp_path):
    """The recorded machine's files, which pack() removes."""
    (tmp_path / "there").mkdir()
    return tmp_path / "there"


def pack(there, recording, *flags):
    packed = there.parent / "packed"
    bareperf("archive", "-i", recording, "-o", packed, *flags)
    shutil.rmtree(there)
    return packed


def answers(recording, *flags):
    return [bareperf(*view, "-i", recording, *flags).stdout for view in VIEWS]


@pytest.mark.parametrize("layout", ["whole", "no build id", "debug link", "dwz", "given"])
def test_every_view_is_the_same(there, layout):
    flags = ["-O1", "-g", *(["-Wl,--build-id=none"] if layout == "no build id" else [])]
    program = compile_text(there / "one", SOURCE, *flags)
    place = addresses(program)["hidden"]
    if layout == "dwz":
        other = compile_text(there / "two", SOURCE, *flags)
        run(["dwz", "-m", "shared", program, other], cwd=there)
    if layout == "debug link":
        run(["objcopy", "--only-keep-debug", program, there / "one.debug"])
        run(["objcopy", "--strip-all", "--add-gnu-debuglink=one.debug", program], cwd=there)
    recording = recording_of(program, [place], recorded_path=layout == "given" and "/none/one")
    given = ["--elf", program] if layout == "given" else []
    expected = answers(recording, *given)
    assert "inner" in expected[0] and "return *n * 3" in expected[2]
    assert answers(pack(there, recording, "--with-source", *given)) == expected


def test_an_export_has_the_recordings_date_and_not_the_archives(there):
    program = compile_text(there / "one", SOURCE)
    recording = recording_of(program, [addresses(program)["hidden"]])
    os.utime(recording, (2e9, 2e9))
    export = ["export", "--format", "pprof", "-i"]
    expected = bareperf(*export, recording, text=False).stdout
    assert bareperf(*export, pack(there, recording), text=False).stdout == expected


def test_only_what_the_stacks_need_is_packed(there):
    program = compile_text(there / "one", SOURCE, "-O1", "-g")
    idle = compile_text(there / "idle", SOURCE + "int more;")
    file = perf_file.PerfFile()
    file.event()
    file.mmap(PID, 0, 0x10000, str(program))
    file.mmap(PID, 0x100000, 0x10000, str(idle))
    file.sample(addresses(program)["hidden"], pid=PID)
    packed = pack(there, file.write(there / "perf.data"))
    assert re.findall(rb"program [ -~]*/(\w+)\0", packed.read_bytes()) == [b"one"]
    assert packed.stat().st_mode & 0o777 == 0o600
    listing = bareperf("annotate", "-i", packed, "--stdio").stdout
    assert "one.c:2" in listing and "ret" in listing and "return *n" not in listing


def test_jit_and_kernel_names_travel(there):
    text = 0xffff_ffff_8100_0000
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    file.mmap(2**32 - 1, text, 0x100000, "[kernel.kallsyms]_text", text, misc=perf_file.KERNEL)
    file.mmap(PID, 0x10000, 0x1000, "//anon")
    file.sample(0x10010, pid=PID, time=1000)
    file.sample(text + 0x110, pid=PID, time=2000, mode=perf_file.KERNEL)
    (there / "tmp").mkdir()
    (there / f"tmp/perf-{PID}.map").write_text("10000 20 JS:hot\n")
    (there / "kallsyms").write_text(f"{text:x} T _text\n{text + 0x100:x} T schedule\n")
    packed = pack(there, file.write(there / "perf.data"), "--sysroot", there,
                  "--kallsyms", there / "kallsyms")
    assert leaf_names(packed) == ["JS:hot", "schedule"]


def test_a_listing_of_firmware_travels(there):
    released = pathlib.Path(__file__).parent.parent / "inputs/released"
    log = shutil.copy(released / "v1-chains.log", there)
    listing = shutil.copy(released / "v1-chains.symbols", there)
    expected = samples_by("symbol", log, "--symbols", listing)
    assert samples_by("symbol", pack(there, log, "--symbols", listing)) == expected


@pytest.mark.once
@pytest.mark.parametrize("flags", ["--call-graph dwarf,32768", "--threads --call-graph dwarf"])
def test_an_interpreter_is_unwound_in_a_root_without_its_files(tmp_path, perf_record, flags):
    if os.geteuid() or not machine.may_mount():
        pytest.skip("may not mount file systems in a namespace")
    recording = perf_record(f"-F 200 {flags}", sys.executable, "-c",
                            "import json\nfor i in range(10**5): json.loads(json.dumps([i]))")
    root = bare_root(tmp_path / "root")
    bareperf("archive", "-i", recording, "-o", root / "packed")
    view = ["export", "--format", "folded", "-i"]
    expected = bareperf(*view, recording).stdout
    assert "_start;__libc_start_main" in expected and "_PyEval_EvalFrameDefault" in expected
    assert run(["chroot", root, BAREPERF, *view, "/packed"]).stdout == expected


def test_nothing_is_written_where_an_archive_says(tmp_path):
    program = compile_text(tmp_path / "one", SOURCE, "-O1")
    recording = recording_of(program, [addresses(program)["hidden"]], recorded_path="/none/one")
    members = {"recording": recording.read_bytes(), "../planted": b"x", f"{tmp_path}/planted": b"x",
               f"program {build_id(program).hex()}": program.read_bytes()}
    (tmp_path / "packed").write_bytes(archive(members, origin=tmp_path / "planted"))
    before = sorted(tmp_path.rglob("*"))
    assert samples_by("symbol", tmp_path / "packed") == {"hidden": 1}
    assert sorted(tmp_path.rglob("*")) == before


def test_damage_costs_only_the_member_that_it_hits(there):
    program = compile_text(there / "one", SOURCE, "-O1")
    packed = pack(there, recording_of(program, [addresses(program)["hidden"]]))
    whole = packed.read_bytes()
    for damaged, cause in [(whole[:-200], "is cut short or damaged at byte"),
                           (whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:],
                            f"cannot unpack {program}: it is damaged")]:
        packed.write_bytes(damaged)
        done = bareperf("report", "-i", packed)
        assert cause in done.stderr and "1 sample," in done.stdout and "hidden" not in done.stdout
    packed.write_bytes(whole[:60])
    assert "before its recording ends" in error_line("report", "-i", packed)
    packed.write_bytes(archive({}, version=2))
    assert "needs a newer bareperf" in error_line("report", "-i", packed)


def test_the_recording_is_never_replaced(tmp_path):
    (tmp_path / "stacks").write_text("app;main 1\n")
    assert "is an input" in error_line("archive", "-i", "stacks", "-o", "stacks", status=2,
                                       cwd=tmp_path)
    bareperf("archive", "-i", "stacks", cwd=tmp_path)
    assert "archive already" in error_line("archive", "-i", "stacks.archive", cwd=tmp_path)
