"""Functions of one name are told apart, and copies of one function are not."""

import gzip
import json
import os
import re

import pytest

from support import perf_file
from support.command import bareperf, report, run, stacks
from support.elf_program import PID, addresses, map_program, recording_of
from support.terminal import Terminal

WORK = """\
static {attribute} long work(volatile long *n) {{ asm volatile("{mark}: nop"); return *n + 1; }}
long {mark}_entry(long *n) {{ return work(n) + 1; }}
"""
NEVER = "__attribute__((noinline))"
ALWAYS = "inline __attribute__((always_inline))"
OVERLOADS = """\
long parse(long n) { asm volatile("of_long: nop"); return n; }
long parse(double n) { asm volatile("of_double: nop"); return n; }
long alone(long n) { asm volatile("of_alone: nop"); return n; }
"""
SHARES = {"net": 400, "disk": 300, "of_long": 200, "of_double": 100, "of_alone": 50}
LABELS = {"work [net/util.c]": 400, "work [disk/util.c]": 300, "parse(long)": 200,
          "parse(double)": 100, "alone": 50}


def build(folder, sources, *flags):
    """Compile each source in its own folder, so that paths to headers are spelt differently."""
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    units = [folder / name for name in sources if not name.endswith(".h")]
    for unit in units:
        run(["gcc", "-O1", "-c", *flags, unit.name], cwd=unit.parent)
    run(["gcc", "-nostdlib", "-static", "-Wl,-e,0", *flags, "-o", folder / "app",
         *(unit.with_suffix(".o") for unit in units)])
    return folder / "app"


def sampled(program, shares):
    """Put samples at the labels in a program's code, which must not name the code themselves."""
    marks = addresses(program)
    run(["objcopy", *(f"--strip-symbol={mark}" for mark in marks
                      if re.fullmatch(r"net|disk|of_\w+", mark)), program])
    return recording_of(program, [marks[mark] for mark, n in shares.items() for _ in range(n)])


def clashing(folder, *flags, attribute=NEVER, shares=SHARES, heading=""):
    sources = {f"{mark}/util.c": heading + WORK.format(attribute=attribute, mark=mark)
               for mark in ("net", "disk")}
    return sampled(build(folder, {**sources, "main.cpp": OVERLOADS}, *flags), shares)


def rows(recording, *flags, member="samples"):
    found = report(recording, "--sort", "symbol", *flags)["events"][0]["rows"]
    labels = [row.get("label", row["symbol"]) for row in found]
    assert len(set(labels)) == len(labels)
    return {label: row[member] for label, row in zip(labels, found) if row[member]}


def inclusive(recording, name):
    """Return the shares, in samples, of the functions with a name."""
    event = report(recording)["events"][0]
    return {label: children * event["samples"] // event["period"]
            for label, children in rows(recording, member="children").items()
            if label.startswith(name)}


@pytest.fixture(scope="module")
def same(tmp_path_factory):
    return clashing(tmp_path_factory.mktemp("same"), "-g")


def test_only_names_that_clash_get_a_label(same):
    assert rows(same) == LABELS
    found = report(same)["events"][0]["rows"]
    assert [row["symbol"] for row in found] == ["work", "work", "parse", "parse", "alone"]
    assert "label" not in found[-1]


def test_a_namesake_without_samples_is_no_clash_but_the_label_still_selects(tmp_path):
    recording = clashing(tmp_path, "-g", shares={"net": 2, "of_long": 1})
    assert rows(recording) == {"work": 2, "parse": 1}
    for label in ("work [net/util.c]", "work [util.c:1]", "work in app", "work [util.c] in app"):
        assert rows(recording, "-S", f"{label},parse(double)") == {"work": 2}
    for label in ("work [disk/util.c]", "work [et/util.c]", "work [util.c:2]", "work in libc",
                  "work [", "work [util.c", "work []", "work(", "worker"):
        assert rows(recording, "-S", f"parse(long),{label}") == {"parse": 1}
    assert "parse in app" in bareperf("annotate", "-i", recording, "parse(long)").stdout


@pytest.mark.parametrize("form", ["folded", "svg", "html", "pprof", "callgrind", "speedscope",
                                  "chrome"])
def test_exports_show_the_labels(same, form):
    data = bareperf("export", "-i", same, "--format", form, text=False).stdout
    data = gzip.decompress(data) if form == "pprof" else data
    assert [label for label in LABELS if label.encode() not in data] == []


def test_folded_stacks_and_the_text_agree_with_the_rows(same):
    assert {stack[-1]: count for stack, count in stacks(same).items()} == LABELS
    text = bareperf("report", "-i", same, "--sort", "symbol", "-g", "none", "--no-children").stdout
    assert {name: int(n) for n, name in re.findall(r"% +(\d+) +(.+)", text)} == LABELS


def test_flags_take_a_name_for_all_or_a_label_for_one(same):
    for flag in ("--symbol", "--through"):
        assert rows(same, flag, "work") == {"work [net/util.c]": 400, "work [disk/util.c]": 300}
        assert rows(same, flag, "work [disk/util.c],parse(long)") == {"work [disk/util.c]": 300,
                                                                      "parse(long)": 200}

    def annotated(name):
        text = bareperf("annotate", "-i", same, "--format", "json", name).stdout
        return [(entry["symbol"], entry["samples"], entry["lines"][0]["file"].split("/")[-2])
                for entry in json.loads(text)["functions"]]
    assert annotated("work") == [("work", 400, "net"), ("work", 300, "disk")]
    assert annotated("work [disk/util.c]") == [("work", 300, "disk")]


def test_the_browser_annotates_one_namesake_without_reading_the_recording_again(same, tmp_path):
    copy = tmp_path / "perf.data"
    copy.write_bytes(same.read_bytes())
    with Terminal("report", "-i", copy, "--no-children") as terminal:
        terminal.wait_for(*LABELS)
        with open(copy, "r+b") as file:
            file.write(bytes(copy.stat().st_size))
        terminal.press("/", "disk/", "Enter", "a")
        terminal.wait_for("work [disk/util.c] in app: 300 samples", "disk: nop")
        terminal.press("q")
        terminal.wait_for("search: disk/")
        terminal.quit()


def test_without_debug_information_the_unit_or_the_address_tells(tmp_path):
    sources = {f"{mark}.c": WORK.format(attribute=NEVER, mark=mark) for mark in ("net", "disk")}
    assert rows(sampled(build(tmp_path / "units", sources), {"net": 2, "disk": 1})) == {
        "work [net.c]": 2, "work [disk.c]": 1}
    recording = clashing(tmp_path, shares={"net": 2, "disk": 1})
    starts = sorted(re.findall(r"0*(\w+) t work", run(["nm", tmp_path / "app"]).stdout))
    assert rows(recording) == {f"work [0x{starts[0]}]": 2, f"work [0x{starts[1]}]": 1}


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5"], ["-g", "-gsplit-dwarf"]], ids=str)
def test_inlined_namesakes_are_told_apart(tmp_path, flags):
    assert inclusive(clashing(tmp_path, *flags, attribute=ALWAYS), "work") == {
        "work [net/util.c]": 400, "work [disk/util.c]": 300}


@pytest.mark.parametrize("suffix", ["c", "cpp"])
@pytest.mark.parametrize("flags", [["-g"], ["-g", "-flto", "-Wl,-E", "-shared", "-fPIC"]], ids=str)
def test_copies_of_one_function_stay_one(tmp_path, suffix, flags):
    header = f"static {ALWAYS} void shared(volatile long *n) {{ *n += 1; *n *= 3; *n ^= 5; }}\n"
    user = '#include "../shared.h"\nvoid {}(long *n) {{ shared(n); *(volatile long *)n = {}; }}\n'
    program = build(tmp_path, {
        "shared.h": header, f"a/a.{suffix}": user.format("one", 1),
        f"b/b.{suffix}": user.format("two", 2) + "void (*real)(volatile long *) = shared;\n"},
        *flags)
    starts = [start for name, start in addresses(program).items()
              if re.search("one|two|shared", name) and "." not in name]
    assert inclusive(recording_of(program, [start + 3 for start in starts]), "shared") == {
        "shared": 3}


def test_copies_are_exported_alike_whichever_is_met_first(tmp_path):
    """Which comes first varies with the threads that read a recording."""
    program = build(tmp_path, {"main.cpp": """
        struct Shape { virtual ~Shape(); volatile int sides; void operator delete(void *) {} };
        Shape::~Shape() { sides = 0; }"""}, "-fno-rtti")
    one, two = (addresses(program)[f"_ZN5ShapeD{variant}Ev"] for variant in "01")
    exports = set()
    for places in [one, two, two], [two, two, one]:
        recording = recording_of(program, places)
        os.utime(recording, (2e9, 2e9))
        exports.add(bareperf("export", "--format", "pprof", "-i", recording, text=False).stdout)
    assert len(exports) == 1


def test_functions_of_two_objects_are_two(tmp_path):
    file = perf_file.PerfFile()
    file.event(fields=perf_file.USUAL | perf_file.CALLCHAIN)
    places = []
    for index, name in enumerate(["one", "two"], 1):
        program = build(tmp_path / name, {"a.c": f"void run(void) {{}}\nvoid {name}(void) {{}}\n"},
                        f"-Wl,-Ttext-segment={index << 24:#x}").rename(tmp_path / f"lib{name}")
        map_program(file, program)
        places.append(addresses(program))
    for place in (places[0], places[0], places[1]):
        file.sample(place["run"], pid=PID, chain=[place["run"], places[0]["one"] + 1])
    recording = file.write(tmp_path / "perf.data")
    expected = {"run in libone": 2, "run in libtwo": 1}
    assert rows(recording) == rows(recording, "--through", "run") == expected
    assert {stack[-1]: count for stack, count in stacks(recording).items()} == expected
    by_object = report(recording, "--sort", "dso,symbol", "--callees")["events"][0]["rows"]
    assert not any("label" in row for row in by_object)
    assert {step["label"]: step["samples"] for step in by_object[-1]["callees"]} == expected


def changes(before, after, *flags):
    found = json.loads(bareperf("diff", before, after, "--format", "json", *flags).stdout)["rows"]
    return {row.get("label", row["symbol"]): (row["before"]["samples"], row["after"]["samples"])
            for row in found}


def test_diff_matches_namesakes_in_another_build_in_another_folder(same, tmp_path):
    later = clashing(tmp_path, "-g", heading="int added(void);\n\n", shares={
        **SHARES, "net": 100, "disk": 600})
    expected = {label: (count, count) for label, count in LABELS.items()}
    expected.update({"work [net/util.c]": (400, 100), "work [disk/util.c]": (300, 600)})
    assert changes(same, later) == changes(same, later, "--children") == expected
    assert re.search(r"work \[disk/util.c\] \(.*600 samples, 57.14%\)\s*Its own cost: \+28.57%",
                     bareperf("diff", same, later, "--format", "svg").stdout)


def test_diff_labels_a_function_that_clashes_on_one_side_only(same, tmp_path):
    found = changes(same, clashing(tmp_path, "-g", shares={"disk": 7, "of_double": 9}))
    assert (found["work [disk/util.c]"], found["parse(double)"]) == ((300, 7), (100, 9))
    assert found["work [net/util.c]"] == (400, 0)


def test_diff_joins_what_it_cannot_match(same, tmp_path):
    moved = {f"moved/{mark}.c": WORK.format(attribute=NEVER, mark=mark) for mark in ("net", "disk")}
    for later in (sampled(build(tmp_path / "moved", moved, "-g"), {"net": 5, "disk": 4}),
                  clashing(tmp_path / "bare", shares={"net": 5, "disk": 4})):
        assert {label: counts for label, counts in changes(same, later).items()
                if label.startswith("work")} == {"work": (700, 9)}
