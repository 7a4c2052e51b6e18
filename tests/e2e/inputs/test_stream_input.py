"""The bareperf stream in a file: framings, losses, reboots, clocks and dumps."""

import re
import struct

import pytest

from support import stream
from support.stream import (CHECKSUM, FILTER, MAIN, Chunk, Core, event, first_chunk, frames,
                            operand, target, task_name)


def three_chunks():
    named = [task_name(1, b"sensor"), operand(stream.USE_TASK, 1)]
    return [first_chunk().add(*named).sample(10, FILTER, MAIN).sample(20, FILTER, MAIN),
            Chunk(30).add(named[1]).sample(30, CHECKSUM, FILTER, MAIN),
            Chunk(40).add(target(), event(), *named).sample(40, MAIN).stop()]


STACKS = {("sensor", "main", "filter"): 2, ("sensor", "main", "filter", "checksum"): 1,
          ("sensor", "main"): 1}


def times(recording):
    """Return the samples' times in microseconds."""
    return [round(float(time) * 1e6) for time in
            re.findall(r" (\d+\.\d{6}):", recording.run("script").stdout)]


def test_binary_framing_shares_a_link_with_log_lines(saved):
    core = Core()
    log = b"boot\xff\xf5\r\n".join(core.frame(chunk) for chunk in three_chunks())
    recording = saved(b"U-Boot\n" + log + b"done\n")
    assert recording.stacks() == STACKS
    assert recording.events() == {"cycles": (4, 4000)}
    assert recording.notices() == ""


def test_the_hex_of_perf_read_may_hold_a_stream(saved):
    data = frames(*three_chunks())
    reads = [data[:50], data[50:]]
    log = "".join("$ perf read 50\n" + "".join(" " + read[at:at + 4].hex(" ") + "\n"
                                               for at in range(0, len(read), 4)) for read in reads)
    assert saved(log).stacks() == STACKS


def test_metadata_describes_the_chunks_before_it(saved):
    core = Core(sequence=70, stored=5000)
    recording = saved(b"".join(core.frame(chunk, lost=300) for chunk in three_chunks()[1:]))
    assert recording.events() == {"cycles": (2, 2000)}
    assert recording.by("comm") == {"sensor": 2}
    assert recording.report()["lost"] == 0
    assert "5000 samples before this capture" in recording.notices()


def test_samples_with_no_description_are_kept_and_called_unknown(saved):
    recording = saved(Core(sequence=9).frame(three_chunks()[1]))
    assert recording.events() == {"event-0": (1, 1)}
    assert "event and period are unknown" in recording.notices()


def test_losses_on_the_target_and_on_the_link_add_up(saved):
    core = Core()
    first, _, last = (core.frame(chunk, lost=7 * i) for i, chunk in enumerate(three_chunks()))
    recording = saved(first + last)
    assert recording.report()["lost"] == 14 + 1
    assert "dropped 14 samples" in recording.notices()
    assert "missing chunks: 1, which held 1 samples" in recording.notices()


def test_samples_after_a_malformed_record_are_counted_or_called_unknown(saved):
    spoilt = first_chunk().sample(1, MAIN).add(operand(stream.POP, 99))
    spoilt.sample(2, MAIN).sample(3, MAIN)
    for later, expected in ([Chunk(4).stop()], (2, False)), ([], (0, True)):
        report = saved(frames(spoilt, *later)).report()
        assert (report["lost"], report["losses_unknown"]) == expected


def test_an_end_without_a_stop_is_pointed_out(saved):
    chunk = three_chunks()[0]
    assert "ends before the measurement stopped" in saved(Core().frame(chunk)).notices()
    assert saved(Core(flags=stream.STOPPED).frame(chunk)).notices() == ""


def test_counters_wrap_without_a_reboot(saved):
    core = Core(sequence=2**32 - 2, stored=2**32 - 1)
    recording = saved(b"".join(core.frame(chunk, lost=(2**32 - 1 + i) % 2**32)
                               for i, chunk in enumerate(three_chunks())))
    assert recording.report()["lost"] == 2
    assert "reboot" not in recording.notices()


def test_after_a_reboot_names_start_afresh_and_time_goes_on(saved):
    again = first_chunk().add(operand(stream.USE_TASK, 1)).sample(5, MAIN).stop()
    recording = saved(frames(*three_chunks()) + frames(again))
    assert recording.by("comm") == {"sensor": 4, "task-1": 1}
    assert times(recording) == [10, 20, 30, 40, 1045]
    assert "rebooted" in recording.notices()


def test_a_reboot_is_seen_even_if_its_first_chunks_are_not(saved):
    later = Core(sequence=50, stored=900).frame(Chunk(3).add(target(), event()).sample(3, MAIN))
    recording = saved(frames(*three_chunks()) + later)
    assert "rebooted" in recording.notices()
    assert recording.report()["lost"] == 0


@pytest.mark.parametrize("fields", [stream.TIME, 0])
def test_a_task_id_that_is_used_again_has_each_name_in_turn(saved, fields):
    chunk = first_chunk(fields=fields | stream.TASK | stream.IP | stream.STACK)
    chunk.add(task_name(0, b"old")).sample(0, MAIN).sample(9, MAIN)
    chunk.add(task_name(0, b"new")).sample(12, FILTER)
    assert saved(frames(chunk.stop())).stacks() == {("old", "main"): 2, ("new", "filter"): 1}


@pytest.mark.parametrize("bits", [16, 24, 32])
def test_a_clock_that_wraps_is_extended(saved, bits):
    top = 2**bits
    recording = saved(frames(first_chunk(top - 20).sample(top - 10, MAIN).sample(5, MAIN),
                             Chunk(30).sample(30, MAIN).stop()))
    assert times(recording) == [top - 10, top + 5, top + 30]
    assert f"wraps at {bits} bits" in recording.notices()


def timer_stream(step):
    chunk = first_chunk(metadata=target() + event(stream.TIMER, period=100))
    for i in range(110):
        chunk.sample(i * step, MAIN)
    return frames(chunk.stop())


def test_a_dead_or_slow_clock_is_named(saved):
    assert saved(timer_stream(100)).notices() == ""
    assert "ran slower" in saved(timer_stream(30)).notices()
    dead = saved(timer_stream(0))
    assert "clock stood still" in dead.notices()
    assert dead.events() == {"clock": (110, 11000)}


def test_late_samples_are_pointed_out(saved):
    chunk = first_chunk().sample(1, MAIN).add(operand(stream.LATE, 3500)).sample(2, FILTER)
    recording = saved(frames(chunk.sample(3, MAIN).stop()))
    assert "1 of 3 samples came late and 3 periods had none" in recording.notices()
    assert recording.run("script").stdout.count("late=3500") == 1


def test_each_run_has_its_own_events_and_section(saved):
    divided = target() + event(period=10, flags=3)
    own = target() + event(stream.SOFTWARE, 8, period=1, name=b"packet")
    recording = saved(frames(
        first_chunk(section=7).sample(1, MAIN).stop(),
        first_chunk(2, run=2, section=9, metadata=divided).sample(3, MAIN).stop(),
        first_chunk(4, run=3, section=7, metadata=own).sample(5, MAIN).stop()))
    assert recording.events() == {"cycles": (2, 1640), "packet": (1, 1)}
    assert recording.by("section") == {7: 2, 9: 1}


def test_a_software_event_at_a_functions_end_belongs_to_that_function(saved):
    chunk = first_chunk(metadata=target() + event(stream.SOFTWARE, 3, period=1))
    recording = saved(frames(chunk.add(operand(stream.VALUE, 48)).sample(1, 0x2100).stop()))
    assert recording.by("symbol") == {"filter": 1}
    assert "size=48" in recording.run("script").stdout


def test_each_interrupt_is_a_task(saved):
    chunk = first_chunk(metadata=target(stream.CORTEX_M) + event())
    chunk.add(task_name(0, b"", flags=1)).sample(1, MAIN)
    for time, exception in enumerate([15, 24, 24]):
        chunk.add(operand(stream.USE_IRQ, exception + 1)).sample(2 + time, FILTER)
    assert saved(frames(chunk.stop())).by("comm") == {"idle": 1, "irq/SysTick": 1, "irq/8": 2}


def test_mappings_hold_for_earlier_samples_and_until_replaced(saved):
    def mapping(path):
        return stream.sized(0x2c, 0, 0x2000, 0x1000, 0, path)
    chunk = first_chunk(fields=0xf2).sample(1, FILTER).add(mapping(b"/bin/a")).sample(2, FILTER)
    chunk.add(mapping(b"/bin/b")).sample(3, FILTER).sample(4, MAIN)
    assert saved(frames(chunk.stop())).by("dso") == {"a": 2, "b": 1, "[firmware]": 1}


def test_unknown_records_and_fields_are_skipped(saved):
    longer = stream.sized(0x2b, 0, 0, b"sensor", 77, b"more")
    chunk = first_chunk().add(b"\x07", operand(0x27, 2**40), stream.sized(0x3f, b"new"), longer)
    recording = saved(frames(chunk.sample(1, MAIN).stop()))
    assert recording.stacks() == {("sensor", "main"): 1}
    assert recording.notices() == ""


def test_a_cut_stack_is_marked(saved):
    chunk = first_chunk().add(stream.CUT).sample(1, CHECKSUM, FILTER)
    chunk.add(stream.WHOLE).sample(2, MAIN)
    assert set(saved(frames(chunk.stop())).stacks()) == {
        ("task-0", "[cut]", "filter", "checksum"), ("task-0", "main")}


def test_a_long_stream_keeps_its_state_from_slice_to_slice(saved):
    def boot(name):
        chunks = [first_chunk().add(task_name(0, name))]
        chunks += [Chunk(time).add(bytes(900)).sample(time, MAIN) for time in range(1, 401)]
        return frames(*chunks, Chunk(500).stop())
    assert saved(boot(b"one") + boot(b"two")).by("comm") == {"one": 400, "two": 400}


def test_a_newer_version_is_refused_by_name(saved):
    assert "version 3" in saved(Core().frame(three_chunks()[0], version=3)).error()


def test_a_link_that_changed_every_chunk_is_named(saved):
    data = frames(first_chunk().add(task_name(0, b"a\n")).sample(1, MAIN))
    assert "needs text framing" in saved(data.replace(b"\n", b"\r\n")).error()


def test_a_dump_gives_the_unread_chunks_of_the_newest_buffer(saved):
    core = Core(flags=stream.OVERWRITES)
    first, second, third = (core.frame(chunk) for chunk in three_chunks())
    newest = stream.rings([third, first, second], head=0, tail=2**31 + 5, lost=4, generation=2)
    stale = stream.rings([first, b""], head=0, tail=0)
    recording = saved(b"\xff\xfe\x00\x20" + stale + first + newest + bytes(99) + stale)
    assert recording.by("symbol") == {"checksum": 1, "main": 1}
    assert (recording.report()["lost"], recording.report()["overwritten"]) == (4, 2)


def test_a_dump_that_ends_early_gives_what_it_holds(saved):
    core = Core()
    dump = stream.rings([core.frame(chunk) for chunk in three_chunks()], head=2, tail=0)
    recording = saved(dump[:-250])
    assert recording.by("symbol") == {"filter": 2, "checksum": 1}
    assert "damaged or cut chunks: 1" in recording.notices()


def test_a_dump_that_claims_millions_of_slots_counts_them_without_a_visit(saved):
    dump = stream.rings([Core().frame(three_chunks()[0]), b""], head=2**24 + 1, tail=2**24 - 9)
    for tail, missing in (2**24 - 9, 10), (2, 2**24 - 1):
        claim = dump[:16] + struct.pack("<I", 2**24) + dump[20:32] + struct.pack("<I", tail)
        recording = saved(claim + dump[36:])
        assert recording.by("symbol") == {"filter": 2}
        assert f"damaged or cut chunks: {missing}" in recording.notices()
