"""Other profilers' text, and every text format as people save it."""

import gzip

import pytest

from support import classic, command, machine, stream
from support.stream import CHECKSUM, FILTER, MAIN

SCRIPT = """\
# ========
# cmdline : perf record -g
Web Content  4120/4133  [002] 812.000100:     250000 cpu-clock:pppH: \n\
\tffffffff81a0c2f0 clear_page+0x10 ([kernel.kallsyms])
\t            2010 add<int, 2>(int (*)(char)) const+0x1c (inlined)
\t            2010 _ZN3dsp6filterEv+0x1c (/opt/my app (1)/run (deleted))
\t    7f00deadbeef [unknown] ([unknown])

cc1  4200/4200  [000] 812.000350:     250000 cpu-clock:pppH: \n\
\t            1010 main+0x10 (/usr/bin/cc1)

"""


def zephyr(*samples):
    words = [word for sample in samples for word in (len(sample), *sample)]
    return [f"Perf buf length {len(words)}", *(f"{word:016x}" for word in words)]


def test_perf_script_gives_every_field(saved):
    recording = saved(SCRIPT, symbols=None)
    assert recording.events() == {"cpu-clock:pppH": (2, 500000)}
    assert recording.stacks() == {
        ("Web Content", "[unknown]", "dsp::filter", "add<int, 2>(int (*)(char)) const",
         "clear_page"): 1,
        ("cc1", "main"): 1}
    assert recording.by("pid") == {4120: 1, 4200: 1}
    assert recording.by("tid") == {4133: 1, 4200: 1}
    assert recording.by("cpu") == {2: 1, 0: 1}
    assert "left out" not in recording.notices()


@pytest.mark.parametrize("line, task, symbol, event, period", [
    ("             cc1    77  5.000001:       1000 cycles:u:            401010 main+0x1 (/a)",
     "cc1", "main", "cycles:u", 1000),
    ("    worker 12    77 [001]  5.000001: cycles:  ffffffff81000000 idle ([kernel.kallsyms])",
     "worker 12", "idle", "cycles", 1),
    ("  sh    77 [001]  5.000000001: sched:sched_wakeup: comm=a pid=12 ffffffff81000000 wake (/k)",
     "sh", "wake", "sched:sched_wakeup", 1),
    ("     :-1    -1 [001]  5.000001:         9 faults:              1234 main (/a)",
     ":-1", "main", "faults", 9),
    ("              dd    77            401010 main (/a)", "dd", "main", "samples", 1),
    ("java 77 cycles:\n\t            1010 main (/a)\n  main.c:12\n", "java", "main", "cycles", 1),
    ("java\n\t            1010 main\n", "java", "main", "samples", 1),
])
def test_perf_script_may_leave_fields_out(saved, line, task, symbol, event, period):
    recording = saved(f"{line}\n" * 3, symbols=None)
    assert recording.stacks() == {(task, symbol): 3}
    assert recording.events() == {event: (3, 3 * period)}


@pytest.mark.parametrize("text, stack", [
    ("mill 4100 cycles:\n11a0 grind (/opt/mill)\n11f5 main (/opt/mill)\n\n",
     ("mill", "main", "grind")),
    ("mill 4100 cycles:\n    11a0 grind+0x1\n    11f5 main+0x2\n\n", ("mill", "main", "grind")),
    ("\n                    11a0 grind\n                    11f5 main\n\n", ("main", "grind")),
    ("\r\t            11a0 grind\r\t            11f5 main\r\r", ("main", "grind")),
    ("mill  4100 K      50.000100:    1000000 cpu-clock: \n\t            11a0 grind\n\n",
     ("mill", "grind")),
    ("            mill  4100      55d0000011a0 grind 0x11a0/0x11f5/P/-/-/0  0x1/0x2/M/-/-/0\n",
     ("mill", "grind")),
    ("mill  4100 cycles: \n\t            11a0 grind\n  main+0x1/grind+0x2/P/-/-/0\n"
     "\tgrind+4:\n\t000055d0000011a0\tinsn: 48 01\n", ("mill", "grind")),
    ("            mill  4100 [001]    50.000100:  raw_syscalls:sys_exit: NR 9 = 140000000004096\n",
     ("mill", "[unknown]")),
    ("            mill  4100 [001]    50.000100:  raw_syscalls:sys_exit: NR 9 = 1400000000040960\n",
     ("mill", "[unknown]")),
])
def test_perf_script_in_forms_that_take_other_hardware_or_an_editor(saved, text, stack):
    (read, count), = saved(text * 2, None).stacks().items()
    assert (read[-len(stack):], count) == (stack, 2) and len(read) <= len(stack) + 1


def test_kernel_addresses_in_a_text_are_named_by_the_flag_that_the_warning_gives(saved):
    recording = saved("mill  4100  50.000100:    1000000 cpu-clock: \n"
                      "\tffffffff81001000 [unknown] ([kernel.kallsyms])\n", None)
    assert "--kallsyms" in recording.notices()
    listing = saved("ffffffff81000f00 T sys_thing\nffffffff81002000 T _etext\n")
    recording.flags = ["--kallsyms", listing.path]
    assert recording.by("symbol") == {"sys_thing": 1} and not recording.notices()


def test_perf_script_tells_of_lost_samples(saved):
    recording = saved("cc1 4200 [000] 811.000000: PERF_RECORD_LOST lost 25\n" + SCRIPT, None)
    assert recording.report()["lost"] == 25 and not recording.report()["losses_unknown"]
    assert saved(SCRIPT, None).report()["losses_unknown"]
    assert recording.by("comm") == {"Web Content": 1, "cc1": 1}


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "perf.data"
    machine.need_perf()
    work = "i=0; while [ $i -lt 40000 ]; do i=$((i+1)); done"
    command.run(["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 2000, "-g",
                 "-o", path, "sh", "-c", work])
    return path


@pytest.mark.parametrize("flags", [
    "", "--header --ns --show-task-events --show-mmap-events", "-G", "-F +pid",
    "-F comm,ip,sym,dso", "-G -F comm,tid,period,event,ip,sym,dso"])
def test_the_text_of_real_perf_agrees_with_its_recording(saved, perf_data, flags):
    text = saved(command.run(["perf", "script", "-i", perf_data, *flags.split()]).stdout, None)
    for key in ("comm", "dso"):
        assert text.by(key) == command.samples_by(key, perf_data)
    assert "left out" not in text.notices()


def test_folded_stacks_come_back_as_they_went_in(saved):
    text = "app;[cut];f(int, char);g 7\napp;main;f(int, char) 5000000000\nmy task;main 2\n"
    recording = saved(text, symbols=None)
    assert sorted(recording.run("export", "--format", "folded").stdout.splitlines()) == \
        text.splitlines()
    assert recording.events() == {"samples": (5000000009, 5000000009)}


def test_folded_stacks_need_not_start_with_a_task(saved):
    recording = saved("main 3\nmain;read_[k] 1.6\nmain;unused 0\nretry count 9\n", symbols=None)
    assert recording.by("symbol") == {"main": 3, "read": 2}
    assert "not folded stacks: 1, from line 4" in recording.notices()


def test_each_zephyr_printout_is_a_section(saved):
    lines = [*zephyr([FILTER, MAIN, 0], [FILTER, FILTER, MAIN, 0xaaaaaaaaaaaaaaaa]),
             "uart:~$ perf printbuf", *zephyr([MAIN])]
    recording = saved("\n".join(lines))
    assert {stack[1:] for stack in recording.stacks()} == {
        ("main", "filter"), ("main", "filter", "filter"), ("main",)}
    assert recording.by("section") == {0: 2, 1: 1}


@pytest.mark.parametrize("lost_line", range(4, 7))
def test_a_line_lost_from_zephyr_invents_no_stack(saved, lost_line):
    lines = zephyr(*[[FILTER, MAIN]] * 4)
    del lines[lost_line]
    recording = saved("\n".join(lines))
    assert [stack[1:] for stack in recording.stacks()] == [("main", "filter")]
    assert recording.by("symbol")["filter"] >= 2
    assert "promises 12 words" in recording.notices()
    assert recording.report()["lost"] == 1


def stream_lines():
    chunk = stream.first_chunk().add(stream.task_name(0, b"sensor"))
    for time in range(20):
        chunk.sample(time, [FILTER, CHECKSUM][time % 2], MAIN)
    return stream.as_lines(stream.frames(chunk.stop()))


TEXTS = {
    "stream": stream_lines(),
    "classic": classic.as_hex(classic.header(0x60) + classic.stack(FILTER + 0xac, MAIN) * 3),
    "zephyr": zephyr([FILTER + 0xac, MAIN], [CHECKSUM, MAIN]),
    "script": SCRIPT.splitlines(),
    "folded": ["app;main;filtré 3", "app;main 1"],
}


def each(change):
    return lambda lines: "".join(change(line) + "\n" for line in lines).encode()


def with_logs(lines):
    logs = ["[00:00:01.250,000] <inf> net: link up", "battery at 87 percent"]
    return "\n".join(text for i, line in enumerate(lines) for text in (line, logs[i % 2])).encode()


WAYS = {
    "crlf": each(lambda line: line + "\r"),
    "cr-cr-lf": each(lambda line: line + "\r\r"),
    "cr": lambda lines: "\r".join(lines).encode(),
    "bom": lambda lines: "\n".join(lines).encode("utf-8-sig"),
    "utf-16-le": lambda lines: ("\ufeff" + "\r\n".join(lines)).encode("utf-16-le"),
    "utf-16-be": lambda lines: ("\ufeff" + "\r\n".join(lines)).encode("utf-16-be"),
    "gzip": lambda lines: gzip.compress("\n".join(lines).encode("utf-16")),
    "colour": each(lambda line: f"\x1b]0;title\a\x1b[1;32m{line[:9]}\x1b[m{line[9:]}\x1b[0m\x1b[K"),
    "trailing-blanks": each(lambda line: line + "  "),
    "web-page": each(lambda line: line.replace(" ", "\xa0")),
    "minicom": each(lambda line: "[2024-05-01 09:41:07.123] " + line),
    "tera-term": each(lambda line: "[Wed May 01 09:41:07.123 2024] " + line),
    "uptime": each(lambda line: "[   12.345678] " + line),
    "arduino": each(lambda line: "09:41:07.123 -> " + line),
    "ci-log": each(lambda line: "2024-05-01T09:41:07.1234567Z " + line),
    "ts": each(lambda line: "May 01 09:41:07 " + line),
    "log-lines": with_logs,
}


@pytest.mark.parametrize("kind", TEXTS)
def test_text_reads_the_same_however_it_was_saved(saved, kind):
    expected = saved("\n".join(TEXTS[kind])).stacks()
    assert len(expected) >= 1
    for way, save in WAYS.items():
        assert saved(save(TEXTS[kind])).stacks() == expected, way


@pytest.mark.parametrize("kind", ["classic", "zephyr"])
def test_hex_may_be_upper_case(saved, kind):
    upper = [line if line.startswith("Perf") else line.upper() for line in TEXTS[kind]]
    assert saved("\n".join(upper)).stacks() == saved("\n".join(TEXTS[kind])).stacks()


@pytest.mark.parametrize("text", [
    "Dear reader,\n\nthis is chapter 1\n", "name,count\nfilter,3\n", "boot ok\n 12 34 56 78\n",
    "1 2\n3 4\n", '{"events": [1, 2]}\n', "int a; int b = 3\n  add (x)\n", "\n\n"])
def test_other_text_is_refused(saved, text):
    assert "not a recording" in saved(text).error()


def test_a_symbol_listing_is_never_replaced_by_the_output(saved):
    folded = saved("app;main 1\n")
    _, listing = folded.flags
    for words in (["report", "-i", folded.path], ["diff", folded.path, folded.path]):
        done = command.bareperf(*words, *folded.flags, "-o", listing, status=2)
        assert "would replace" in done.stderr and listing.read_text() == stream.SYMBOLS


def test_deep_trees_do_not_repeat_what_an_earlier_row_showed(saved):
    names = [f"f{depth:03}" for depth in range(200)]
    text = saved(f"task;{';'.join(names)} 1\n", None).run("report", "--stdio").stdout
    root, second = (tree.split() for tree in text.split("\n\n")[1:3])
    assert [word for word in root if word in names][-200:] == names
    assert [word for word in second if word in names] == names[1:66]
    assert second[-2:] == ["shown", "above"]


@pytest.mark.parametrize("name", ["StubRoutines (1)", "StubRoutines (final stubs)"])
def test_a_symbol_may_end_in_parentheses_where_no_objects_are_printed(saved, name):
    recording = saved(f"\n\t    7f6704938cc9 {name}\n\t          e1e70f main\n\n" * 3)
    assert recording.by("symbol") == {name: 3}
