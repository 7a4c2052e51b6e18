"""perf.data in each of its forms, whole and damaged."""

import gzip
import json
import random
import re
import struct

import pytest

from support import machine, perf_file as pf
from support.command import bareperf, error_line, report, run, samples_by, stacks

EXPECTED = {("app", "_start", "main", "parse"): 30, ("app", "_start", "main", "walk", "hash"): 20}


def filled(program, **options):
    file = program.recording(**options)
    program.sample(file, "_start;main;parse", 30, time=5)
    program.sample(file, "_start;main;walk;hash", 20, time=6)
    return file


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe", "zstd1", "zstd2", "folder"])
def test_every_form_and_byte_order_gives_the_same_stacks(program, tmp_path, form, order):
    assert stacks(filled(program, order=order).write(tmp_path / "a", form)) == EXPECTED


@pytest.mark.once
@pytest.mark.parametrize("form, order", [("file", "<"), ("file", ">"), ("pipe", "<"),
                                         ("folder", "<")])
def test_perf_reads_the_generated_files_as_we_do(program, tmp_path, form, order):
    path = filled(program, order=order).write(tmp_path / "a", form)
    assert run(["perf", "script", "-i", path]).stdout == bareperf("script", "-i", path).stdout


@pytest.mark.parametrize("flags", ["-g", "-z", "--threads", "-o -", "-e {cpu-clock,task-clock}:S"])
def test_perfs_own_recordings_print_as_perf_prints_them(tmp_path, flags):
    machine.need_perf()
    path = tmp_path / "perf.data"
    flags = flags.split() + ([] if "-e" in flags else ["-e", "cpu-clock:u"])
    made = run(["perf", "record", "-q", "-N", "-F", "2000", "-o", path, *flags, "--", "sh", "-c",
                "head -c 20000000 /dev/zero | sha256sum >/dev/null"], text=False)
    if "-" in flags:
        path.write_bytes(made.stdout)

    def headers(done):
        """Each sample's task, time, period and event. Equal times may come in either order."""
        return sorted(re.findall(r"^.*?\d: +\d+ +\S+:", done.stdout, re.MULTILINE))

    expected = headers(run(["perf", "script", "-i", path]))
    assert expected
    assert headers(bareperf("script", "-i", path)) == expected


def test_the_magic_number_of_perf_3_2_and_its_short_attribute(program, tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"PERFFILE" + filled(program, attr_size=64).as_file()[8:])
    assert stacks(path) == EXPECTED


def test_newer_attributes_records_and_features_are_skipped(program, tmp_path):
    file = filled(program, attr_size=256)
    file.records.insert(5, file.framed(57, bytes(24)))
    file.records.insert(9, file.framed(120, bytes(5)))
    file.features[60] = b"unheard of"
    path = file.write(tmp_path / "a")
    assert stacks(path) == EXPECTED
    assert bareperf("report", "-i", path).stderr == ""


def test_every_sample_field_is_stepped_over(program, tmp_path):
    file = pf.PerfFile()
    event = file.event(fields=(1 << 20) - 1 & ~pf.READ, user_registers=0xff0fff,
                       interrupt_registers=0xf, branch_type=pf.BRANCH_HW_INDEX | 8)
    program.start(file, 1, "app")
    program.sample(file, "_start;main;store", 3, event=event, branches=[(1, 2), (3, 4)], period=77)
    path = file.write(tmp_path / "a")
    assert stacks(path) == {("app", "_start", "main", "store"): 3}
    assert report(path)["events"][0]["period"] == 231


@pytest.mark.parametrize("compress", [gzip.compress, lambda data: run(
    ["zstd", "-c"], input=data, text=False).stdout])
def test_a_compressed_file_through_a_pipe(program, compress):
    done = bareperf("report", "-i", "-", "--format", "json", text=False,
                    input=compress(filled(program).as_pipe()))
    assert json.loads(done.stdout)["events"][0]["samples"] == 50


def test_a_killed_recorder_leaves_every_whole_record(program, tmp_path):
    file = filled(program)
    data = bytearray(file.as_file())
    start, size = struct.unpack_from("<QQ", data, 40)
    data[48:56] = bytes(8)
    path = tmp_path / "a"
    path.write_bytes(data[:start + size - 10])
    assert sum(stacks(path).values()) == 49
    assert "did not finish" in bareperf("report", "-i", path).stderr


def test_a_file_cut_anywhere_gives_its_whole_records_or_one_error(program, tmp_path):
    file = filled(program)
    data = file.as_file()
    start = struct.unpack_from("<Q", data, 40)[0]
    ends = [start + sum(map(len, file.records[:count + 1])) for count in range(len(file.records))]
    path = tmp_path / "a"
    for size in [8, 50, 110, start, *random.Random(1).sample(range(start, len(data)), 25)]:
        path.write_bytes(data[:size])
        if size < start:
            assert "ends" in error_line("report", "-i", path)
            continue
        done = bareperf("report", "-i", path, "--format", "json")
        assert "cut short" in done.stderr
        assert json.loads(done.stdout)["events"][0]["samples"] == sum(
            end <= size for end in ends[2:])


def test_damaged_bytes_never_crash(program, tmp_path):
    chance = random.Random(2)
    path = tmp_path / "a"
    for original in (filled(program).as_file(), filled(program).as_pipe()):
        for _ in range(30):
            data = bytearray(original)
            for _ in range(4):
                data[chance.randrange(8, 1200)] = chance.choice([0, 1, 0x7f, 0xff])
            path.write_bytes(data)
            assert bareperf("script", "-i", path, status=None).returncode in (0, 1)


def test_a_sample_too_short_for_its_fields_counts_as_lost(program, tmp_path):
    file = filled(program)
    file.record(9, file.words([100, 1]), pf.USER)
    done = bareperf("report", "-i", file.write(tmp_path / "a"), "--format", "json")
    assert json.loads(done.stdout)["lost"] == 1
    assert "damaged" in done.stderr


def test_losses_are_counted_once(program, tmp_path):
    file = filled(program)
    file.lost(7)
    file.lost(5)
    file.side_record(13, file.words([12]), time=0)  # perf's closing summary of the same losses
    file.side_record(13, file.words([3]), time=9)
    done = bareperf("report", "-i", file.write(tmp_path / "a"), "--format", "json")
    assert json.loads(done.stdout)["lost"] == 15
    assert "15 of 65 samples" in done.stderr


def test_a_group_read_by_its_leader_gives_each_members_increase(program, tmp_path):
    file = pf.PerfFile()
    settings = {"fields": pf.USUAL | pf.READ, "read_format": pf.FORMAT_GROUP | pf.FORMAT_ID}
    leader, member = file.event("cycles", **settings), file.event("faults", **settings)
    program.start(file, 1, "app")
    for cycles, faults in [(100, 2), (250, 2), (300, 9)]:
        program.sample(file, "main", counters=[(leader, cycles), (member, faults)])
    events = report(file.write(tmp_path / "a"))["events"]
    assert [(e["name"], e["samples"], e["period"]) for e in events] == [
        ("cycles", 3, 300), ("faults", 2, 9)]


def test_an_lbr_call_stack_becomes_the_chain(program, tmp_path):
    file = pf.PerfFile()
    file.event(fields=pf.USUAL | pf.CALLCHAIN | pf.BRANCH_STACK, branch_type=pf.BRANCH_CALL_STACK)
    program.start(file, 1, "app")
    at = program.address
    program.sample(file, "hash", branches=[(at["walk"], at["hash"]), (at["main"], at["walk"])])
    assert stacks(file.write(tmp_path / "a")) == {("app", "main", "walk", "hash"): 1}


def test_maps_and_names_follow_time_not_the_order_of_the_file(tmp_path):
    file = pf.PerfFile()
    file.event()
    for pid, time in [(1, 15), (1, 25), (2, 25), (2, 35), (2, 45)]:
        file.sample(0x1800, pid=pid, time=time)
    file.mmap(2, 0x1000, 0x1000, "/none/third", time=40)
    file.comm(2, "child", time=30, is_exec=True)
    file.mmap(1, 0x1400, 0x800, "/none/second", time=20)
    file.fork(2, 2, parent=1, time=18)
    file.mmap(1, 0x1000, 0x1000, "/none/first", time=10)
    file.comm(1, "parent", time=5)
    rows = report(file.write(tmp_path / "a"), "--sort", "pid,comm,dso")["events"][0]["rows"]
    assert [(row["pid"], row["comm"], row["dso"]) for row in rows] == [
        (1, "parent", "first"), (1, "parent", "second"), (2, "child", "[unknown]"),
        (2, "child", "third"), (2, "parent", "first")]


def test_without_times_the_order_of_the_file_decides(tmp_path):
    file = pf.PerfFile()
    file.event(fields=pf.IP | pf.TID, flags=())
    for name in ("first", "second"):
        file.mmap(1, 0x1000, 0x1000, f"/none/{name}")
        file.sample(0x1800)
    assert samples_by("dso", file.write(tmp_path / "a")) == {"first": 1, "second": 1}


def test_task_switches_give_each_tasks_time(program, tmp_path):
    file = pf.PerfFile()
    file.event(fields=pf.USUAL | pf.CPU, flags=("sample_id_all", "context_switch"))
    for pid, name, start, end in [(1, "busy", 100, 700), (2, "calm", 700, 900),
                                  (1, "busy", 900, 1100)]:
        file.comm(pid, name)
        file.switch(pid, start, is_out=False)
        file.switch(pid, end, is_out=True)
    tasks = report(file.write(tmp_path / "a"))["tasks"]
    assert [(t["comm"], t["time_ns"], t["runs"]) for t in tasks] == [
        ("busy", 800, 2), ("calm", 200, 1)]


def test_a_tracepoints_fields_are_printed(tmp_path):
    file = pf.PerfFile()
    file.event("", fields=pf.USUAL | pf.RAW, type=2, config=42)
    file.describe_tracepoint("sched", "wake", 42, [("int target", 4, 4)],
                             '"target=%d", REC->target')
    file.sample(0x1000, raw=file.pack("HHiI", 42, 0, -17, 0))
    assert "sched:wake: target=-17" in bareperf("script", "-i", file.write(tmp_path / "a")).stdout


def test_the_table_of_an_old_perf_names_a_tracepoint(tmp_path):
    file = pf.PerfFile()
    file.event("", type=2, config=42)
    file.record(65, file.words([42]) + pf.padded(b"sched:wake\0"))
    file.sample(0x1000)
    assert report(file.write(tmp_path / "a", "pipe"))["events"][0]["name"] == "sched:wake"


def test_joined_files_keep_breakpoints_at_different_addresses_apart(tmp_path):
    address_offset = 16 + 8 + 56
    joined = b""
    for number, address in enumerate([0x10, 0x20, 0x10], 1):
        file = pf.PerfFile()
        file.event(f"mem:{address:#x}", type=5).id = number
        file.sample(0x1000)
        data = bytearray(file.as_pipe())
        data[address_offset] = address
        joined += data
    (tmp_path / "a").write_bytes(joined)
    assert {event["name"]: event["samples"] for event in report(tmp_path / "a")["events"]} == {
        "mem:0x10": 2, "mem:0x20": 1}
