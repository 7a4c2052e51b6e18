"""Stacks of programs that really ran, recorded by Linux perf."""

import collections
import re

import pytest

from support import elf_program, perf_file
from support.command import bareperf, report, run, stacks

DWARF = "-F 1000 --call-graph dwarf"


def own_frames(recording):
    """Return {"main;f;g": samples}, from main() or the thread's function inwards."""
    found = collections.Counter()
    for stack, count in stacks(recording, "--no-inline").items():
        starts = [at for at, name in enumerate(stack) if name in ("main", "in_thread", "[cut]")]
        found[";".join(stack[starts[0] if starts else 1:])] += count
    return found


@pytest.fixture(scope="module")
def workload(build_workload, perf_record):
    return perf_record("-F 2000 --call-graph dwarf", build_workload("-fomit-frame-pointer"), "40")


@pytest.mark.parametrize("stack", [
    "main;repeat;calls_leaf;leaf",
    "main;repeat;realigned;leaf",
    "main;repeat;recursion;recurse;recurse;recurse;recurse;recurse;leaf",
    "in_thread;repeat;calls_leaf;leaf",
    "[cut];too_deep;leaf",
])
def test_each_kind_of_frame_is_unwound(workload, stack):
    assert own_frames(workload)[stack] >= 20


def test_a_signal_handler_leads_back_to_the_interrupted_code(workload):
    found = {stack: n for stack, n in own_frames(workload).items() if "on_signal" in stack}
    assert sum(found.values()) >= 20
    assert all(stack.startswith("main;raises;") for stack in found), found


def test_the_vdso_leads_to_its_caller(workload):
    found = [[name for _, name, _ in frames]
             for frames in elf_program.script(workload).values() if frames[0][2] == "[vdso]"]
    assert sum("reads_clock" in names for names in found) >= 10
    assert all("repeat" in names for names in found), found


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_stub_leads_to_its_caller(tmp_path, linker):
    """Only bfd gives stubs call-frame information."""
    source = "void far(void); void near(void) { far(); far(); }"
    library = elf_program.compile_text(tmp_path / "library", source, "-shared", "-fPIC",
                                       "-Wl,--build-id", f"-fuse-ld={linker}")
    code = run(["objdump", "--disassemble=near", library]).stdout
    call, stub = re.search(r"(\w+):.*call +(\w+)", code).groups()
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.REGS_USER | perf_file.STACK_USER,
               user_registers=0x1c0)
    elf_program.map_program(file, library)
    file.sample(int(stub, 16), pid=elf_program.PID, registers=[0x9008, 0x9000, int(stub, 16)],
                stack=file.words([int(call, 16) + 5, 0, 0]))
    assert stacks(file.write(tmp_path / "stub.data")) == {("app", "near", "far@plt"): 1}


def test_one_address_is_unwound_by_the_code_that_is_there_at_the_time(tmp_path):
    """Two programs differ only in the size of a frame."""
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.REGS_USER | perf_file.STACK_USER,
               user_registers=0x1c0)
    for time, (pid, words) in enumerate([(1, 2), (65, 4), (1, 4), (1, 2), (2, 4)], 1):
        program = elf_program.compile_text(tmp_path / f"frame{words}", f"""
            _start: .cfi_startproc; .cfi_undefined rip; nop; nop; .cfi_endproc
            again: .cfi_startproc; .cfi_def_cfa_offset {8 * words}; nop; nop; .cfi_endproc
        """, "-nostdlib", "-static", suffix=".s")
        at = elf_program.addresses(program)
        file.mmap(pid, 0x400000, 0x2000, f"/{program.name}", time=time * 1000)
        callers = [at["again"] + 1] * 4 + [at["_start"] + 1]
        stack = file.words([word for caller in callers for word in [0] * (words - 1) + [caller]])
        for _ in range(3):
            file.sample(at["again"], pid=pid, time=time * 1000 + 1,
                        registers=[0, 0x9000, at["again"]], stack=stack)
    found = stacks(file.write(tmp_path / "run.data"), "--sysroot", tmp_path)
    assert {stack[1:] for stack in found} == {("_start", *["again"] * 5)}


def test_only_the_deep_stacks_are_called_cut(workload):
    cut = [stack for stack in own_frames(workload) if stack.startswith("[cut]")]
    assert cut and all("too_deep" in stack or "repeat" not in stack for stack in cut), cut


def test_the_share_of_whole_stacks_is_told_with_the_remedy(workload):
    found = own_frames(workload)
    cut = 100 * sum(n for stack, n in found.items() if "[cut]" in stack) / found.total()
    done = bareperf("report", "-i", workload)
    assert f"{100 - cut:.1f}% of stacks complete" in done.stdout
    assert re.search(rf"{cut:.1f}% of the stacks are broken or cut.*record -g", done.stderr)


def test_frame_pointer_chains_through_code_without_them_are_called_broken(
        build_workload, perf_record):
    recording = perf_record("-F 1000 -g", build_workload("-fomit-frame-pointer"), "10")
    share = re.search(r"([\d.]+)% of the stacks are broken",
                      bareperf("report", "-i", recording).stderr)
    assert float(share[1]) > 70


def test_our_own_recording_holds_the_stacks_that_perf_cuts(build_workload, tmp_path):
    recording = tmp_path / "whole.data"
    bareperf("record", "-F", "500", "-g", "-o", recording, build_workload(), "30")
    deep = [stack for stack in own_frames(recording) if "too_deep" in stack]
    assert deep and all(stack.startswith("main;repeat;too_deep") for stack in deep), deep


def test_our_own_recording_marks_what_stays_cut_and_perf_reads_it(build_workload, tmp_path):
    recording = tmp_path / "cut.data"
    bareperf("record", "-F", "500", "-g", "-o", recording, build_workload("-DDEEP_BYTES=99000"),
             "30")
    count = own_frames(recording)["[cut];too_deep;leaf"]
    theirs = elf_program.parse_script(run(["perf", "script", "-i", recording]).stdout)
    assert [[name for _, name, _ in frames] for frames in theirs.values()].count(
        ["leaf", "too_deep"]) == count > 0


def test_recursion_counts_once_in_inclusive_time(workload):
    rows = report(workload, "--sort", "symbol")["events"][0]["rows"]
    children = {row["symbol"]: row["children"] for row in rows}
    assert 0 < children["recurse"] <= children["recursion"]


def test_undescribed_code_is_left_by_its_frame_pointer(build_workload, perf_record):
    program = build_workload("-O0", "-fno-asynchronous-unwind-tables")
    assert own_frames(perf_record(DWARF, program, "30"))["main;repeat;calls_leaf;leaf"] >= 10


def test_frame_pointer_chains_regain_the_caller_of_a_leaf(build_workload, perf_record, tmp_path):
    program = build_workload("-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
    assert own_frames(perf_record("-F 1000 -g", program, "30"))["main;repeat;leaf"] >= 10
    recording = tmp_path / "fp.data"
    bareperf("record", "-F", "1000", "--call-graph", "fp", "-o", recording, program, "30")
    found = own_frames(recording)
    assert found["main;repeat;calls_leaf;leaf"] >= 10 and not found["main;repeat;leaf"]


def test_stacks_that_end_at_a_root_are_not_called_broken(build_workload, perf_record):
    recording = perf_record("-F 1000 -g", build_workload("-O0"), "20")
    assert "broken or cut" not in bareperf("report", "-i", recording).stderr
