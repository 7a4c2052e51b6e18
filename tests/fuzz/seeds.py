"""Small inputs for each fuzz target, made by the writers that the end-to-end tests use."""

import gzip
import pathlib
import struct
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from support import classic, memory_stream, swo, pprof, stream, perf_file as pf  # noqa: E402
from support import jit_dump as jit  # noqa: E402
from support.archive import archive  # noqa: E402
from support import timeline_stream  # noqa: E402
from support.stream import CHECKSUM, FILTER, MAIN, operand, sized, varint  # noqa: E402


def perf_with_tasks(order):
    file = pf.PerfFile(order)
    file.event(fields=pf.USUAL | pf.CALLCHAIN | pf.CPU, flags=("sample_id_all", "context_switch"))
    file.comm(1, "app", is_exec=True)
    file.mmap(1, 0x1000, 0x3000, "/bin/app")
    file.mmap(1, 0x8000, 0x1000, "//anon")
    file.mmap(2**32 - 1, 2**63, 2**20, "[kernel.kallsyms]_text", misc=pf.KERNEL)
    file.fork(2, 2, 1, time=2)
    file.switch(2, 3, is_out=False)
    file.sample(FILTER, 2, 4, chain=[pf.CONTEXT_KERNEL, 2**63, pf.CONTEXT_USER, FILTER, MAIN])
    file.switch(2, 5, is_out=True)
    file.lost(3)
    file.features[2] = file.framed(0, file.pack("i24s64s", -1, b"\xb1" * 20, b"/bin/app"), pf.USER)
    file.features[14] = file.pack("IIQQ", 1, 0, 9, 9) + file.string("0-3")
    file.features[22] = file.words([1, 2**27, 1, 0, 2, 2, 3])
    return file


def perf_with_every_field():
    file = pf.PerfFile()
    options = {"fields": 2**20 - 1, "read_format": pf.FORMAT_GROUP | pf.FORMAT_ID,
               "branch_type": pf.BRANCH_CALL_STACK | pf.BRANCH_HW_INDEX, "user_registers": 0x1c0,
               "interrupt_registers": 1}
    events = [file.event(name, **options) for name in ("cycles", "mem-loads")]
    file.mmap(1, 0x1000, 0x3000, "/bin/app")
    for cpu in range(2):
        file.sample(MAIN, tid=cpu, cpu=cpu, counters=[(event, 9 + cpu) for event in events],
                    branches=[(MAIN, FILTER)], registers=[0x7008, 0x7000, MAIN], address=0x9040,
                    stack=file.words([0, 0x7018, FILTER]), weight=80, data_source=0x800842)
    return file


def perf_with_a_tracepoint():
    file = pf.PerfFile()
    file.event("", fields=pf.USUAL | pf.RAW, type=2, config=42)
    file.describe_tracepoint("sched", "wake", 42, [("int target", 4, 4)], '"to=%d", REC->target')
    file.sample(MAIN, raw=file.pack("HHiI", 42, 0, -17, 0))
    return file


def perf_with_a_timeline():
    file = perf_with_tasks("<")
    file.timeline([b"request", b"read"], (1, 3, 2, 2), (9, 3, 121, 0), (2, 4, 0, 0),
                  (5, 4, 1, 0x2040), (7, 7, 1, 0), (6, 9, 7, 1), (3, 12, 0, 0), (4, 12, 2, 1),
                  (1, 6, 1, 1), (8, 6, 0x2040, 0), (1, 7, 9, 9), (10, 7, 1, 0))
    file.switch(2, 8, is_out=False)
    file.record(78, file.words([0x62700011, file.events[0].id]) + b"nothing\0")
    file.record(78, file.words([0x62700012, file.events[0].id, 1]))
    return file


def perf_with_an_spe_trace():
    file = pf.PerfFile(arch="aarch64")
    file.event("arm_spe_0//", type=8)
    file.features[9] = file.string("0x00000000410fd0c0")
    file.record(79, file.words([1, 3, 0, 0, 0, 0]))
    file.record(70, file.pack("IIQQ", 4, 0, 8, 1))
    file.switch(7, 1, is_out=False)
    trace = pf.padded(b"\xb0" + file.words([MAIN]) + b"\x49\x00\x52\x0c\x03\x98\x50\x00\xb2"
                      + file.words([0x9040]) + b"\x53\x09\x00\x71" + file.words([50]))
    file.record(71, file.pack("QQQIIII", len(trace), 0, 0, 0, 7, 0, 0))
    file.records.append(trace)
    return file


def perf_of_simpleperf():
    file = perf_with_tasks("<")
    symbols = (b"\x0a\x02/a\x10\x02\x18\x10"
               b"\x22\x07\x08\x10\x10\x40\x1a\x01f\x32\x02\x08\x00")
    older = b"/b\0" + file.pack("IQIQI", 2, 0, 1, 16, 64) + b"g\0"
    file.features.update({128: file.pack("I", len(older)) + older,
                          129: b"event_type_info\0a:b,1,0\0",
                          132: file.pack("I", len(symbols)) + symbols})
    kallsyms = file.framed(32769, file.pack("I", 12) + b"1000 T text\n")
    for kind, body in [(32770, file.words([2, 7, 0]) + b"/c" + bytes(6)), (32772, kallsyms),
                       (32771, file.words([16, 64, 7]) + b"h" + bytes(7)), (32773, b""),
                       (32774, file.words([1, 0, 555]))]:
        file.record(kind, body)
    return file


def perf_with_a_heap():
    file = perf_with_tasks("<")
    calls = bytes([1, 3, 1, 0, 2, 0xa0, 0x20, 1, 0x10])
    task, release, end = [1, 9, 1, 1, 1], [4, 1, 0], [6, 1]
    exact = [0, *task, 2, 1, 0x20, 99, 3, 3, 1, 99, 1, *release, 5, 1, 2, 0x7f, 0x10, 7, 2, *end]
    sampled = [0x80, 1, *task, 2, 1, 0x30, 16, 3, 0x80, 1, 8]
    for kind, body in enumerate([calls, exact, sampled]):
        file.record(78, file.words([0x62700020 + min(kind, 1), 7]) + pf.padded(bytes(body)))
    return file


def perf_data(build):
    file = perf_with_tasks("<")
    return [file.as_file(), file.as_pipe(), perf_with_tasks(">").as_file(),
            *(file.write(build / "seed.data", form).read_bytes() for form in ("zstd1", "zstd2")),
            *(make().as_file() for make in (perf_with_every_field, perf_with_a_tracepoint,
                                            perf_with_a_timeline, perf_with_an_spe_trace,
                                            perf_of_simpleperf, perf_with_a_heap))]


def chunks():
    metadata = (stream.target(cores=2, events=2, build_id=b"\xb1" * 8) + stream.event()
                + stream.event(stream.SOFTWARE, 8, 1, name=b"frame", index=1))
    first = stream.first_chunk(flags=stream.TIMELINE, metadata=metadata, fields=0xf2)
    first.add(stream.task_name(3, b"sensor"), sized(0x2c, 1, 0x2000, 0x100, 0, b"/bin/app"),
              operand(stream.USE_TASK, 3), operand(stream.USE_PROCESS, 1)).at(1, stream.SWITCH)
    first.sample(5, FILTER, MAIN).add(operand(stream.USE_IRQ, 4)).at(6, stream.IRQ_ENTER)
    first.add(operand(stream.USE_EVENT, 1), operand(stream.VALUE, 9), b"\x01", stream.CUT)
    first.sample(7, CHECKSUM, FILTER, MAIN).at(8, stream.IRQ_EXIT)
    last = stream.Chunk(9).add(operand(stream.LATE, 400)).sample(10, MAIN)
    return [first, last.add(sized(0x2d, 0, 77, 0)).stop().add(sized(0x2e, 0, 70, 0, 3))]


def slice_chunk():
    chunk = stream.first_chunk(flags=stream.SLICES, fields=stream.IP | stream.STACK,
                               metadata=stream.target(stream.CORTEX_M) + stream.event())
    return chunk.add(operand(0x10, 8), operand(0x11, 0x9000), b"\x43\x9f", stream.signed(-0x2000),
                     stream.signed(MAIN), b"\xa2", varint(8), b"\xc1\x00", stream.signed(16))


def table_chunk():
    chunk = stream.first_chunk(flags=stream.TABLE | stream.TIMELINE).add(stream.limits(8, 32))
    chunk.switch(1, 2).enter(2, 4).enter(3, 5).enter(4, 4).leave(5, 4)
    chunk.add(stream.cut(stream.BY_DEPTH)).sample(6, FILTER, MAIN).add(stream.cost(90, 9, 5))
    return chunk.add(stream.WHOLE, stream.FAULT).sample(7, CHECKSUM, stream.INTERRUPTED, MAIN)


def memory_chunk():
    chunk = memory_stream.HeapChunk().add(memory_stream.HEAP, stream.task_name(0, b"main"))
    chunk.add(memory_stream.stack_use(96, 512, 8, 40)).allocate(1, 0, 0x100, 40, FILTER, MAIN)
    chunk.allocate(2, 1, 0, 999, MAIN).release(3, 4, 0x100)
    return chunk.add(memory_stream.stack_mark(0, 512, 64))


def ram():
    core = stream.Core()
    return stream.rings([core.frame(chunk) for chunk in chunks()] + [b""], 1, 0, lost=2)


def streams(_):
    other = stream.Core(cpu=1, flags=stream.OVERWRITES, sequence=5, stored=9)
    whole = stream.frames(*chunks())
    return [whole, whole + b"boot\n" + whole[:-9], whole + other.frame(chunks()[1], 3, 1),
            stream.frames(memory_chunk()), stream.frames(timeline_stream.every_record()),
            stream.frames(slice_chunk()), stream.frames(table_chunk()), bytes(8) + ram()]


def classic_data(path=None, order="<"):
    sample = struct.pack(f"{order}5IQ", 1, 4, 9, 0xff, 500, 2**33)
    return (classic.header(0xff, order=order) + sample + classic.stack(FILTER, MAIN, path=path,
                                                                       order=order)
            + classic.header(classic.IP, 1, 1, order) + classic.address(MAIN, path, order) * 2)


def classics(_):
    return [classic_data(), classic_data("kernel"), classic_data("/bin/app", ">")]


def as_saved(lines):
    """Return the text plain, and as terminals and shells keep it."""
    stamped = "".join(f"[2024-05-01 09:41:07.123] \x1b[32m{line}\x1b[m\r\n" for line in lines)
    return ["\n".join(lines), stamped, "\r\n".join(lines).encode("utf-16")]


def console(_):
    lines = ["boot", *stream.as_lines(stream.frames(*chunks())), "done"]
    return [*as_saved(lines), gzip.compress("\n".join(lines).encode(), mtime=0),
            *as_saved(["OHOS # perf read 999", *classic.as_hex(classic_data("kernel"))]),
            "hex: " + classic_data().hex(" "), "\n".join(stream.as_lines(classic_data())),
            "\n".join(classic.as_hex(perf_with_a_tracepoint().as_pipe()))]


def perf_script(_):
    return [*as_saved(["# cmdline : perf record", "my app  4/5  [002] 8.000100:  250 cycles:u: ",
                       "\tffffffff81a0c2f0 clear+0x10 ([kernel.kallsyms])",
                       "\t            2010 add<int>(char)+0x1c (inlined)", "  main.c:12",
                       "\t            2010 _ZN3dsp6filterEv+0x1c (/opt/run (deleted))", "",
                       "cc1 4200 [000] 9.000000: PERF_RECORD_LOST lost 25"]),
            "  sh    77 [001]  5.000000001: sched:wakeup: pid=12 ffffffff81000000 wake (/k)\n" * 2,
            "\n\t            11a0 grind\n  mill.c:8 (inlined)\n"
            "\t            11a0\n ABI:2 AX:0x1 4K\n",
            "      pool 2 w 7  4100/4100  [001] U     2024-05-01 09:41:07.000001    50.000100:    "
            "1000000 cpu-clock:                0      55d0000011a0 grind ilen: 3\n|8 x\n"]


def folded(_):
    return [*as_saved(["app;[cut];f(int, char);g_[i] 7", "app;main;read_[k] 1.6", "a b;main 2"]),
            "#1\\x20;0x8000100 3 4e-2\nmain 1 .5\n"]


def zephyr(_):
    words = [2, FILTER, MAIN, 3, CHECKSUM, MAIN, 0]
    return as_saved(["uart:~$ perf printbuf", "Perf buf length 7", *(f"{w:016x}" for w in words)])


def listing(_):
    return [stream.SYMBOLS + "00004001 t _ZN3dsp6filterEv\n         U puts\n00005000 D table\n",
            "ffffffff81000000 T _text\nffffffffc0000010 t probe\t[e1000]\n",
            "7f00 40 JS:*fib a.js:1\n0x7f20 10 later\n"]


def compiled(build, triple, *flags):
    """Return the path of a small program for that machine, the same in every checkout."""
    path = build / "seed.elf"
    subprocess.run(["clang", f"--target={triple}", "-O1", "-nostdlib", "-static", "-fuse-ld=lld",
                    "-Wl,-n,-e,start,--unresolved-symbols=ignore-all", "-fno-ident", *flags,
                    "-ffile-compilation-dir=/src", "-o", path, "program.c"], cwd=HERE, check=True)
    return path


def call_frames(build):
    frames = "-fasynchronous-unwind-tables"
    return [compiled(build, *words).read_bytes() for words in [
        ("x86_64-linux-gnu", "-Wl,--eh-frame-hdr"),
        ("thumbv7m-linux-gnueabi", "-funwind-tables"),
        ("thumbv7m-linux-gnueabi", "-fno-unwind-tables"),
        ("armv7a-linux-gnueabi", "-gline-tables-only", "-fno-unwind-tables"),
        ("aarch64-linux-gnu", frames, "-mbranch-protection=pac-ret"),
        ("aarch64-linux-gnu", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"),
        ("riscv32-linux-gnu", "-mno-relax"),
        ("riscv64-linux-gnu", "-mno-relax", frames)]]


def go_table(build):
    """Real Go programs are too large to mutate well, so these hold one function."""
    def program(version, *flags):
        path = build / "seed.elf"
        subprocess.run(["clang", "--target=x86_64-linux-gnu", "-nostdlib", "-fuse-ld=lld", "-Wl,-n",
                        f"-DVERSION={version}", *flags, "-o", path, HERE / "go_table.S"],
                       check=True)
        return path.read_bytes()

    return [program(18, "-static"), program(20, "-static-pie")]


def embed(build):
    top = HERE.parent.parent
    return [compiled(build, triple, *flags, "-ffreestanding", "-DBAREPERF_TABLE_SIZE=512",
                     *(f"-I{top / name}" for name in ("include", "format", "target")),
                     f"-I{top / 'target/arch' / arch}", top / "target/core/table.c",
                     "-Wl,--gc-sections,-u,bareperf_table_build_id",
                     "-ffunction-sections").read_bytes()
            for triple, arch, *flags in [
                ("thumbv7m-linux-gnueabi", "cortex_m"),
                ("armv7a-linux-gnueabi", "armv7a", "-funwind-tables"),
                ("aarch64-linux-gnu", "aarch64"),
                ("riscv32-linux-gnu", "riscv", "-mno-relax")]]


def section(path, name):
    subprocess.run(["objcopy", "--dump-section", f"{name}={path}{name}", path], check=True)
    return pathlib.Path(f"{path}{name}").read_bytes()


def line_table(build):
    def program(flags, *sections):
        path = compiled(build, "x86_64-linux-gnu", *flags)
        return b"".join(section(path, name) for name in (".debug_line", *sections))

    return [program(["-gdwarf-2"]), program(["-gdwarf-4", "-gdwarf64"]),
            program(["-gdwarf-5"], ".debug_line_str")]


def gdb(_):
    memory = ram()
    states, slots = memory[:44].hex(), [memory[at:at + 256].hex() for at in (44, 300)]
    visit = [states[:56], states, slots[1][:48], slots[0], "OK"]
    packets = ["PacketSize=1000", "O6869", "T05", "", *visit, "S02", *visit[:2], "E14"]
    said = "".join(f"+${packet.replace('00000', '0*!')}#??" for packet in packets)
    return [said, "-$bad#00" + said.replace("S02", "W00")]


def gdb_cores(_):
    names = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc"]
    core = "".join(f'<reg name="{name}" bitsize="32"/>' for name in names)
    target = ['m<!-- <reg --><xi:include href="core.xml"/>',
              "l<reg name='psp' bitsize='32' regnum='27'/>}]"]
    each_core = ["OK", "00100020" * 17, "00200020"]
    packets = ["PacketSize=400;qXfer:features:read+", "W00", "OK", "T05", "", *target,
               f'l{core}<reg name="xPSR" bitsize="32" regnum="25"/>', "m1,2", "l",
               b"Name: a, state: b".hex(), *each_core, *each_core, "OK"]
    return ["".join(f"+${packet}#??" for packet in packets)]


def openocd(_):
    def words(data):
        return " ".join(map(hex, struct.unpack(f"<{len(data) // 4}I", data)))

    memory = ram()
    reads = [bytes(16) + b"\0\0\1\0", memory[:28], memory[:44], memory[300:324], memory[44:300],
             bytes(4)]
    status, *visit = map(words, reads)
    answers = ["chip.cpu", "read_memory", "cortex_m", "running", status, "AP#0x0, csw 0xa2000000",
               "", *visit, ""]
    return ["".join(f"0 {answer}\x1a" for answer in answers)]


def traces(_):
    packets = [swo.SYNC, swo.exception(swo.ENTER, 15), swo.timestamp(900), swo.pc(0x8000218),
               swo.timestamp(3), *swo.OTHER_PACKETS, swo.exception(swo.EXIT, 15),
               swo.timestamp(70, is_delayed=True), swo.exception(swo.RETURN, 0), swo.OVERFLOW,
               swo.SLEEP] * 6
    return [b"".join(packets), swo.FULL_SYNC + b"".join(swo.sparse_frames(packets)),
            b"".join(swo.stimulus(1, stream.frames(*chunks())))]


def event_names(build):
    files = {"cpu/type": "4", "cpu/cpus": "0-1", "cpu/format/event": "config:0-7,32-35",
             "cpu/format/ldlat": "config1:0-15", "cpu/events/loads": "event=0xcd,ldlat=3",
             "cpu/events/loads.scale": "2.5e-10", "cpu/events/loads.unit": "J",
             "events/sched/sched_switch/id": "7"}
    for name, text in files.items():
        path = build / "kernel" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return ["cycles:upp,clock,task-switch", "{r1a8,L1-dcache-load-misses}:k", "mem:0x1000/8:w",
            "cpu/event=0x3c,ldlat=30,name=x,period=9/u,cpu/loads/", "sched:sched_*",
            configuration(stream.HARDWARE, 0, 1000, tasks=[1])]


def configuration(kind, event, period, tasks=()):
    """Return a PerfConfigAttr that samples every field."""
    return (struct.pack("<3I48x2I", kind, event, period, 1, 0)
            + struct.pack(f"<{len(tasks)}I", *tasks).ljust(128, b"\0")
            + struct.pack("<I132x2I", len(tasks), 0xbf, 1))


def device(_):
    start_run_stop_read = bytes([1, 8, 2, 255])
    return [configuration(stream.TIMER, 0, 1000) + start_run_stop_read,
            configuration(stream.SOFTWARE, 3, 1, tasks=[1, 2]) + start_run_stop_read]


def command_line(_):
    return ["help\nlist", "stat -e clock,task-switch,user1 -t 1,0x2 -P 1 -d 0 sleep 0.5",
            "record -e mem-alloc,irq-in -p 1,2 -s 0xbf -j 10 -T 1 -o - -- app 1",
            "record -e r11 -D 3 -o out sleep 1\nstart -e mux-pend -p 1 7\nstop\nread 64"]


def archives(_):
    recording = perf_with_tasks("<").as_file()
    return [archive({"recording": b"app;main 1\n"}),
            archive({"recording": recording, "jit-map 0 0 /tmp/perf-1.map": b"8000 10 hot\n",
                     "kallsyms": b"8000000000000000 T _text\n", f"given {'b1' * 20}": b"\x7fELF"})]


def pprof_profiles(_):
    types = [("samples", "count"), ("cpu", "nanoseconds"), ("comm", "tid")]
    stacks = [(["leaf", 0x1040, "[cut]"], [2, 20, 1]), ([0x1010], [1, 10, 0])]
    labelled = pprof.message((1, 1), (2, b"\1\2\3"), (3, pprof.message((1, 5), (2, 3))),
                             (3, pprof.message((1, 6), (3, 9))))
    return [pprof.profile(types, stacks, ("/bin/app", "b1b2", 0x1000, 0)) +
            pprof.message((2, labelled))]


def jit_dumps(_):
    return [jit.jit_dump(jit.lines(64, [(0, b"a.js", 3), (2, b"\xff", 4)]),
                         jit.load(1, 64, "first", bytes(8), index=1),
                         jit.load(2, 66, "second", bytes(8)), jit.move(3, 128, index=1)),
            jit.jit_dump(jit.lines(64, [(64, b"x\0y", 3), (66, b"b.js", 4)]),
                         jit.load(1, 64, "JS:f a.j:1:1", bytes(8)), mark=0xDEADBEEF)]


MAKERS = {"archive": archives, "jit_dump": jit_dumps, "pprof": pprof_profiles,
          "perf_data": perf_data, "stream": streams, "classic": classics,
          "perf_script": perf_script, "folded": folded, "zephyr": zephyr, "console": console,
          "listing": listing, "call_frames": call_frames, "line_table": line_table,
          "go_table": go_table, "gdb": gdb, "gdb_cores": gdb_cores,
          "openocd": openocd, "swo": traces,
          "embed": embed, "event_names": event_names, "device": device,
          "command_line": command_line}
ON_TARGET = {"device", "command_line"}
