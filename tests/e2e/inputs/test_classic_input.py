"""LiteOS-A's classic format."""

import struct

import pytest

from support import classic, stream
from support import elf_program
from support.classic import CHAIN, IP, address, as_hex, header, stack
from support.stream import CHECKSUM, FILTER, MAIN

LAYOUTS = pytest.mark.parametrize("path", [None, "kernel"])


def frames_of(recording):
    return {stack[1:]: count for stack, count in recording.stacks().items()}


@LAYOUTS
@pytest.mark.parametrize("order", "<>")
def test_every_field_is_read(saved, path, order):
    fields = struct.pack(f"{order}5IQ", 1, 4, 9, 0xff, 500, 2**33)
    sample = fields + stack(FILTER + 1, MAIN + 1, path=path, order=order)
    recording = saved(header(0x1ff, section=3, order=order) + sample * 2)
    assert recording.events() == {"cycles": (2, 1000)}
    assert recording.stacks() == {("task-4", "main", "filter"): 2}
    assert [recording.by(key) for key in ("cpu", "pid", "section")] == [{1: 2}, {9: 2}, {3: 2}]
    assert "link register" in recording.notices()


@LAYOUTS
@pytest.mark.parametrize("mask", [IP, IP | CHAIN])
def test_the_layout_is_told_from_short_samples_too(saved, path, mask):
    sample = address(FILTER, path) + bytes(4 if mask & CHAIN else 0)
    assert saved(header(mask) + sample * 4).by("symbol") == {"filter": 4}


@LAYOUTS
def test_sections_may_be_empty_repeat_or_be_named_like_the_magic(saved, path):
    sample = address(MAIN, path)
    recording = saved(header(IP, 1) + sample + header(0, 2) + header(IP, 0xefefef00, kind=1)
                      + sample * 2 + header(IP | classic.TYPE, 1, kind=2) + b"\3\0\0\0" + sample)
    assert recording.by("section") == {1: 2, 0xefefef00: 2}
    assert set(recording.events()) == {"hardware", "clock", "mem-alloc"}


def test_the_layout_is_told_when_every_path_is_empty(saved):
    recording = saved(header(IP | CHAIN) + stack(0x124, 0x200, path="") * 5)
    assert recording.events() == {"hardware": (5, 5)} and "not samples" not in recording.notices()


def test_paths_name_objects(saved):
    paths = ["/lib/libc.so", "/bin/app", "/bin/app", "HEAP", "kernel"]
    recording = saved(header(IP) + b"".join(address(MAIN, path) for path in paths))
    assert recording.by("dso") == {"libc.so": 1, "app": 2, "[HEAP]": 1, "[firmware]": 1}


def test_the_main_programs_addresses_count_from_where_it_was_loaded(saved):
    recording = saved(header(IP) + address(0x02000000 + FILTER, "/bin/app"))
    assert recording.by("symbol") == {"filter": 1}


def test_the_planted_end_of_a_chain_is_no_return_address(saved):
    planted = MAIN & ~0xff
    recording = saved(header(IP | CHAIN) + stack(CHECKSUM, 0x2100, planted)
                      + stack(CHECKSUM, *[FILTER] * 9, planted) + stack(CHECKSUM, *[FILTER] * 10))
    assert set(frames_of(recording)) == {("main", "filter", "checksum"),
                                         ("main", *["filter"] * 9, "checksum"),
                                         ("[cut]", *["filter"] * 10, "checksum")}


def test_the_end_of_a_programs_chain_is_a_return_address(saved):
    start_of_main = 0x02000000 + (MAIN & ~0xff)
    sample = stack(0x02000000 + CHECKSUM, start_of_main, path="/bin/app")
    recording = saved(header(IP | CHAIN) + sample)
    assert "main" not in next(iter(frames_of(recording)))


@LAYOUTS
def test_a_partial_sample_costs_the_rest_of_its_section(saved, path):
    sample = stack(FILTER, MAIN, MAIN, path=path)
    section = header(IP | CHAIN) + sample
    recording = saved(section + sample[:-4] + section + sample[:6])
    assert recording.by("symbol") == {"filter": 2}
    assert f"{len(sample) - 4} bytes are not samples" in recording.notices()
    assert "cut short" in recording.notices()
    assert (recording.report()["lost"], recording.report()["losses_unknown"]) == (2, True)


@LAYOUTS
@pytest.mark.parametrize("is_begun", [False, True])
def test_zeroed_bytes_are_no_samples(saved, path, is_begun):
    sample = stack(FILTER, MAIN, path=path)
    section = header(IP | CHAIN) + sample * 2
    begun = sample[:-len(address(MAIN, path))] if is_begun else b""
    recording = saved(section + begun + bytes(512) + section)
    assert frames_of(recording) == {("main", "filter"): 4}
    assert "bytes are not samples" in recording.notices()
    assert recording.report()["lost"] == is_begun


@pytest.mark.parametrize("printed, cycles, is_in_doubt", [
    ([], 500, True), (["predivided: 0"], 500, False), (["predivided: 1"], 32000, False),
    (["predivided: 1", "predivided: 0"], 500, True)])
def test_predivided_cycles_are_multiplied_if_the_log_tells(saved, printed, cycles, is_in_doubt):
    data = header(classic.TYPE | classic.PERIOD) + struct.pack("<4I", 0xff, 500, 0x68, 300)
    recording = saved("\n".join(printed + as_hex(data)))
    assert recording.events() == {"cycles": (1, cycles), "instructions": (1, 300)}
    assert ("64 times" in recording.notices()) == is_in_doubt


def test_data_that_fills_the_usual_buffer_is_suspect(saved):
    sample = stack(FILTER, MAIN, path="kernel")
    fitting = (20480 - 20) // len(sample)
    assert "probably dropped" in saved(header(IP | CHAIN) + sample * fitting).notices()
    assert "probably dropped" not in saved(header(IP | CHAIN) + sample * (fitting - 1)).notices()


DATA = header(IP | CHAIN) + stack(FILTER, MAIN, path="kernel") * 3


COUNTED = ["perf: started", *stream.as_lines(DATA), f"perf: 3 samples, 7 lost, {len(DATA)} bytes"]


@pytest.mark.parametrize("content, heading, lost", [
    (DATA, "3 samples, losses unknown;", 0),
    ("\n".join(as_hex(DATA)), "3 samples, losses unknown;", 0),
    ("main;filter 1\n", "1 sample, losses unknown;", 0),
    ("\n".join(COUNTED), "3 samples, 7 lost;", 7),
    ("\n".join(COUNTED + as_hex(DATA)), "6 samples, at least 7 lost;", 7),
], ids=["raw", "hex", "folded", "counted", "partly counted"])
def test_losses_are_unknown_unless_the_board_told_of_them(saved, content, heading, lost):
    recording = saved(content)
    assert heading in recording.run("report", "--stdio").stdout
    assert recording.report()["lost"] == lost
    assert recording.report()["losses_unknown"] == (content != "\n".join(COUNTED))


def interrupted_hex():
    lines = as_hex(DATA)
    lines[6:7] = [lines[6][:6] + "[ERR] disk full", "retrying", lines[6][6:]]
    lines[12] += "[ERR] again"
    lines[14] = "OHOS # " + lines[14]
    lines[3:3] = [" 12 tasks", "42", "mac: 00 11 22 33", " de ad be ef 00 11"]
    return lines


@pytest.mark.parametrize("lines", [
    as_hex(DATA[:26]) + ["OHOS # perf read 999"] + as_hex(DATA[26:]),
    as_hex(DATA[:6])[:-1] + as_hex(DATA[6:7])[:-1] + as_hex(DATA[7:]),
    ["hex: " + " ".join(f"{byte | (0xffffff00 if byte > 127 else 0):02x}" for byte in DATA)],
    [line.strip() for line in as_hex(DATA)],
    interrupted_hex(),
    stream.as_lines(DATA),
], ids=["two reads", "reads with nothing between", "one sign-extended line", "trimmed",
        "interrupted", "text framing"])
def test_a_console_log_holds_the_data(saved, lines):
    recording = saved("\r\n".join(["type: 0", "OHOS # perf read 26", *lines, "OHOS # "]))
    assert frames_of(recording) == {("main", "filter"): 3}
    assert "not samples" not in recording.notices()


def test_a_fixed_programs_addresses_count_from_its_code_if_a_gap_lies_below(saved, tmp_path):
    program = elf_program.compile_text(
        tmp_path / "fixed", "void _start(void) {} void work(void) {}", "-nostdlib", "-static",
        "--target=arm-linux-gnueabi", "-fuse-ld=lld", "-Wl,--image-base=0x2000000",
        compiler="clang")
    [(_, code, _)] = elf_program.code_segments(program)
    offset = elf_program.addresses(program)["work"] - (code & ~0xfff)
    recording = saved(header(IP) + address(offset, "/bin/fixed"), symbols=None)
    assert code > 0x2002000
    assert recording.report("--elf", program)["events"][0]["rows"][0]["symbol"] == "work"
