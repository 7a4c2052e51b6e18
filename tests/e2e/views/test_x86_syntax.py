"""annotate's x86 text, compared word for word with objdump's over the code of real libraries."""

import json
import os
import platform
import re

import pytest

from support import elf_program
from support.command import bareperf, error_line, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64's objdump")
LIBRARIES = os.environ.get("OBJDUMP_FILES", "/lib/x86_64-linux-gnu/libc.so.6").split()
LARGEST_FUNCTION = 4 << 20


def annotated(program, name, *flags):
    recording = elf_program.recording_of(program, [elf_program.addresses(program)[name]])
    text = bareperf("annotate", "-i", recording, "--format", "json", *flags).stdout
    return {int(entry["address"], 16): entry["text"]
            for entry in json.loads(text)["functions"][0]["instructions"]}


def dumped(program, name, *flags):
    listing = run(["objdump", f"--disassemble={name}", "--no-show-raw-insn", *flags, program])
    return {int(address, 16): " ".join(text.split())
            for address, text in re.findall(r"^ *(\w+):\t(.*)$", listing.stdout, re.MULTILINE)}


@pytest.mark.parametrize("syntax", ["att", "intel"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_whole_library_reads_as_in_objdump(tmp_path, library, syntax):
    run(["objcopy", "-O", "binary", "-j", ".text", library, tmp_path / "code"])
    size = min((tmp_path / "code").stat().st_size, LARGEST_FUNCTION)
    program = elf_program.compile_text(tmp_path / "program", f"""
        .type _start, @function; _start: .incbin "code", 0, {size}; .size _start, {size}
    """, "-nostdlib", "-static", suffix=".s")
    ours, theirs = ({address: text.split(" <")[0] for address, text in listing.items()}
                    for listing in (annotated(program, "_start", "-M", syntax),
                                    dumped(program, "_start", "-M", syntax)))
    differing = [(text, ours.get(address)) for address, text in theirs.items()
                 if text != ours.get(address)]
    examples = {text.split()[0]: (text, our) for text, our in differing}
    print(f"{library} {syntax}: {len(differing)} of {len(theirs)}", *examples.values(), sep="\n")
    assert len(theirs) > 50_000 and len(differing) < len(theirs) / 10_000


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_an_operand_relative_to_rip_names_its_symbol(tmp_path, syntax):
    library = elf_program.compile_text(tmp_path / "library", """
        static volatile long table[4]; extern long elsewhere; static void helper(void) {}
        void *user(void) { table[0] = table[2] + elsewhere; return helper; }
    """, "-O1", "-shared", "-fPIC", "-nostdlib")
    ours = annotated(library, "user", "--disassembler-style", syntax)
    assert ours == dumped(library, "user", "-M", syntax)
    assert set(re.findall("<(.*)>", "\n".join(ours.values()))) == {
        "table", "table+0x10", "elsewhere", "helper"}


def test_an_unknown_syntax_is_refused():
    assert "intel" in error_line("annotate", "-M", "motorola", status=2)
