"""What Android's simpleperf adds to perf.data."""

import struct

import pytest

from support import perf_file
from support.perf_file import KERNEL, PerfFile, encoded, padded

LIBRARY = "/system/lib64/libmill.so"
KERNEL_START = 0xffffff8000080000


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def message(*fields):
    return b"".join(number(tag << 3) + number(value) if isinstance(value, int) else
                    number(tag << 3 | 2) + number(len(value)) + value for tag, value in fields)


def sized(data):
    return struct.pack("<I", len(data)) + data


def as_first_feature(file):
    file.features[128] = sized(encoded(LIBRARY) + struct.pack("<IQIQI", 2, 0x5000, 1, 0x5100, 64) +
                               encoded("_ZN4mill5grindEv") + struct.pack("<Q", 0x4000))


def as_second_feature(file):
    symbol = message((1, 0x5100), (2, 64), (3, b"_ZN4mill5grindEv"))
    file.features[132] = sized(message((1, LIBRARY.encode()), (2, 2), (3, 0x5000), (4, symbol),
                                       (6, message((1, 0x4000)))))


def as_records(file):
    file.record(32770, file.words([2, 7, 0x5000]) + padded(encoded(LIBRARY)))
    file.record(32771, file.words([0x5100, 64, 7]) + padded(encoded("_ZN4mill5grindEv")))


@pytest.mark.parametrize("keep", [as_first_feature, as_second_feature, as_records])
def test_names_come_from_the_symbols_in_the_file(saved, keep):
    file = PerfFile(arch="aarch64")
    file.event()
    keep(file)
    file.mmap(1, 0x70000000, 0x1000, LIBRARY, offset=0x4000)
    for address in (0x70000100, 0x7000013c, 0x70000140):
        file.sample(address)
    assert saved(file.as_file(), None).by("symbol") == {"mill::grind": 2, "[unknown]": 1}


def test_kernel_symbols_may_come_in_pieces(saved):
    file = PerfFile(arch="aarch64")
    file.event()
    listing = f"{KERNEL_START:x} T _text\n{KERNEL_START + 256:x} T sys_thing\n"
    whole = file.framed(32769, padded(sized(listing.encode())))
    file.record(32772, whole[:40])
    file.record(32772, whole[40:])
    file.record(32773, b"")
    file.sample(KERNEL_START + 260, mode=KERNEL)
    assert saved(file.as_file(), None).by("symbol") == {"sys_thing": 1}


@pytest.mark.parametrize("record_type", [66, 32777])
def test_tracing_data_lies_inside_its_record(saved, record_type):
    file = PerfFile()
    file.event("", type=2, config=47, fields=perf_file.USUAL | perf_file.RAW)
    file.describe_tracepoint("sched", "sched_switch", 47, [("int pid", 4, 4)], '"pid=%d", REC->pid')
    file.record(record_type, padded(sized(file.features.pop(1))))
    for _ in range(20):
        file.sample(0x1000, raw=struct.pack("<HHiI", 47, 0, 77, 0))
    recording = saved(file.as_file(), None)
    assert recording.events() == {"sched:sched_switch": (20, 20000)}
    assert "damaged" not in recording.notices()
    assert "pid=77" in recording.run("script").stdout


def test_events_are_named_by_the_meta_information_and_found_by_late_ids(saved):
    file = PerfFile()
    file.event("", flags=("sample_id_all", "exclude_kernel"))
    switch = file.event("", type=2, config=47)
    file.features[129] = b"event_type_info\0cpu-clock,1,0\nother,2,147\nsched:sched_switch,2,47\0"
    file.record(32774, file.words([1, 1, 555]))
    file.sample(0x1000)
    file.sample(0x1000, event=perf_file.Event("", 555, switch.fields))
    assert saved(file.as_file(), None).events() == {
        "cpu-clock:u": (1, 1000), "sched:sched_switch": (1, 1000)}
