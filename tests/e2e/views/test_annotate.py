"""annotate, checked against each architecture's objdump."""

import json
import platform
import random
import re
import struct

import pytest

from support import firmware, perf_file
from support.command import bareperf, error_line, run

OBJDUMPS = {"cortex-a7": "arm-none-eabi", "cortex-a7-thumb": "arm-none-eabi",
            "cortex-m4f": "arm-none-eabi", "cortex-a53": "aarch64-linux-gnu",
            "rv32": "riscv64-unknown-elf", "rv64": "riscv64-unknown-elf"}
SOURCE = """\
__attribute__((noipa)) int helper(int x) { return x + 1; }
int total(const int *items, int count)
{
\tint sum = 0;
\tfor (int i = 0; i < count; i++)
\t\tsum += helper(items[i]); /* \x1b[2J */
\treturn sum;
}
void _start(void) {}
"""


def objdump(tool, elf, *flags):
    """Return {address: text}."""
    listing = run([tool, "-d", "--no-show-raw-insn", *flags, elf]).stdout
    return {int(address, 16): text
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)}


def stem(text):
    """Return the start of a mnemonic, for which tools' aliases and suffixes make no difference."""
    return text.replace("bcc", "blo").replace("bcs", "bhs")[:2]


def annotated(*words):
    return json.loads(bareperf("annotate", "--format", "json", *words).stdout)["functions"]


def recording_at(path, elf, addresses, base=0):
    file = perf_file.PerfFile()
    file.event()
    file.mmap(1, base, 1 << 24, str(elf))
    for address in addresses:
        file.sample(address)
    return file.write(path)


@firmware.on(OBJDUMPS)
def test_firmware_is_decoded_as_its_elf_file_says(board, tmp_path):
    done = firmware.run(tmp_path, board, shares=4, clock=20)
    function, = annotated("-i", done.capture, "--elf", done.elf, "control_task")
    instructions = {int(entry["address"], 16): entry for entry in function["instructions"]}
    expected = objdump(f"{OBJDUMPS[board]}-objdump", done.elf, "--disassemble=control_task")
    assert list(instructions) == list(expected)
    for address, text in expected.items():
        assert stem(instructions[address]["text"]) == stem(text), (text, instructions[address])
    assert "task_wait_for_tick" in {entry["callee"] for entry in instructions.values()}

    samples = done.samples_by("symbol")["control_task"]
    assert sum(entry["samples"] for entry in instructions.values()) == samples
    hottest = max(function["lines"], key=lambda line: line["samples"])
    assert "SPIN(" in hottest["text"] and hottest["samples"] > 0.9 * samples


@pytest.fixture
def loop(tmp_path):
    """An x86-64 program, with three samples at a call and one at a return."""
    if platform.machine() != "x86_64":
        pytest.skip("needs the compiler and objdump of an x86-64 host")
    (tmp_path / "loop.c").write_text(SOURCE)
    elf = tmp_path / "loop"
    run(["gcc", "-g", "-w", "-nostdlib", "-static-pie", "-o", elf, "loop.c"], cwd=tmp_path)
    code = objdump("objdump", elf, "--disassemble=total")
    call, back = ([address for address, text in code.items() if word in text][0]
                  for word in ("call", "ret"))
    return recording_at(tmp_path / "loop.data", elf, [call] * 3 + [back]), code


def test_x86_lines_and_instructions_have_their_shares(loop):
    recording, code = loop
    function, = annotated("-i", recording)
    assert [int(entry["address"], 16) for entry in function["instructions"]] == list(code)
    text = bareperf("annotate", "-i", recording, "total").stdout
    assert text.startswith("# total in loop: 4 samples, 100.00% of cpu-clock\n")
    assert re.search(r"75.00% +3  loop.c:6 +sum \+= helper\(items\[i\]\); /\* \\x1b\[2J", text)
    assert re.search(r"75.00% +3 +[0-9a-f]+ +call +[0-9a-f]+ <helper>\n", text)
    assert re.search(r"25.00% +1 +[0-9a-f]+ +ret", text)
    assert "did you mean 'total'?" in error_line("annotate", "-i", recording, "totl")


def test_missing_sources_and_code_are_explained(loop, tmp_path):
    recording, _ = loop
    (tmp_path / "moved").mkdir()
    (tmp_path / "loop.c").rename(tmp_path / "moved/loop.c")
    assert "--source-dir" in annotated("-i", recording)[0]["notes"][0]
    assert "sum +=" in bareperf("annotate", "-i", recording, "--source-dir", "moved",
                                cwd=tmp_path).stdout

    (tmp_path / "loop").unlink()
    function, = annotated("-i", recording)
    assert function["notes"][0].startswith("no disassembly")
    assert [entry["samples"] for entry in function["instructions"]] == [3, 1]


def riscv_words():
    """Yield every compressed encoding, then random ones of each major opcode."""
    reserved = 0x6101  # which objdump reads as adding 0 to sp
    yield from (struct.pack("<H", half) for half in range(1 << 16)
                if half & 3 != 3 and half != reserved)
    chance = random.Random(1)
    for opcode in (opcode for opcode in range(3, 128, 4) if opcode & 31 != 31):
        for _ in range(1500):
            word = chance.getrandbits(25) << 7 | opcode
            cleared = chance.choice([0, 0x1c00000, 0x9f800000, 0x8e000000])
            yield struct.pack("<I", word & ~cleared)


def riscv_build(folder, name, bits, lines):
    source, elf = folder / f"{name}.s", folder / name
    # The last instruction makes both files name one version of the control registers.
    source.write_text(".globl _start\n.type _start, @function\n_start:\n" + "\n".join(lines) +
                      "\ncsrr a0, mstatus\n.size _start, . - _start\n")
    run(["riscv64-unknown-elf-gcc", f"-march=rv{bits}gc_zba_zbb_zbs", "-nostdlib", "-mno-relax",
         "-mabi=" + {32: "ilp32", 64: "lp64"}[bits], "-Wl,-Ttext=0x201000", "-o", elf, source])
    return elf


@pytest.mark.once
@pytest.mark.parametrize("bits", [32, 64])
def test_riscv_text_means_what_objdump_reads(bits, tmp_path):
    """Assembling our text must give what objdump sees in the original."""
    elf = riscv_build(tmp_path, "original", bits, (
        f".insn {len(word)}, {int.from_bytes(word, 'little')}" for word in riscv_words()))
    recording = recording_at(tmp_path / "data", elf, [0x201000], base=0x200000)
    ours = {int(entry["address"], 16): entry["text"]
            for entry in annotated("-i", recording)[0]["instructions"]}

    def read(file):
        texts = objdump("riscv64-unknown-elf-objdump", file)
        return {address: relative(address, plain(text))
                for address, text in texts.items()}

    def plain(text):
        return re.sub(r"^add\t(\w+,\w+),0$", r"mv\t\1", re.sub(r" #.*", "", text))

    def relative(address, text):
        return re.sub(r"\b([0-9a-f]+) <.*", lambda found: str(int(found[1], 16) - address), text)

    # objdump writes hints, which do nothing, as c.NAME, and what it does not know as data. It
    # accepts shifts by 32 or more, which RV32 reserves.
    known = {address: text for address, text in read(elf).items()
             if not text.startswith((".", "c.", "unimp")) and "unknown" not in text and
             not (bits == 32 and re.match(r"(s[lr][la]|ror|b[cesi]\w\w)i?\t.*,0x[23].$", text))}
    assert len(known) > 55_000
    lines = [re.sub(r"^([bj]\w*(?<!jalr) .*?)0x(\w+)$",
                    lambda found: f"{found[1]}. + {int(found[2], 16) - address}", ours[address])
             for address in known]
    again = read(riscv_build(tmp_path, "again", bits, [".option norvc", *lines]))
    assert [(ours[address], text, other) for (address, text), other
            in zip(known.items(), list(again.values())[:-1], strict=True)
            if text != other][:20] == []
