"""What a stream says of itself: its stacks' limits, its cost, and where the firmware stopped."""

import gzip
import re

import pytest

from support import stream
from support.stream import (BY_BOUNDS, BY_DEPTH, BY_FRAME, BY_SEARCH, CHECKSUM, FAULT, FILTER,
                            INTERRUPTED, MAIN, SLICES, TABLE, Chunk, Core, cost, cut, event,
                            first_chunk, frames, limits, operand, target, task_name)

CORTEX_M = target(stream.CORTEX_M) + event()
FLAT = ["--stdio", "--no-children", "-g", "none"]


def test_an_interrupted_instruction_is_no_return_address(saved):
    # As a return address, the first byte of `filter` would belong to what lies before it.
    chunk = first_chunk(flags=TABLE).sample(1, CHECKSUM, INTERRUPTED, 0x2000, 0x1100)
    recording = saved(frames(chunk.stop()))
    assert recording.stacks() == {("task-0", "main", "filter", "checksum"): 1}
    assert recording.report()["quality"]["complete_stacks"] == 1


REMEDIES = ["raise BAREPERF_MAX_DEPTH", "BAREPERF_BUFFER_SIZE", "-D on the target",
            "raise BAREPERF_SLICE_BYTES", "bareperf_port_bounds", "-fno-omit-frame-pointer",
            "unwind by table", "embed again", "does not say", "--elf"]


def empty_slice(chunk, ip):
    """Add a sample whose slice holds no word of the stack."""
    chunk.samples += 1
    chunk.code, step = ip, ip - chunk.code
    return chunk.add(b"\x40", stream.signed(1), stream.signed(step))


@pytest.mark.parametrize("flags, records, remedies", [
    (TABLE, limits(32, 32) + cut(BY_DEPTH), ["raise BAREPERF_MAX_DEPTH"]),
    (TABLE, limits(10, 32) + cut(BY_DEPTH), ["BAREPERF_BUFFER_SIZE", "-D on the target"]),
    (TABLE, cut(BY_BOUNDS), ["bareperf_port_bounds"]),
    (TABLE, cut(BY_FRAME), ["embed again"]),
    (0, cut(BY_FRAME), ["-fno-omit-frame-pointer"]),
    (0, stream.CUT, ["-D on the target", "does not say"]),
    (SLICES, limits(48, 48) + cut(BY_DEPTH), ["raise BAREPERF_MAX_DEPTH", "unwind by table"]),
    (SLICES, limits(20, 48) + cut(BY_DEPTH), ["BAREPERF_BUFFER_SIZE", "unwind by table"]),
    (SLICES, cut(BY_SEARCH), ["raise BAREPERF_SLICE_BYTES", "unwind by table"]),
    (SLICES, stream.CUT, ["does not say"]),
])
def test_each_remedy_fits_the_cause(saved, firmware, flags, records, remedies):
    chunk = first_chunk(flags=flags, metadata=CORTEX_M).add(records)
    recording = saved(frames(empty_slice(chunk, firmware.start["work"]).stop()))
    warning = recording.with_elf(firmware.path).notices()
    assert "100.0% of the stacks are broken" in warning
    assert [remedy for remedy in REMEDIES if remedy in warning] == remedies


def test_slices_without_the_firmware_ask_for_it_alone(saved):
    chunk = first_chunk(flags=SLICES, metadata=CORTEX_M).add(cut(BY_SEARCH))
    warning = saved(frames(empty_slice(chunk, MAIN).stop())).notices()
    assert [remedy for remedy in REMEDIES if remedy in warning] == ["--elf"]


def test_two_causes_get_a_remedy_each(saved):
    chunk = first_chunk(flags=TABLE).add(limits(8, 8), cut(BY_DEPTH)).sample(1, MAIN)
    chunk.sample(2, MAIN).sample(3, MAIN).add(cut(BY_BOUNDS)).sample(4, FILTER)
    assert re.search("75% of them, .*MAX_DEPTH; in 25% of them, .*bareperf_port_bounds",
                     saved(frames(chunk.stop())).notices())


def test_code_outside_the_range_is_named(saved, firmware):
    start, orphan = firmware.start["work"], firmware.start["orphan"]
    for ip, words in (orphan, "1 samples fell outside"), (start, "broken or cut"):
        chunk = first_chunk(flags=SLICES, metadata=CORTEX_M)
        chunk.add(limits(48, 48, 4096, start, orphan - start))
        notices = saved(frames(empty_slice(chunk, ip).stop())).with_elf(firmware.path).notices()
        assert re.search(f"{words}.*leaves out the section .orphan", notices)


def test_an_image_that_was_not_embedded_says_what_to_run(saved, firmware):
    chunk = first_chunk(flags=TABLE, metadata=CORTEX_M).add(cut(stream.NOT_EMBEDDED))
    recording = saved(frames(chunk.sample(1, firmware.start["work"]).stop()))
    for flags in ["--stdio"], FLAT:
        [warning] = recording.with_elf(firmware.path).run("report", *flags).stderr.splitlines()
        assert f"run 'bareperf embed {firmware.path}' and flash it again" in warning


def costly(*records, samples=4):
    chunk = first_chunk(metadata=target(cores=2) + event())
    for time in range(samples):
        chunk.sample(time + 1, MAIN)
    return chunk.add(*records).stop()


def test_the_cost_is_each_cores_newest_account(saved):
    recording = saved(Core(0).frame(costly(cost(500, 10, 4), cost(1000, 30, 12))) +
                      Core(1).frame(costly(cost(1000, 20, 9))))
    assert recording.report()["profiler"] == {
        "cpu_percent": 2.5, "longest_interrupt_ns": 12000, "sending_percent": None}
    assert ("# profiler: sampling took 2.50% of the CPU, longest interrupt 12.000 us; "
            "sending its data is not counted\n" in recording.run("report", *FLAT).stdout)


@pytest.mark.parametrize("records, words", [
    (b"", []), (cost(1000, 0, 0), ["not measured"]), (cost(1000, 3, 1), ["not measured"])])
def test_a_cost_that_is_unknown_is_no_zero(saved, records, words):
    recording = saved(frames(costly(records)))
    assert set(recording.report()["profiler"].values()) == {None}
    text = recording.run("report", "--stdio").stdout
    assert re.findall("not measured|sampling took", text) == words


def test_sending_counts_as_disturbance_but_a_handler_on_top_of_it_does_not(saved):
    symbols = stream.SYMBOLS + "00004000 00000100 t shell_drain_piece\n"
    chunk = first_chunk(flags=TABLE).sample(1, MAIN).sample(2, MAIN).sample(3, FILTER, 0x4010, MAIN)
    chunk.in_irq(2).sample(4, CHECKSUM, INTERRUPTED, 0x4010, MAIN)
    recording = saved(frames(chunk.stop()), symbols)
    assert recording.report("--symbol", "main")["profiler"]["sending_percent"] == 25
    assert "25.00% of the samples fell in sending" in recording.run("report", "--stdio").stdout


SENDER, READ_LINE, UART_WRITE = 0x4010, 0x5010, 0x6010


def sending_through(saved, sender):
    """Return a recording in which `main` works for 5 samples, and calls `sender` for 5."""
    chunk = first_chunk(flags=TABLE).sample(1, READ_LINE, SENDER, MAIN)
    for time in range(2, 11):
        chunk.sample(time, *((UART_WRITE, SENDER) if time < 6 else (FILTER,)), MAIN)
    return saved(frames(chunk.stop()), stream.SYMBOLS + f"00004000 00000100 T {sender}\n"
                 "00005000 00000100 T bareperf_read_line\n00006000 00000100 T uart_write\n")


@pytest.mark.parametrize("sender", ["profiler_send", "profiler_send.part.0"])
def test_the_manuals_sender_counts_with_its_uart(saved, sender):
    assert sending_through(saved, sender).report()["profiler"]["sending_percent"] == 50


def test_reading_alone_does_not_pass_for_sending(saved):
    recording = sending_through(saved, "poll_all")
    assert recording.report()["profiler"]["sending_percent"] is None
    assert ("# profiler: sending its data is not counted (see poll_all, which reads it)\n"
            in recording.run("report", "--stdio").stdout)


def overflowing(drops):
    """Return a chunk of 50 samples for each number of samples that were dropped after it."""
    core, now, lost = Core(), 0, 0
    for dropped in drops:
        chunk = Chunk(now) if now else first_chunk()
        for now in range(now + 100, now + 5001, 100):
            chunk.sample(now, MAIN)
        now, lost = now + 100 * dropped, lost + dropped
        yield core.frame(chunk, lost=lost)


def test_the_remedy_for_a_loss_fits_its_cause(saved):
    def remedy(chunks):
        return re.search("may be skewed; (.*)", saved(b"".join(chunks)).notices())[1]

    steady = remedy(overflowing([0, 0] + [30] * 8))
    assert "longer period" in steady and "faster link" in steady and "buffer" not in steady
    assert "enlarge the target's buffer" in remedy(overflowing([0] * 5 + [240] + [0] * 4))
    whole = list(overflowing([0] * 10))
    damage = remedy(whole[:4] + whole[5:])
    assert "check the link" in damage and "period" not in damage and "buffer" not in damage


def crashed(firmware, interrupted=None):
    """Return a flight recorder's last chunk, which ends in a fault."""
    chunk = Chunk(5000, TABLE).add(CORTEX_M, task_name(0, b"control"))
    chunk.sample(5000, firmware.start["work"], firmware.resume["Reset_Handler"]).in_irq(3)
    chunk.add(FAULT, operand(stream.VALUE, 1))
    chunk.sample(6000, firmware.resume["HardFault_Handler"], INTERRUPTED,
                 firmware.start["after"] if interrupted is None else interrupted,
                 firmware.resume["Reset_Handler"])
    return Core(flags=stream.OVERWRITES, sequence=40, stored=900).frame(chunk)


def test_a_fault_heads_the_report_and_is_no_sample(saved, firmware):
    recording = saved(crashed(firmware)).with_elf(firmware.path)
    for flags in ["--stdio"], FLAT:
        done = recording.run("report", *flags)
        assert re.match(r"# The firmware stopped in HardFault_Handler, which interrupted after "
                        r"\(irq/HardFault_Handler, during task control, CPU 0, at 0.006000 s\)\n"
                        r"#   0x\w+  HardFault_Handler  firmware.c:\d+\n#   which interrupted:\n"
                        r"#   0x\w+  after  firmware.c:\d+\n#   0x\w+  Reset_Handler .*\n\n"
                        r"# 1 sample, 0 lost", done.stdout)
        assert done.stderr == ""
    report = recording.report()
    assert (report["lost"], report["overwritten"]) == (0, 900)
    assert recording.events() == {"cycles": (1, 1000)}
    [fault] = recording.report("--comm", "control")["faults"]
    assert (fault["time_ns"], fault["complete"]) == (6_000_000, True)
    assert [(frame["symbol"], frame["interrupted"]) for frame in fault["stack"]] == [
        ("HardFault_Handler", False), ("after", True), ("Reset_Handler", False)]


@pytest.mark.parametrize("pointer", [0, 0xdeadbeee])
def test_a_call_through_a_bad_pointer_keeps_its_callers(saved, firmware, pointer):
    recording = saved(crashed(firmware, pointer)).with_elf(firmware.path)
    [fault] = recording.report()["faults"]
    assert (fault["interrupted_comm"], fault["interrupted_tid"]) == ("control", 0)
    assert [(frame["symbol"], frame["interrupted"]) for frame in fault["stack"]] == [
        ("HardFault_Handler", False), (None, True), ("Reset_Handler", False)]
    assert (f"which interrupted {pointer:#010x}, in no known function ("
            in recording.run("report", "--stdio").stdout)


def test_script_gives_a_fault_as_a_comment_in_its_place(saved, firmware):
    text = saved(crashed(firmware)).with_elf(firmware.path).run("script").stdout
    assert text.index("cycles:") < text.index("# The firmware stopped in HardFault_Handler")
    assert saved(text, None).events() == {"cycles": (1, 1000)}


def test_a_fault_from_a_call_belongs_to_the_caller(saved):
    chunk = first_chunk().add(FAULT, operand(stream.VALUE, 1)).sample(1, 0x2100, MAIN)
    recording = saved(frames(chunk))
    assert [frame["symbol"] for frame in recording.report()["faults"][0]["stack"]] == [
        "filter", "main"]
    assert recording.report()["faults"][0]["interrupted_comm"] is None
    assert recording.notices() == ""


def test_damage_is_a_loss_even_in_a_flight_recorder(saved):
    core = Core(flags=stream.OVERWRITES)
    first, second, third = (core.frame(chunk.sample(time, MAIN)) for time, chunk in
                            enumerate([first_chunk(), Chunk(1), Chunk(2)]))
    for middle, expected in (b"", (0, 1)), (second[:-1] + b"?", (1, 0)):
        report = saved(first + middle + third).report()
        assert (report["lost"], report["overwritten"]) == expected


def test_allocations_can_weigh_by_their_bytes(saved, tmp_path):
    chunk = first_chunk(metadata=target() + event(stream.SOFTWARE, 3, period=2))
    for time, (ip, size) in enumerate([(FILTER, 8), (FILTER, 16), (CHECKSUM, 1000)]):
        chunk.add(operand(stream.VALUE, size)).sample(time, ip)
    recording = saved(frames(chunk.stop()))
    assert recording.events() == {"mem-alloc": (3, 6)}
    assert "3 samples, 2,048 bytes" in recording.run("report", "--stdio", "--by-value").stdout

    def export(form, *flags):
        return recording.run("export", "--by-value", "--format", form, *flags).stdout
    assert sorted(export("folded").split("\n")) == ["", "task-0;checksum 2000", "task-0;filter 48"]
    assert '"unit": "bytes"' in export("speedscope")
    export("pprof", "-o", tmp_path / "profile")
    assert b"bytes" in gzip.decompress((tmp_path / "profile").read_bytes())
