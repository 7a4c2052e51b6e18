"""Finding the right file for a recording's programs, their debug data, its kernel and JIT code."""

import os
import pathlib
import platform
import random
import shutil

import pytest

from support import perf_file
from support.command import bareperf, run, samples_by
from support.elf_program import (PID, addresses, build_id, compile_text, leaf_names, map_file,
                                 recording_of, script)

SOURCE = """
static inline __attribute__((always_inline)) int inner(volatile int *n) { return *n * 3; }
static __attribute__((noinline)) int hidden(volatile int *n) { return inner(n); }
int main(int n) { return hidden(&n) + 1; }
"""
KERNEL_PID = 2**32 - 1
TEXT = 0xffff_ffff_8100_0000


def names(recording, *flags):
    (frames,) = script(recording, *flags).values()
    return [name for _, name, _ in frames]


def make_program(folder, *flags, **options):
    program = compile_text(folder / "program", SOURCE, "-O1", "-g", *flags)
    return program, recording_of(program, [addresses(program)["hidden"]], **options)


def split_off(program, debug, *flags):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", *flags, program, debug])
    run(["strip", program])
    return debug


def by_build_id(root, program):
    digits = build_id(program).hex()
    return root / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


def test_a_stripped_program_gets_a_remedy_and_the_paths_tried(tmp_path):
    program, recording = make_program(tmp_path)
    run(["strip", program])
    (name,) = samples_by("symbol", recording)
    assert name.startswith("program+0x")
    messages = bareperf("report", "-i", recording, "--verbose").stderr
    assert "100.0% of the samples have no name, in program" in messages
    assert "is stripped; install its debug symbols" in messages
    assert str(by_build_id(pathlib.Path("/"), program)) in messages


@pytest.mark.parametrize("method", ["none", "zlib-gabi", "zlib-gnu", "zstd"])
def test_debug_files_are_found_by_build_id(tmp_path, method):
    program, recording = make_program(tmp_path)
    split_off(program, by_build_id(tmp_path / "root", program),
              f"--compress-debug-sections={method}")
    assert names(recording, "--sysroot", tmp_path / "root") == ["inner", "hidden"]


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_debug_file_alone_gives_names(tmp_path, linker):
    program, recording = make_program(tmp_path, f"-fuse-ld={linker}")
    debug = split_off(program, tmp_path / "only.debug")
    program.unlink()
    assert names(recording, "--elf", debug) == ["inner", "hidden"]


@pytest.mark.parametrize("build_id_style", ["sha1", "none"])
def test_a_debug_link_is_followed_only_to_the_same_build(tmp_path, build_id_style):
    flag = f"-Wl,--build-id={build_id_style}"
    program = compile_text(tmp_path / "program", SOURCE, "-O1", "-g", flag)
    place = addresses(program)["hidden"]
    debug = split_off(program, tmp_path / ".debug/program.debug")
    run(["objcopy", f"--add-gnu-debuglink={debug}", program])
    recording = recording_of(program, [place], inode=program.stat().st_ino)
    assert names(recording) == ["inner", "hidden"]

    split_off(compile_text(tmp_path / "other", SOURCE.replace("3", "5"), "-O1", "-g", flag), debug)
    assert names(recording) == ["[unknown]"]


def test_mini_debug_info_gives_names(tmp_path):
    program, recording = make_program(tmp_path)
    run(["xz", split_off(program, tmp_path / "mini", "--strip-debug")])
    run(["objcopy", "--add-section", f".gnu_debugdata={tmp_path}/mini.xz", program])
    assert names(recording) == ["hidden"]


def test_names_that_dwz_moved_are_found_but_not_in_another_build(tmp_path):
    def build(folder, name):
        folder.mkdir()
        programs = [compile_text(folder / file, SOURCE.replace("inner", name), "-O1", "-g")
                    for file in ("one", "two")]
        run(["dwz", "-m", "shared.debug", "one", "two"], cwd=folder)
        return programs[0]

    program = build(tmp_path / "right", "a_shared_name")
    recording = recording_of(program, [addresses(program)["hidden"]])
    assert names(recording) == ["a_shared_name", "hidden"]
    build(tmp_path / "wrong", "a_wrong_name_")
    shutil.copy(tmp_path / "wrong/shared.debug", tmp_path / "right")
    assert names(recording) == ["hidden"]


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf_gives_inlined_calls(tmp_path, version):
    _, recording = make_program(tmp_path, "-gsplit-dwarf", version)
    assert names(recording) == ["inner", "hidden"]
    (split,) = tmp_path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    assert names(recording) == ["hidden"]


def test_a_sysroot_and_elf_stand_in_for_another_machine(tmp_path):
    program, recording = make_program(tmp_path, recorded_path="/opt/board/app")
    assert "/opt/board/app was not found" in bareperf("report", "-i", recording).stderr
    assert names(recording, "--elf", program) == ["inner", "hidden"]
    (tmp_path / "root/opt/board").mkdir(parents=True)
    program.rename(tmp_path / "root/opt/board/app")
    assert names(recording, "--sysroot", tmp_path / "root") == ["inner", "hidden"]


def test_without_a_build_id_the_file_must_be_the_same_and_unchanged(tmp_path):
    program = compile_text(tmp_path / "program", SOURCE)
    places, inode = [addresses(program)["hidden"]], program.stat().st_ino
    assert names(recording_of(program, places, identity=b"", inode=inode + 1)) == ["[unknown]"]
    recording = recording_of(program, places, identity=b"", inode=inode)
    assert names(recording) == ["hidden"]
    os.utime(program, (0, recording.stat().st_mtime + 60))
    assert "has changed since the recording" in bareperf("report", "-i", recording).stderr


def test_a_fifo_in_place_of_a_program_is_not_opened(tmp_path):
    program, recording = make_program(tmp_path)
    program.unlink()
    os.mkfifo(program)
    assert "not a regular file" in bareperf("report", "-i", recording, timeout=60).stderr


def test_the_store_of_perf_is_read(tmp_path):
    program, recording = make_program(tmp_path)
    run(["perf", "buildid-cache", "--add", program])
    program.unlink()
    assert names(recording) == ["inner", "hidden"]


def test_a_program_keeps_its_names_when_overwritten_after_recording(build_workload, tmp_path):
    program = build_workload()
    bareperf("record", "-F", "2000", "-o", tmp_path / "run.data", program, "5")
    program.write_bytes(compile_text(tmp_path / "other", SOURCE).read_bytes())
    assert samples_by("symbol", tmp_path / "run.data")["leaf"] > 10


def test_a_container_keeps_its_names_after_it_has_ended(build_workload, tmp_path):
    """The program and its JIT map exist only in a mount namespace, under another pid."""
    container = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]
    if run([*container, "true"], status=None).returncode:
        pytest.skip("this user may not make namespaces")
    program = tmp_path / "jit"
    run(["gcc", "-O1", "-o", program, pathlib.Path(__file__).parent / "programs/jit.c"])
    inside = ('exec 3<"$0" && mount -t tmpfs none /tmp && cat <&3 >/tmp/app && '
              'chmod +x /tmp/app && exec /tmp/app')
    bareperf("record", "-F", "1000", "-o", tmp_path / "run.data",
             *container, "sh", "-c", inside, program)
    program.unlink()
    found = samples_by("symbol", tmp_path / "run.data")
    assert found["compiled_ahead"] > 20 and found["compiled just in time"] > 20


def test_the_latest_line_of_a_jit_map_wins(tmp_path):
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    file.mmap(PID, 0x10000, 0x1000, "//anon")
    for time, place in enumerate([0x10010, 0x10110, 0x10210, 0x10800], 1):
        file.sample(place, pid=PID, time=time * 1000)
    recording = file.write(tmp_path / "jit.data")
    assert "--perf-basic-prof" in bareperf("report", "-i", recording).stderr
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(
        "10100 20 replaced\n0x10000 0x300 JS:*outer a.js:1\r\n10200 80 newest\n10800")
    assert leaf_names(recording, "--sysroot", tmp_path) == [
        "JS:*outer a.js:1", "JS:*outer a.js:1", "newest", "[unknown]"]


def test_jit_code_keeps_its_names_when_a_file_is_later_mapped_over_it(tmp_path):
    program = compile_text(tmp_path / "program", SOURCE)
    place = addresses(program)["hidden"]
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    file.mmap(PID, 0, 0x10000, "//anon")
    file.mmap(PID, 0, 0x10000, "/program", time=2000)
    file.sample(place, pid=PID, time=1000)
    file.sample(place, pid=PID, time=3000)
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(f"{place:x} 10 just in time\n")
    recording = file.write(tmp_path / "jit.data")
    assert leaf_names(recording, "--sysroot", tmp_path) == ["just in time", "hidden"]


def kernel_recording(path, text, places, is_local=False, identity=b"", module=None):
    file = perf_file.PerfFile()
    if is_local:
        file.features.update({3: file.string(platform.node()), 4: file.string(platform.release())})
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    map_file(file, text, 0x1000000, "[kernel.kallsyms]_text", text, identity, KERNEL_PID,
             misc=perf_file.KERNEL)
    if module:
        map_file(file, TEXT + 0x3f000000, 0x1000, module, 0, b"", KERNEL_PID, misc=perf_file.KERNEL)
    for time, place in enumerate(places, 1):
        file.sample(place, mode=perf_file.KERNEL, time=time * 1000)
    return file.write(path / "kernel.data")


def test_local_kallsyms_serve_only_this_kernel_and_boot(tmp_path):
    with open("/proc/kallsyms", encoding="utf-8") as listing:
        at = {words[2]: int(words[0], 16) for words in map(str.split, listing)}
    if not at.get("_text"):
        pytest.skip("/proc/kallsyms hides its addresses")
    text, place = at["_text"], at["schedule"] + 4
    assert leaf_names(kernel_recording(tmp_path, text, [place], is_local=True)) == ["schedule"]

    for cause, moved, options in [
        ("not of the running kernel", 0, {}),
        ("not of the running kernel", 0, {"is_local": True, "identity": b"x" * 20}),
        ("started again", 0x200000, {"is_local": True}),
    ]:
        recording = kernel_recording(tmp_path, text + moved, [place + moved], **options)
        assert cause in bareperf("report", "-i", recording).stderr
        assert leaf_names(recording) == ["[unknown]"]


def test_a_copy_of_kallsyms_names_the_kernel_and_its_modules(tmp_path):
    (tmp_path / "kallsyms").write_text(
        f"{TEXT:x} T _text\n{TEXT + 0x100:x} t __do_sys_call\n{TEXT + 0x100:x} T __x64_sys_call\n"
        f"{TEXT + 0x200:x} D data\n{TEXT + 0x3f000000:x} t play\t[snd_pcm]\n"
        f"{TEXT + 0x3f000800:x} t stranger\t[other]\n")
    places = [TEXT + 0x110, TEXT + 0x210, TEXT + 0x3f000010, TEXT + 0x3f000810]
    flags = ["--kallsyms", tmp_path / "kallsyms"]
    recording = kernel_recording(tmp_path, TEXT, places, module="/lib/modules/1/snd-pcm.ko.xz")
    assert leaf_names(recording, *flags) == ["__x64_sys_call", "[unknown]", "play", "[unknown]"]
    moved = kernel_recording(tmp_path, TEXT + 0x200000, [places[0] + 0x200000])
    assert leaf_names(moved, *flags) == ["__x64_sys_call"]


def test_kernel_and_module_files_are_moved_to_where_they_ran(tmp_path):
    source = "void _text(void) {} void work(void) {}"
    kernel = compile_text(tmp_path / "vmlinux", source, "-nostdlib", "-static")
    module = compile_text(tmp_path / "driver.ko", source.replace("work", "probe"), "-c")
    within = addresses(module)["probe"]
    recording = kernel_recording(tmp_path, TEXT, [TEXT + within, TEXT + 0x3f000000 + within],
                                 identity=build_id(kernel), module="/driver.ko")
    assert leaf_names(recording, "--vmlinux", kernel, "--sysroot", tmp_path) == ["work", "probe"]


def test_an_installed_kernel_image_adds_lines_to_kallsyms(tmp_path):
    image = tmp_path / f"usr/lib/debug/boot/vmlinux-{platform.release()}"
    image.parent.mkdir(parents=True)
    compile_text(tmp_path / "vmlinux", "void _text(void) {}\nvoid work(void) {}",
                 "-g", "-nostdlib", "-static").rename(image)
    work = TEXT + addresses(image)["work"] - addresses(image)["_text"]
    (tmp_path / "kallsyms").write_text(f"{TEXT:x} T _text\n{work:x} T work\n")
    recording = kernel_recording(tmp_path, TEXT, [work], is_local=True, identity=build_id(image))
    (line,) = samples_by("srcline", recording, "--kallsyms", tmp_path / "kallsyms",
                         "--sysroot", tmp_path)
    assert line.endswith("vmlinux.c:2")


def test_a_damaged_program_never_stops_the_report(tmp_path):
    program = compile_text(tmp_path / "program", SOURCE, "-O1", "-g", "-Wl,-z,noseparate-code")
    start = addresses(program)["_start"]
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.REGS_USER | perf_file.STACK_USER,
               user_registers=0x1c0)
    file.mmap(PID, 0x10000, 0x1000, "/program")
    for place in range(0x10000 + start - 32, 0x10000 + start + 300, 3):
        file.sample(place, pid=PID, registers=[0x7000, 0x7000, place],
                    stack=file.words([place] * 8))
    recording = file.write(tmp_path / "run.data")
    whole, dice = program.read_bytes(), random.Random(1)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(40):
            damaged[dice.randrange(64, len(whole))] = dice.choice([0, 0xff, dice.randrange(256)])
        program.write_bytes(damaged)
        bareperf("report", "-i", recording, "--sysroot", tmp_path, "--sort", "symbol,srcline")
