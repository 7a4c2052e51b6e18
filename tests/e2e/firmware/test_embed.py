"""`bareperf embed` as a step of a build: what it does to a file, and what it refuses."""

import os
import re
import shutil

import pytest

from support import elf_program, plain_firmware
from support.command import BAREPERF, ROOT, bareperf, error_line, run
from support.plain_firmware import GCC


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    project = plain_firmware.copy_to(tmp_path_factory.mktemp("embed"))
    return plain_firmware.build(project, "main.c", "-DBAREPERF_TABLE_SIZE=4096", "-O0")


@pytest.fixture
def elf(linked, tmp_path):
    return tmp_path / shutil.copy(linked, tmp_path)


def small_image(folder, size, *flags, source=""):
    """Link the table's own file, and little else."""
    (folder / "small.c").write_text(f"""
        const void *bareperf_table_build_id(unsigned *), *volatile kept;
        void _start(void) {{ unsigned size; kept = bareperf_table_build_id(&size); }} {source}""")
    includes = ("include", "format", "target", "target/arch/cortex_m")
    run([*GCC, "-O1", "-g", "-nostdlib", *(f"-I{ROOT / name}" for name in includes),
         f"-DBAREPERF_TABLE_SIZE={size}", "small.c", ROOT / "target/core/table.c",
         "-Wl,--unresolved-symbols=ignore-all", *flags, "-o", "small"], cwd=folder)
    return folder / "small"


def refusal(path, *flags):
    """Return the error, having checked that nothing in the folder has changed."""
    def contents():
        return {file: file.read_bytes() for file in path.parent.iterdir()}

    before = contents()
    line = error_line("embed", path, *flags)
    assert contents() == before
    return line


def test_only_the_room_changes_and_a_second_run_changes_nothing(elf):
    before = elf.read_bytes()
    done = bareperf("embed", elf)
    assert done.stderr == ""
    used = int(re.search(r"takes (\d+) of 4096 bytes", done.stdout)[1])
    assert "0x20000000:0x20004000, by the vector table" in done.stdout
    after = elf.read_bytes()
    changed = [at for at, (old, new) in enumerate(zip(before, after, strict=True)) if old != new]
    assert 200 < changed[-1] - changed[0] < used
    bareperf("embed", elf)
    assert elf.read_bytes() == after


def test_the_mode_and_a_link_are_kept(elf):
    before, link = elf.read_bytes(), elf.with_name("link")
    elf.chmod(0o771)
    link.symlink_to(elf.name)
    bareperf("embed", link, umask=0o077)
    assert link.is_symlink() and elf.stat().st_mode & 0o777 == 0o771
    assert elf.read_bytes() != before
    assert sorted(file.name for file in elf.parent.iterdir()) == ["firmware", "link"]


def test_a_read_only_file_stays_as_it_is(elf):
    elf.chmod(0o444)
    before = elf.read_bytes()
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = run([*as_user, BAREPERF, "embed", elf], status=1)
    assert f"cannot write {elf}: Permission denied" in done.stderr
    assert elf.read_bytes() == before


def test_a_write_that_fails_leaves_the_old_file_and_no_other(elf):
    before = elf.read_bytes()
    done = run(["sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$0" embed "$1"', BAREPERF, elf],
               status=1)
    assert "cannot write" in done.stderr
    assert elf.read_bytes() == before and list(elf.parent.iterdir()) == [elf]


def test_another_build_is_refused_though_neither_has_a_build_id(elf):
    other = elf.with_name("other")
    other.write_bytes(elf.read_bytes().replace(b"motors are running", b"motors are stopped"))
    for image in (elf, other):
        bareperf("embed", image)
    assert elf_program.build_id(elf) == b""
    result = plain_firmware.record(elf)
    assert {stack[1] for stack in result.stacks()} == {"Reset_Handler"}
    assert "other is from" in bareperf("report", "-i", result.capture, "--elf", other,
                                       status=1).stderr


def test_the_same_build_is_known_without_its_table_and_another_is_not(linked, elf):
    other = elf.with_name("other")
    other.write_bytes(elf.read_bytes().replace(b"motors are running", b"motors are stopped"))
    bareperf("embed", elf)
    report = ["report", "--stdio", "-i", plain_firmware.record(elf).capture, "--elf"]
    text = bareperf(*report, linked).stdout
    assert "100.0% named" in text and text == bareperf(*report, elf).stdout
    assert re.search("another build: its build id is [0-9a-f]{16},",
                     bareperf(*report, other, status=1).stderr)


def test_the_size_that_a_refusal_names_is_enough(tmp_path):
    line = refusal(small_image(tmp_path, 128))
    needed, advised = map(int, re.search(r"needs (\d+) .*TABLE_SIZE=(\d+)", line).groups())
    assert 128 < needed <= advised
    assert f"takes {needed} of" in bareperf("embed", small_image(tmp_path, advised)).stdout


@pytest.mark.parametrize("flags, cause", [
    (["-s"], "the image is stripped; link it without -s"),
    (["-r"], "this is an object file"),
    (["-UBAREPERF_TABLE_SIZE"], "no room for a table"),
    (["-mbig-endian", "-U__BYTE_ORDER__"], "little-endian")])
def test_an_image_that_cannot_take_a_table_is_refused(tmp_path, flags, cause):
    assert cause in refusal(small_image(tmp_path, 1024, *flags))


def test_other_files_are_refused(elf):
    elf.write_bytes(elf.read_bytes()[:5000])
    assert "cut short" in refusal(elf)
    elf.write_text(":020000040800F2\n")
    assert "not an ELF file" in refusal(elf)
    assert "not a regular file" in error_line("embed", elf.parent)


def test_an_unknown_stack_is_warned_of_and_can_be_given(tmp_path):
    elf = small_image(tmp_path, 1024)
    assert "--stack START:END" in bareperf("embed", elf).stderr
    done = bareperf("embed", "--stack", "0x1000:0x2000", elf)
    assert "0x1000:0x2000, by --stack" in done.stdout and done.stderr == ""
    assert "rising" in error_line("embed", "--stack", "2:1", elf, status=2)
    elf = small_image(tmp_path, 1024, "-Wl,--defsym=__StackTop=0x40000400",
                      "-Wl,--defsym=__StackLimit=0x40000000")
    assert "0x40000000:0x40000400, by __StackTop" in bareperf("embed", elf).stdout


def test_code_that_cannot_be_described_is_named(tmp_path):
    elf = small_image(tmp_path, 1024, source="""
        void huge_frame(void)
        { volatile char room[40000]; ((void (*)(void))kept)(); room[0] = 1; kept = room; }""")
    assert "Stacks will be cut at calls in: huge_frame\n" in bareperf("embed", elf).stdout


def test_more_kinds_of_frame_than_one_region_has_rules_for(tmp_path):
    project, sizes = plain_firmware.copy_to(tmp_path), range(8, 2400, 8)
    (project / "main.c").write_text("""
        unsigned profiler_start(void);
        void profiler_send(void);
        #define APART __attribute__((noipa))
        APART void spin(char *room) { for (volatile int i = 0; i < 9000; i++) *room = 0; }
        """ + "".join(f"APART void f{size}(void) {{ char room[{size}]; spin(room); }}\n"
                      for size in sizes)
        + "int main(void) { profiler_start();"
        + "".join(f"f{size}(); profiler_send();" for size in sizes) + "}")
    elf = plain_firmware.build(project, "main.c", "-DBAREPERF_TABLE_SIZE=8192")
    bareperf("embed", elf)
    stacks = [stack[1:] for stack in plain_firmware.record(elf).stacks() if "spin" in stack]
    assert len(stacks) > 280
    assert set(stacks) <= {("Reset_Handler", "main", f"f{size}", "spin") for size in sizes}


def test_overlays_are_refused(tmp_path):
    (tmp_path / "overlay.ld").write_text("""
        SECTIONS { OVERLAY 0x100000 : { .one { *(.one) } .two { *(.two) } } } INSERT AFTER .bss;""")
    elf = small_image(tmp_path, 1024, "-Toverlay.ld", source="".join(
        f'__attribute__((section(".{name}"))) void {name}(void) {{ kept = "{name}"; }}'
        for name in ("one", "two")))
    assert "overlays" in refusal(elf)
