"""Each export, opened by another project's reader, has the report's totals."""

import collections
import json
import re
import xml.etree.ElementTree as xml

import jsonschema
import pytest

from support.command import ROOT, bareperf, error_line, run, samples_by

SVG = "{http://www.w3.org/2000/svg}"
FORMATS = ["pprof", "speedscope", "chrome", "callgrind", "perf", "html", "svg"]


@pytest.fixture(params=["known", "board", "real"])
def recording(request):
    return request.getfixturevalue(request.param)


def pprof(file, *flags):
    return run(["go", "tool", "pprof", "-symbolize=none", "-nodefraction=0", *flags, file]).stdout


def pprof_top(file, *flags):
    """Return ({function: flat}, {function: cumulative})."""
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)(?: \(.*inline\))?$",
                      pprof(file, "-top", *flags), re.MULTILINE)
    return ({name: int(flat) for flat, _, name in rows if flat != "0"},
            {name: int(cumulative) for _, cumulative, name in rows})


def test_pprof_has_the_reports_samples_and_times(recording, tmp_path):
    file = recording.export("pprof", tmp_path)
    flat, _ = pprof_top(file, "-noinlines", "-sample_index=samples")
    assert flat == recording.column("samples")
    nanoseconds = 1000 if recording.flags else 1
    _, cumulative = pprof_top(file, "-unit=ns")
    assert cumulative == {name: period * nanoseconds
                          for name, period in recording.column("children").items()}


def test_pprof_labels_select_tasks(known, tmp_path):
    file = known.export("pprof", tmp_path)
    for focus in "comm=helper", "pid=^2$":
        assert pprof_top(file, "-sample_index=samples", f"-tagfocus={focus}")[0] == {
            "store": 25, "hash": 15}
    assert "PeriodType: cpu nanoseconds\nPeriod: 10000000" in pprof(file, "-raw")
    assert "5 samples were lost" in pprof(file, "-comments")
    faults = known.export("pprof", tmp_path, "-e", "page-faults")
    assert "page-faults/count" in pprof(faults, "-raw")


def test_pprof_does_not_call_waiting_cpu_time(tmp_path):
    bareperf("record", "--off-cpu", "-N", "sleep", 0.05, cwd=tmp_path)
    bareperf("export", "-e", "offcpu-time", "--format", "pprof", "-o", "waits", cwd=tmp_path)
    assert "PeriodType: offcpu-time nanoseconds" in pprof(tmp_path / "waits", "-raw")


def callgrind(file, *flags):
    done = run(["callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no", *flags,
                file], cwd=file.parent)
    assert done.stderr == ""
    rows = re.findall(r"^ *([\d,]+) +[\d,]+ +(?!\[task\])\S+?:(.*) \[.*\]$", done.stdout,
                      re.MULTILINE)
    return {name: int(cost.replace(",", "")) for cost, name in rows if cost != "0"}


def test_callgrind_has_the_reports_own_and_inclusive_costs(recording, tmp_path):
    file = recording.export("callgrind", tmp_path)
    assert callgrind(file) == recording.column("period")
    assert callgrind(file, "--inclusive=yes") == recording.column("children", "--no-inline")


def perf_report(file, *flags):
    text = run(["perf", "--buildid-dir", file.parent, "report", "-i", file, "--stdio", "-g", "none",
                "-t", "\t", *flags]).stdout
    first_event = text.split("# Samples:")[1]
    return [[cell.strip() for cell in line.split("\t")] for line in first_event.splitlines()[1:]
            if "\t" in line and not line.startswith("#")]


def test_perf_reads_the_samples_tasks_and_stacks(recording, tmp_path):
    file = recording.export("perf", tmp_path)
    rows = perf_report(file, "--no-children", "-F", "sample,period,sym")
    assert {name[4:]: int(count) for count, _, name in rows} == recording.column("samples")
    assert {name[4:]: int(period) for _, period, name in rows} == recording.column("period")

    tasks = recording.event("--sort", "comm")["rows"]
    assert {name: int(count) for count, name in perf_report(
        file, "--no-children", "-F", "sample,comm")} == {
            row["comm"]: row["samples"] for row in tasks}

    whole = recording.event()["period"]
    inclusive = {row[-1][4:]: float(row[0][:-1]) for row in perf_report(file, "--sort", "sym")}
    assert inclusive == pytest.approx(
        {name: 100 * period / whole
         for name, period in recording.column("children", "--no-inline").items()}, abs=0.006)


def test_exported_perf_data_keeps_every_event_and_the_losses(known, tmp_path):
    piped = bareperf("export", *known.words, "--format", "perf", text=False).stdout
    again = bareperf("report", "-i", "-", "--format", "json", input=piped, text=False).stdout
    assert json.loads(again) == json.loads(bareperf("report", *known.words, "--format=json").stdout)


@pytest.fixture(scope="session")
def speedscope_schema():
    path = ROOT / "build/speedscope-schema.json"
    if not path.exists():
        pytest.skip("needs build/speedscope-schema.json, which make fetches with npm")
    return json.loads(path.read_text())


@pytest.mark.once
def test_speedscope_fits_its_schema(recording, speedscope_schema, tmp_path):
    document = json.loads(recording.export("speedscope", tmp_path).read_bytes())
    jsonschema.validate(document, speedscope_schema)


def test_speedscope_has_the_reports_inclusive_periods(recording, tmp_path):
    document = json.loads(recording.export("speedscope", tmp_path).read_bytes())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    inclusive = collections.Counter()
    for profile in document["profiles"]:
        assert sum(profile["weights"]) == profile["endValue"]
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            inclusive.update({names[frame]: weight for frame in stack})
    assert inclusive == recording.column("children")


def trace_events(recording, folder):
    return json.loads(recording.export("chrome", folder).read_bytes())["traceEvents"]


def test_trace_slices_nest_and_hold_the_reports_periods(recording, tmp_path):
    open_names, last_time = collections.defaultdict(list), {}
    inclusive = collections.Counter()
    for event in trace_events(recording, tmp_path):
        track = event["pid"], event["tid"]
        if event["ph"] in "BE":
            assert event["ts"] >= last_time.get(track, 0)
            last_time[track] = event["ts"]
        if event["ph"] == "B":
            open_names[track].append(event["name"])
        elif event["ph"] == "E" and (name := open_names[track].pop()) not in open_names[track]:
            inclusive[name] += event["args"]["period"]
    assert not any(open_names.values())
    assert inclusive == recording.column("children")


def test_trace_shows_tasks_and_interrupts_on_their_cpu(board, tmp_path):
    runs = [event for event in trace_events(board, tmp_path) if event["ph"] == "X"]
    names = {event["name"] for event in runs}
    assert {"control", "logger"} < names and any(name.startswith("irq/") for name in names)
    for earlier, later in zip(runs, runs[1:]):
        assert earlier["ts"] + earlier["dur"] <= later["ts"] + 1e-6


def test_svg_widths_are_shares(known, tmp_path):
    groups = xml.parse(known.export("svg", tmp_path)).iter(f"{SVG}g")
    widths = {group.findtext(f"{SVG}title"): float(group.find(f"{SVG}rect").get("width")) + 1
              for group in groups}
    whole = (widths["app (600.000 ms, 60 samples, 60.00%)"] +
             widths["helper (400.000 ms, 40 samples, 40.00%)"])
    for share in 30, 15:
        width = widths[f"hash ({share}0.000 ms, {share} samples, {share}.00%)"]
        assert width / whole == pytest.approx(share / 100, abs=1e-4)


@pytest.mark.parametrize("depth, root_is_on_top", [(10, False), (200, True)])
def test_a_tall_svg_hangs_from_the_top(tmp_path, depth, root_is_on_top):
    folded = tmp_path / "stacks.txt"
    folded.write_text(f"app;main 99\napp;main{';deep' * depth};leaf 1\n")
    picture = xml.fromstring(bareperf("export", "-i", folded, "--format", "svg").stdout)
    heights = {group.findtext(f"{SVG}title"): int(group.find(f"{SVG}rect").get("y"))
               for group in picture.iter(f"{SVG}g")}
    root = heights["main (100 samples, 100.00%)"]
    assert root < 400 and (root < heights["leaf (1 sample, 1.00%)"]) == root_is_on_top


def test_the_svg_cuts_long_names_to_what_tells_them_apart(tmp_path):
    types = "std::vector<int, std::allocator<int> >, void (*)(int), true"
    labels = {
        f"std::__detail::_Executor<{types}>::_M_dfs": "_Executor<>::_M_dfs",
        f"std::__detail::_Executor<{types}>::_M_handle_repeat": "_M_handle_repeat",
        f"std::sort<{types}>": "std::sort<>",
        f"It<{types}>::operator->": "It<>::operator->",
        f"std::operator<< <{types}>": "std::operator<< <>",
        f"Less::operator()<{types}>": "Less::operator()<>",
        "<alloc::vec::Vec<T> as core::Drop>::drop": "Drop>::drop",
        "net.(*conn).readRequestSlowly": "net.(*conn).readR...",
    }
    folded = tmp_path / "stacks.txt"
    folded.write_text("".join(f"app;{name} 12\n" for name in labels))
    picture = xml.fromstring(bareperf("export", "-i", folded, "--format", "svg").stdout)
    shown = {group.findtext(f"{SVG}title").rpartition(" (")[0]: group.findtext(f"{SVG}text")
             for group in picture.iter(f"{SVG}g")}
    assert shown == {"app": "app", **labels}


def test_hostile_names_stay_text(hostile, tmp_path):
    picture = xml.parse(hostile.export("svg", tmp_path))
    assert {element.tag.removeprefix(SVG) for element in picture.iter()} == {
        "svg", "g", "title", "rect", "text"}
    assert any("</script><script>" in title.text for title in picture.iter(f"{SVG}title"))

    frames = json.loads(hostile.export("speedscope", tmp_path).read_bytes())["shared"]["frames"]
    assert {"two\nlines", "a\"b'c;d&e]]>"} < {frame["name"] for frame in frames}
    assert "two\nlines" in {event.get("name") for event in trace_events(hostile, tmp_path)}

    lines = hostile.export("folded", tmp_path, "--weight", "samples").read_text().splitlines()
    assert len(lines) == 8 and min("".join(lines)) == " "
    assert {(line.count(";"), line.split()[-1]) for line in lines} == {(2, "10")}

    for costs in (callgrind(hostile.export("callgrind", tmp_path)),
                  pprof_top(hostile.export("pprof", tmp_path), "-unit=ns")[0]):
        assert list(costs.values()) == [10000] * 8
        assert "two\\x0alines" in costs and "(1) %s%n" in costs and "\x1b" not in "".join(costs)


@pytest.mark.parametrize("form", FORMATS)
def test_a_filter_that_leaves_nothing_gives_an_empty_export(known, tmp_path, form):
    assert known.export(form, tmp_path, "--comm", "nobody").stat().st_size > 0


def test_folded_input_keeps_its_counts_and_has_no_trace(tmp_path):
    folded = tmp_path / "stacks.txt"
    folded.write_text("app;main;work 70\napp;main 30\n")
    document = json.loads(bareperf("export", "-i", folded, "--format", "speedscope", "--weight",
                                   "samples").stdout)
    assert sorted(document["profiles"][0]["weights"]) == [30, 70]
    assert "time of each sample" in error_line("export", "-i", folded, "--format", "chrome")
    assert "only names" in error_line("export", "-i", folded, "--format", "perf")


def test_kernel_frames_of_script_text_stay_in_the_kernel(tmp_path):
    text = tmp_path / "script.txt"
    text.write_text("app 7 1.000000: 1000 cpu-clock:\n"
                    "\tffffffff81000010 read_zero+0x10 ([kernel.kallsyms])\n"
                    "\t1234 main+0x4 (/none/app)\n\n")
    bareperf("export", "-i", text, "--format", "perf", "-o", tmp_path / "perf.data")
    assert samples_by("dso", tmp_path / "perf.data") == {"[kernel.kallsyms]": 1}
