"""Names from symbol tables, stubs and listings, and refusing the wrong file."""

import collections
import re

import pytest

from support import perf_file
from support.command import bareperf, error_line, run, samples_by
from support.elf_program import (PID, addresses, compile_text, leaf_names, parse_script,
                                 recording_of)

TWO_FUNCTIONS = "int first(int n) { return n * 3; } int main(int n) { return first(n) + 1; }"
ASSEMBLY = """
    .macro name symbol, binding, size
    .\\binding \\symbol
    .type \\symbol, @function
\\symbol:
    .size \\symbol, \\size
    .endm
    name _start, global, 16; .zero 16
    name strong_a, global, 16; name weak_but_longer, weak, 16; .zero 16
    name hidden_but_longer, local, 16; name exported, global, 16; .zero 16
    name __underscored, global, 16; name plain, global, 16; .zero 16
    name short, global, 16; name the_longest, global, 16; name middle, global, 16; .zero 16
    name outer, global, 48; .zero 16
label_inside: .zero 32
sizeless: .zero 32
    name last, global, 16; .zero 32
"""


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_each_linker_layout_gets_the_right_names(build_workload, perf_record, linker, kind):
    recording = perf_record("-F 2000", build_workload(f"-fuse-ld={linker}", kind), "8")
    found = samples_by("symbol", recording)
    assert max(found, key=found.get) == "leaf"
    assert found["leaf"] > sum(found.values()) / 2


def test_samples_per_symbol_agree_with_perf(perf_record):
    recording = perf_record("-F 4000", "sh", "-c", "seq 100000 | sort -R | gzip -1 >/dev/null")
    lines = run(["perf", "script", "-i", recording, "-F", "ip,sym"]).stdout.splitlines()
    theirs = collections.Counter(line.split(None, 1)[1] for line in lines)
    ours = samples_by("symbol", recording)
    # perf 6.1 counts stubs in place of reading them, and so misnames some.
    named = {name: count for name, count in theirs.items()
             if name not in ("[unknown]", "_init") and "@plt" not in name}
    assert len(named) > 5
    assert {name: ours.get(name) for name in named} == named


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    return compile_text(tmp_path_factory.mktemp("assembly") / "program",
                        ASSEMBLY, "-nostdlib", "-static", suffix=".s")


def test_aliases_are_chosen_as_perf_chooses(assembly):
    start = addresses(assembly)["_start"]
    recording = recording_of(assembly, [start + 16 * n + 4 for n in range(1, 5)], identity=b"",
                             inode=assembly.stat().st_ino)
    wanted = ["strong_a", "exported", "plain", "the_longest"]
    assert leaf_names(recording) == wanted
    theirs = parse_script(run(["perf", "script", "-i", recording]).stdout)
    assert [frames[0][1] for frames in theirs.values()] == wanted


def test_a_label_names_only_what_no_function_covers(assembly):
    at = addresses(assembly)
    places = [at["label_inside"] + 4, at["sizeless"] + 31, at["last"], at["last"] + 16]
    assert leaf_names(recording_of(assembly, places)) == ["outer", "sizeless", "last", "[unknown]"]


def test_thumb_functions_start_at_even_addresses(tmp_path):
    program = compile_text(tmp_path / "thumb", TWO_FUNCTIONS, "-mcpu=cortex-m3", "-nostdlib",
                           "-Wl,--build-id,-e,main", compiler="arm-none-eabi-gcc")
    main = addresses(program)["main"] & ~1
    assert leaf_names(recording_of(program, [main - 2, main], arch="armv7l")) == ["first", "main"]


@pytest.mark.parametrize("arch, command", [
    ("x86_64", "gcc"),
    ("x86_64", "gcc -fcf-protection -Wl,-z,ibtplt,-z,now"),
    ("x86_64", "gcc -fuse-ld=lld"),
    ("x86_64", "gcc -fuse-ld=mold"),
    ("i686", "gcc -m32"),
    ("aarch64", "aarch64-linux-gnu-gcc"),
    ("armv7l", "arm-none-eabi-gcc -marm"),
    ("riscv64", "clang --target=riscv64-linux-gnu -fuse-ld=lld -mno-relax"),
])
def test_stubs_are_named_by_their_targets(tmp_path, arch, command):
    compiler, *flags = command.split()
    source = "void one(void), two(void), three(void); void f(void) { two(); three(); one(); }"
    library = compile_text(tmp_path / "library", source, "-shared", "-fPIC", "-nostdlib",
                           "-Wl,--build-id", *flags, compiler=compiler)
    objdump = {"aarch64": "aarch64-linux-gnu-", "armv7l": "arm-none-eabi-",
               "riscv64": "riscv64-unknown-elf-"}.get(arch, "") + "objdump"
    code = run([objdump, "--disassemble=f", library]).stdout
    stubs = re.findall(r"\t(?:call|bl|jalr)\s+(?:.*# )?([0-9a-f]+) <(?!__x86)", code)
    assert leaf_names(recording_of(library, [int(stub, 16) + 4 for stub in stubs], arch=arch)) == [
        "two@plt", "three@plt", "one@plt"]


def test_names_are_demangled_unless_asked_not_to(tmp_path):
    source = "namespace n { template <class T> void f(T) {} } int main() { n::f(2); }"
    program = compile_text(tmp_path / "program", source, compiler="g++", suffix=".cc")
    recording = recording_of(program, [addresses(program)["_ZN1n1fIiEEvT_"]])
    assert leaf_names(recording) == ["n::f<int>"]
    assert leaf_names(recording, "--no-demangle") == ["_ZN1n1fIiEEvT_"]


MANGLED = {
    "_ZNK3app6Parser4nextEv.constprop.0.cold": "app::Parser::next",
    "_ZN12_GLOBAL__N_14stepEi": "(anonymous namespace)::step",
    "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
    "_ZN38_$LT$app..Job$u20$as$u20$app..Work$GT$3run17h0123456789abcdefE.llvm.123":
        "<app::Job as app::Work>::run",
    "_RNvNtCs1234_4core3fmt5write": "core::fmt::write",
    "_RINvCs1234_3app4sortmEB2_.llvm.123": "app::sort::<u32>",
    "_Zebra": "_Zebra",
    "_Reset": "_Reset",
}


def test_cxx_and_both_rust_manglings_lose_their_hashes_and_suffixes(tmp_path):
    source = "".join(f'"{name}": nop\n' for name in [*MANGLED, "_start"])
    program = compile_text(tmp_path / "program", source, "-nostdlib", "-static", suffix=".s")
    at = addresses(program)
    assert leaf_names(recording_of(program, map(at.get, MANGLED))) == list(MANGLED.values())


def test_an_export_without_a_size_does_not_name_the_stripped_code_after_it(tmp_path):
    source = """
        .global exported; .type exported, @function
        exported: .cfi_startproc; nop; ret; .cfi_endproc
        hidden: .cfi_startproc; nop; ret; .cfi_endproc
    """
    library = compile_text(tmp_path / "library", source, "-shared", "-nostdlib", suffix=".s")
    at = addresses(library)
    run(["strip", library])
    recording = recording_of(library, [at["exported"] + 1, at["hidden"] + 1])
    assert samples_by("symbol", recording) == {"exported": 1, f"library+{at['hidden']:#x}": 1}


@pytest.fixture(name="firmware")
def firmware_and_recording(tmp_path):
    """A Cortex-M program, and Zephyr's text for one sample in each of its functions."""
    program = compile_text(tmp_path / "firmware", TWO_FUNCTIONS, "-mcpu=cortex-m3", "-nostdlib",
                           "-g", "-Wl,-e,main", compiler="arm-none-eabi-gcc")
    at = addresses(program)
    words = [1, at["first"] + 3, 1, at["main"] + 3]
    recording = tmp_path / "samples.txt"
    recording.write_text("Perf buf length 4\n" + "".join(f"{word:016x}\n" for word in words))
    return program, recording


SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "terminal": lambda text: ("$ nm app\n" + re.sub(r"(?m)^(?=.)", "[12:00:01] ", text)).encode(),
}


@pytest.mark.parametrize("flags, form", [
    *((flags, "plain")
      for flags in ["", "-S", "-n -S -l", "-A", "-P", "-S --size-sort --special-syms"]),
    *(("-S", form) for form in SAVED_AS if form != "plain"),
])
def test_listings_are_read_as_people_save_them(firmware, tmp_path, flags, form):
    program, recording = firmware
    listing = tmp_path / "firmware.syms"
    listing.write_bytes(SAVED_AS[form](run(["arm-none-eabi-nm", *flags.split(), program]).stdout))
    assert samples_by("symbol", recording, "--symbols", listing) == {"first": 1, "main": 1}


def test_files_of_the_wrong_kind_get_one_clear_error(firmware, tmp_path):
    program, recording = firmware
    (tmp_path / "cut").write_bytes(program.read_bytes()[:2000])
    (tmp_path / "empty").touch()
    for flag, path, cause in [("--elf", recording, "not an ELF file"),
                              ("--elf", tmp_path / "empty", "not an ELF file"),
                              ("--elf", tmp_path / "cut", "cut short"),
                              ("--elf", tmp_path, "not a regular file"),
                              ("--elf", tmp_path / "absent", "No such file"),
                              ("--sysroot", tmp_path / "absent", "No such file"),
                              ("--symbols", program, "give it with --elf"),
                              ("--symbols", recording, "no functions listed")]:
        line = error_line("report", "-i", recording, flag, path)
        assert cause in line and str(path) in line


def test_firmware_without_a_file_says_what_to_give(firmware):
    assert "--elf" in bareperf("report", "-i", firmware[1]).stderr


def test_another_build_is_refused_unless_overridden(tmp_path):
    program = compile_text(tmp_path / "program", TWO_FUNCTIONS)
    recording = recording_of(program, [addresses(program)["first"]])
    compile_text(program, TWO_FUNCTIONS.replace("first", "other").replace("3", "5"))

    line = error_line("report", "-i", recording, "--elf", program)
    assert "another build" in line and "--ignore-build-id" in line
    assert leaf_names(recording) == ["[unknown]"]
    assert "another build" in bareperf("report", "-i", recording).stderr
    assert leaf_names(recording, "--ignore-build-id") == ["other"]
    assert leaf_names(recording, "--elf", program, "--ignore-build-id") == ["other"]


def test_another_architecture_is_refused(firmware):
    file = perf_file.PerfFile(arch="riscv64")
    file.event()
    file.mmap(PID, 0x8000, 0x1000, "/bin/firmware")
    file.sample(0x8000, pid=PID)
    recording = file.write(firmware[1].with_suffix(".data"))
    line = error_line("report", "-i", recording, "--elf", firmware[0])
    assert "code for ARM" in line and "RV64" in line and "--ignore-build-id" in line


def test_a_program_that_was_not_recorded_is_refused(tmp_path, assembly):
    program = compile_text(tmp_path / "other", TWO_FUNCTIONS)
    recording = recording_of(program, [addresses(program)["first"]])
    assert "matches no program" in error_line("report", "-i", recording, "--elf", assembly)
