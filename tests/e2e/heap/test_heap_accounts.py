"""Planted allocations are charged to the right caller, in the right event."""

import json
import re
import shutil
import subprocess

import pytest

from heaps import EVENTS, MB, Heap, build, record, within_a_tenth
from support.command import BAREPERF, bareperf, run, samples_by, stacks
from support.machine import need_perf

MIXTURE = {"leak": 20_000_000, "churn": 40_000_000, "spike": 30_000_000}


@pytest.fixture(scope="module")
def exact(planted, tmp_path_factory):
    return record(tmp_path_factory.mktemp("exact"), "--heap-exact", planted, "mixture")


@pytest.fixture(scope="module")
def sampled(planted, tmp_path_factory):
    return record(tmp_path_factory.mktemp("sampled"), "--heap", planted, "mixture")


def test_record_counts_allocations_as_the_report_does(exact):
    assert f"wrote {exact.total('alloc-calls')} allocations to" in exact.done.stderr


def test_annotate_gives_each_line_its_bytes(exact, sampled):
    def listing(heap):
        return bareperf("annotate", "-i", heap.path, "--stdio", "-e", "live-bytes", "leak").stdout

    assert re.search(r"Share +Bytes +Samples +Source line\n100.00% +20,000,000 +20,000 +planted.c",
                     listing(exact))
    assert "(an estimate)" in listing(sampled) and "estimate" not in listing(exact)


def test_exact_mode_gives_leak_peak_and_churn_to_the_byte(exact):
    assert list(exact.events) == EVENTS
    assert exact.bytes.items() >= MIXTURE.items()
    assert exact.calls.items() >= {"leak": 20000, "churn": 100000, "spike": 10000}.items()
    assert exact.peak == {"leak": 20_000_000, "spike": 30_000_000}
    assert exact.live == {"leak": 20_000_000}
    assert not any(event["estimate"] or event["uncertain"] for event in exact.events.values())
    assert exact.json["quality"]["broken_stacks"] == 0
    [stack] = stacks(exact.path, "-e", "live-bytes")
    assert stack[:2] == ("planted", "_start") and stack[-3:] == ("main", "mixture", "leak")


def test_sampling_is_within_a_tenth_and_says_that_it_estimates(sampled):
    assert within_a_tenth(sampled.bytes, MIXTURE)
    assert within_a_tenth(sampled.calls, {"leak": 20000, "churn": 100000, "spike": 10000})
    assert within_a_tenth(sampled.peak, {"leak": 20_000_000, "spike": 30_000_000})
    assert within_a_tenth(sampled.live, {"leak": 20_000_000})
    assert not {"churn", "spike"} & sampled.live.keys()
    assert sampled.events["alloc-bytes"]["samples"] < 6000
    assert all(event["estimate"] for event in sampled.events.values())
    text = bareperf("report", "-i", sampled.path, "-e", "live-bytes").stdout
    assert re.search(r"live-bytes: .*bytes.*estimate", text)


def test_rows_give_their_bytes_and_so_do_exports_that_are_read_again(exact, tmp_path):
    def rows(path, event):
        text = bareperf("report", "-i", path, "-e", event, "--sort", "symbol", "--no-children",
                        "-g", "none").stdout
        return [line.split() for line in text.splitlines()[3:5]]

    assert rows(exact.path, "live-bytes") == [["#", "Self", "Bytes", "Samples", "Symbol"],
                                              ["100.00%", "20,000,000", "20000", "leak"]]
    heading, first = rows(exact.path, "alloc-calls")
    assert (heading[2], first[1], first[-1]) == ("Calls", "100,000", "churn")
    for kind in "perf", "pprof":
        bareperf("export", "-i", exact.path, "--format", kind, "-o", tmp_path / kind)
        heading, first = rows(tmp_path / kind, "live-bytes")
        assert (heading[2], first[1]) == ("Bytes", "20,000,000")


def test_the_chrome_export_has_the_heaps_size(sampled):
    trace = json.loads(bareperf("export", "-i", sampled.path, "--format", "chrome", "-e",
                                "live-bytes").stdout)["traceEvents"]
    sizes = [event["args"]["bytes"] for event in trace if event["ph"] == "C"]
    assert max(sizes) == sampled.total("peak-bytes")
    assert {"name": "Heap (an estimate)"} in [event.get("args") for event in trace]


def test_a_rhythm_in_the_program_does_not_bias_the_sampling(planted, tmp_path):
    heap = record(tmp_path, "--heap", planted, "rhythm")
    # Its standard error is 2.9%, so chance leaves this span once in a million runs.
    assert heap.bytes["small_turn"] == pytest.approx(20_000_000, rel=0.14)
    assert heap.bytes["large_turn"] == pytest.approx(389_600_000, rel=0.01)
    assert "live-bytes: 0 samples" in bareperf("report", "-i", heap.path).stdout


def test_forked_siblings_are_sampled_independently(planted, tmp_path):
    heap = record(tmp_path, "--heap", planted, "siblings")
    assert within_a_tenth(heap.live, {"in_sibling": 20_000_000})


def test_every_function_of_the_family_is_followed(planted, tmp_path):
    heap = record(tmp_path, "--heap-exact", planted, "family")
    kept = {"by_calloc": 1010, "by_realloc": 1020, "by_reallocarray": 1030,
            "by_posix_memalign": 1040, "by_aligned_alloc": 1050, "by_memalign": 1060,
            "by_valloc": 1070, "refused": 1090}
    assert heap.live == kept
    assert heap.bytes == {**kept, "by_realloc": 1022, "emptied": 1080}
    assert heap.own("alloc-failures") == {"refused": 2}


def test_blocks_that_threads_pass_around_are_no_leaks(planted, tmp_path):
    heap = record(tmp_path, "--heap-exact", planted, "threads")
    assert (heap.calls["trade"], heap.bytes["trade"]) == (160_000, 80_000 * 2100)
    assert heap.live["trade"] == 2000
    assert heap.peak["trade"] <= 5 * 2000
    assert samples_by("comm", heap.path, "-e", "alloc-calls")["trader"] == 160_000


def test_children_are_followed_through_fork_and_exec(planted, tmp_path):
    heap = record(tmp_path, "--heap", planted, "children")
    assert heap.live == {"in_parent": 3 * MB, "in_child": 15 * MB, "after_exec": 7 * MB}
    # The children run one after another, and an exec gives back all that came before it.
    assert heap.peak == {"in_parent": 3 * MB, "after_exec": 7 * MB}
    assert len(samples_by("pid", heap.path, "-e", "live-bytes")) == 4


def test_the_peak_is_of_all_processes_together(planted, tmp_path):
    assert record(tmp_path, "--heap", planted, "overlap").peak == {"in_parent": 3 * MB,
                                                                   "in_child": 5 * MB}


def test_a_killed_program_gives_what_was_live(planted, tmp_path):
    assert record(tmp_path, "--heap-exact", planted, "killed", status=137).live == {
        "leak": 20_000_000}


def test_only_a_process_that_outlives_the_command_is_said_to(planted, tmp_path):
    brief = record(tmp_path, "--heap", "sh", "-c", "yes | head -1; kill -9 $$", status=137)
    assert "still running" not in brief.done.stderr
    # The daemon has allocated nothing, and ends once the recorder has.
    command = [BAREPERF, "record", "--heap", "-N", planted, "detaches"]
    with subprocess.Popen(command, cwd=tmp_path, text=True, stdin=subprocess.PIPE,
                          stderr=subprocess.PIPE) as recorder:
        assert recorder.wait(timeout=60) == 0
        assert "1 process is still running; keep a daemon" in recorder.communicate("")[1]


def test_stacks_lead_through_odd_frames_or_are_marked_as_cut(planted, tmp_path):
    found = stacks(record(tmp_path, "--heap-exact", planted, "stacks").path, "-e", "live-bytes",
                   "--no-inline")
    ending_in = {stack[-1]: stack for stack in found}
    assert ending_in["under_odd_frames"][-4:-1] == ("main", "stacks", "realigned")
    assert {"main", "signalled", "handle"} <= set(ending_in["in_handler"])
    assert "main" not in ending_in["in_fiber"]
    assert ending_in["misdescribed"] == ("planted", "[cut]", "misdescribed")
    assert {(stack[1], stack.count("descend")) for stack in found if "descend" in stack} == {
        ("_start", 501), ("[cut]", 1023)}


def test_a_library_is_told_from_the_one_that_had_its_addresses(planted, tmp_path):
    for name, size in ("first", 100), ("second", 200):
        (tmp_path / f"{name}.c").write_text(
            f"#include <stdlib.h>\nvoid *volatile kept;\n__attribute__((noinline)) static void "
            f"{name}(void) {{ volatile char room[{size}]; room[0] = 0; kept = malloc({size}); }}\n"
            f"void run(void) {{ {name}(); }}\n")
        build("gcc", tmp_path / f"{name}.c", tmp_path / f"{name}.so", "-shared", "-fPIC")
    heap = record(tmp_path, "--heap-exact", planted, "plugins", "./first.so", "./second.so",
                  "./first.so", cwd=tmp_path)
    assert heap.live.items() >= {"first": 200, "second": 200}.items()
    assert heap.json["quality"]["broken_stacks"] == 0


@pytest.mark.parametrize("flags", [["-g", "-F", "10000"], ["--timer", "-g"]])
def test_cpu_samples_go_into_the_same_recording(planted, tmp_path, flags):
    heap = record(tmp_path, "--heap-exact", *flags, planted, "mixture")
    assert heap.live == {"leak": 20_000_000}
    assert list(heap.events)[1:] == EVENTS
    assert heap.json["events"][0]["samples"] > 0


def test_pipes_compression_and_joined_files_keep_the_heap(planted, tmp_path):
    words = ["record", "--heap", "-N", "-o", "-"]
    piped = [bareperf(*words, *more, planted, "children", text=False).stdout
             for more in ([], ["-z"])]
    (tmp_path / "joined").write_bytes(b"".join(piped))
    heap = Heap(tmp_path / "joined")
    assert heap.live == {"in_parent": 6 * MB, "in_child": 30 * MB, "after_exec": 14 * MB}
    assert heap.total("peak-bytes") == 10 * MB


def test_a_file_that_is_cut_makes_leaks_uncertain(exact, tmp_path):
    whole = exact.path.read_bytes()
    (tmp_path / "cut").write_bytes(whole[:len(whole) * 95 // 100])
    heap = Heap(tmp_path / "cut")
    assert [heap.events[name]["uncertain"] for name in EVENTS] == [False, False, True, True]
    assert heap.live["leak"] == 20_000_000


def test_perf_passes_over_the_heap_and_reads_its_export(sampled, tmp_path):
    need_perf()
    run(["perf", "script", "-f", "-i", sampled.path])
    bareperf("export", "-i", sampled.path, "--format", "perf", "-o", tmp_path / "export")
    text = run(["perf", "report", "-f", "-i", tmp_path / "export", "--stdio", "-g", "none"]).stdout
    assert f"Event count (approx.): {sampled.total('live-bytes')}\n" in text


@pytest.mark.parametrize("mode", ["--heap", "--heap-exact"])
def test_diff_and_its_gate_find_one_new_leak_and_see_it_go(planted, tmp_path, mode):
    for scene in "rhythm", "after_exec":
        bareperf("record", mode, "-N", "-o", scene, planted, scene, cwd=tmp_path)

    def verdicts(*words, status=0):
        done = bareperf("diff", "-e", "live-bytes", "--fail-above", 5, "--format", "json", *words,
                        cwd=tmp_path, status=status)
        return {row["symbol"]: row["verdict"] for row in json.loads(done.stdout)["rows"]}

    assert verdicts("rhythm", "after_exec", status=1) == {"after_exec": "new"}
    assert verdicts("after_exec", "rhythm") == {"after_exec": "gone"}
    assert verdicts("rhythm", "rhythm") == {}
    words = ["diff", "-e", "live-bytes", "rhythm", "after_exec"]
    picture = bareperf(*words, "--format", "svg", cwd=tmp_path).stdout
    assert "after_exec" in picture and "all is new" in picture
    text = bareperf(*words, cwd=tmp_path).stdout
    assert "(from nothing)" in text
    assert text.splitlines()[-1].split()[:3] == ["0", "7,340,032", "+100.00%"]


def test_diff_takes_the_error_of_sampling_for_noise(sampled, exact, planted, tmp_path):
    again = record(tmp_path, "--heap", planted, "mixture")
    rows = json.loads(bareperf("diff", sampled.path, again.path, "--format", "json").stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["noise"] * 3
    assert "made differently" in bareperf("diff", sampled.path, exact.path).stderr


def test_pprof_reads_the_export_as_a_heap_profile(exact, sampled, tmp_path):
    def top(index):
        text = run(["go", "tool", "pprof", "-symbolize=none", "-top", "-unit=B", f"-{index}",
                    tmp_path / "pprof"]).stdout
        rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +\S+ +\S+% +(\S+)$", text, re.MULTILINE)
        return {name: int(flat) for flat, name in rows if flat != "0"}

    assert not bareperf("export", "-i", exact.path, "--format", "pprof", "-o",
                        tmp_path / "pprof").stderr
    assert top("inuse_space") == {"leak": 20_000_000}
    assert top("inuse_objects") == {"leak": 20000}
    assert top("alloc_space") == MIXTURE
    assert top("alloc_objects")["churn"] == 100000
    assert top("sample_index=peak_space") == exact.peak

    bareperf("export", "-i", sampled.path, "--format", "pprof", "-e", "live-bytes", "-o",
             tmp_path / "pprof")
    raw = run(["go", "tool", "pprof", "-symbolize=none", "-raw", tmp_path / "pprof"]).stdout
    assert "inuse_space/bytes[dflt]" in raw and "estimates" in raw and "inuse_objects" not in raw


@pytest.mark.once
def test_exact_totals_peak_and_leaks_equal_heaptracks(tmp_path):
    if not shutil.which("heaptrack"):
        pytest.skip("heaptrack is not installed")
    # heaptrack brings libstdc++ with it, whose reserve would be a difference in a C program.
    program = build("gcc", "planted.c", tmp_path / "planted", "-Wl,--no-as-needed", "-lstdc++")
    heap = record(tmp_path, "--heap-exact", program, "mixture")
    run(["heaptrack", "-o", tmp_path / "theirs", program, "mixture"])
    [theirs] = tmp_path.glob("theirs.*")

    def total(cost):
        run(["heaptrack_print", theirs, "--flamegraph-cost-type", cost, "-F", tmp_path / "folded",
             "-H", tmp_path / "sizes"])
        return sum(int(line.split()[-1]) for line in (tmp_path / "folded").read_text().splitlines())

    assert heap.total("alloc-calls") == total("allocations")
    assert heap.total("peak-bytes") == total("peak")
    assert heap.total("live-bytes") == total("leaked")
    sizes = (line.split() for line in (tmp_path / "sizes").read_text().splitlines())
    assert heap.total("alloc-bytes") == sum(int(size) * int(count) for size, count in sizes)
