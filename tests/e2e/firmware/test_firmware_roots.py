"""Where stacks end, and whether they are called whole. Most run tests/firmware/plain."""

import re

import pytest

from support import elf_program, plain_firmware, stream
from support.command import ROOT, bareperf, run, stacks
from support.plain_firmware import CORTEX_M3, GCC, append, code_block

TABLE = "-DBAREPERF_TABLE_SIZE=2048"
IN_TASK = ("task", "in_assembly", "from_assembly", "from_ram", "spin")
IN_CALL = ("task", "ask_kernel", "serve_call", "spin")
IN_SWITCH = ("PendSV_Handler", "choose_context", "spin")


@pytest.fixture
def project(tmp_path):
    """Its linker script does not name the sections of -ffunction-sections."""
    folder = plain_firmware.copy_to(tmp_path)
    script = folder / "firmware.ld"
    script.write_text(script.read_text().replace("*(.text .text.*)", "*(.text)"))
    return folder


def spinning(result):
    """Return the stacks in spin(), without their task and what spin() calls."""
    return {stack[1:stack.index("spin") + 1] for stack in result.stacks() if "spin" in stack}


def clang_and_lld():
    libraries = [run([*GCC, f"-print-file-name={name}"]).stdout.strip()
                 for name in ("libc.a", "libgcc.a")]
    return (["clang", "--target=arm-none-eabi", *CORTEX_M3, "-fuse-ld=lld", "-nostdlib",
             "-fshort-enums", "-I/usr/include/newlib", "-w"],
            ["-funwind-tables", "-Wl,-z,norelro", *libraries])


@pytest.mark.parametrize("tools", ["gcc", "clang"])
def test_the_table_crosses_ram_assembly_and_a_fault_and_ends_at_a_switch(project, tools):
    compiler, flags = clang_and_lld() if tools == "clang" else (GCC, [])
    elf = plain_firmware.build(project, "kernel.c", TABLE, "-ffunction-sections", *flags,
                               compiler=compiler)
    assert "cut" not in bareperf("embed", elf).stdout
    result = plain_firmware.record(elf)
    assert spinning(result) == {IN_TASK, IN_CALL, IN_SWITCH}
    report = result.report()
    assert report["quality"]["complete_stacks"] == report["quality"]["samples"] > 150
    (fault,) = report["faults"]
    assert fault["complete"]
    assert [frame["symbol"] for frame in fault["stack"]] == ["HardFault_Handler", "crash", "task"]


@pytest.mark.parametrize("pointer", ["0", "0x30000001"])
def test_a_call_through_a_bad_pointer_keeps_its_callers(project, pointer):
    elf = plain_firmware.build(project, "kernel.c", TABLE, f"-DWILD_POINTER={pointer}")
    bareperf("embed", elf)
    (fault,) = plain_firmware.record(elf).report()["faults"]
    assert fault["complete"] and len(fault["stack"]) == 4
    assert [frame["symbol"] for frame in fault["stack"][2:]] == ["crash", "task"]


def test_slices_by_the_manual_cover_orphan_sections_and_are_cut_in_ram(project):
    append(project / "firmware.ld", code_block("ld", "stack-slices"))
    elf = plain_firmware.build(project, "kernel.c", "-ffunction-sections", "-Wl,--build-id")
    assert spinning(plain_firmware.record(elf)) == {("[cut]", "spin"), IN_CALL, IN_SWITCH}


def test_slices_that_lack_return_addresses_are_not_called_whole(project):
    append(project / "firmware.ld", (ROOT / "tests/e2e/firmware/released/script.ld").read_text())
    elf = plain_firmware.build(project, "main.c", "-ffunction-sections", "-Wl,--build-id")
    result = plain_firmware.record(elf)
    assert {stack[1] for stack in result.stacks()} == {"[cut]"}
    assert re.search(r"leaves out the section \.text\.", result.warnings())


def test_a_link_that_a_callee_left_behind_is_no_caller(tmp_path):
    elf = elf_program.compile_text(tmp_path / "image", """
        top: push {lr}; blx r0; in_top: pop {pc}; .size top, . - top
        work: push {r4, lr}; before: bl yield; nop; after: pop {r4, pc}; .size work, . - work
        yield: push {lr}; blx r1; in_yield: pop {pc}; .size yield, . - yield
        .type top, %function; .type work, %function; .type yield, %function
        """, "-mcpu=cortex-a7", "-nostdlib", "-Wl,-e,0", compiler="arm-none-eabi-gcc", suffix=".s")
    at, link = elf_program.addresses(elf), b"\1"
    chunk = stream.first_chunk().add(link).sample(1, at["before"], at["in_top"])
    chunk.add(link).sample(2, at["after"], at["in_yield"])
    (tmp_path / "data").write_bytes(stream.frames(chunk))
    assert {stack[1:] for stack in stacks(tmp_path / "data", "--elf", elf)} == {
        ("top", "work"), ("work",)}
