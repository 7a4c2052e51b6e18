"""The tables of hardware samples, cell by cell against perf c2c report."""

import pytest

from c2c_tables import assert_as_in_perf, needs_perf, parse, perf_text
from memory_file import (DATA, HIT, L1, LOAD, MISSED_STORE, MemoryFile, c2c_json, c2c_text,
                         random_recording)
from support.elf_program import PID, addresses, compile_text, map_program

pytestmark = needs_perf


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return random_recording(1).write(tmp_path_factory.mktemp("random") / "perf.data")


@pytest.mark.parametrize("flags", [
    "", "-d lcl", "-d rmt -N", "-d peer -N", "-d tot -NN", "-c pid", "-c tid", "-c dso",
    "-c pid,tid,iaddr,dso -N", "--show-all", "--show-all -d peer -c pid,dso -NN"])
def test_every_cell(recording, flags):
    assert len(assert_as_in_perf(recording, "--no-source", *flags.split()).lines) > 50


def test_stats_stops_after_the_summaries(recording):
    assert not assert_as_in_perf(recording, "--stats", "--no-source").lines


@pytest.mark.parametrize("nodes", [
    ["0-7"], ["0-1", "", "2-3,5-7"], ["0,2,6", "1,3", "5", "7"]], ids=str)
def test_empty_nodes_and_offline_cpus(tmp_path, nodes):
    path = random_recording(2, nodes, 1500).write(tmp_path / "perf.data")
    assert_as_in_perf(path, "--no-source", "-NN")
    assert_as_in_perf(path, "--no-source", "-N")


def test_peers_are_the_default_on_aarch64(tmp_path):
    path = random_recording(3, count=1500, arch="aarch64").write(tmp_path / "perf.data")
    assert ("Cachelines sort on", "Peer Snoop") in assert_as_in_perf(path, "--no-source").totals


@pytest.mark.parametrize("hot", [998, 999, 1000])
def test_lines_under_a_thousandth_are_hidden(tmp_path, hot):
    file = MemoryFile().start()
    file.contend(0, DATA, times=hot)
    file.contend(1, DATA + 64, times=1)
    path = file.write(tmp_path / "perf.data")
    assert len(assert_as_in_perf(path, "--no-source").lines) == (2 if hot < 1000 else 1)
    assert len(assert_as_in_perf(path, "--no-source", "--show-all").lines) == 2


def test_nothing_shared_prints_no_nan(tmp_path):
    file = MemoryFile().start()
    file.access(0, DATA, LOAD | HIT | L1)
    file.access(1, DATA, MISSED_STORE)
    path = file.write(tmp_path / "perf.data")
    assert not assert_as_in_perf(path, "--no-source").lines
    text = c2c_text(path, "--stdio", "-N")
    assert "nan" not in text and text.startswith("No contended cache line was found.")


@pytest.mark.parametrize("metric", ["tot", "lcl", "rmt", "peer"])
def test_json_holds_the_same_and_is_in_order(recording, metric):
    lines = c2c_json(recording, "-d", metric)["lines"]
    table = parse(perf_text(recording, "--no-source", "-d", metric)).lines
    assert [line["cost"] for line in lines] == sorted((line["cost"] for line in lines),
                                                      reverse=True)
    assert sorted((line["lcl_hitm"], line["rmt_hitm"], len(line["rows"]))
                  for line in lines) == sorted(
        (int(line[0][17]), int(line[0][19]), len(line) - 2) for line in table)
    for line in lines:
        order = [(row["offset"], -row["cost"]) for row in line["rows"]]
        assert order == sorted(order)


def test_symbols_and_source_lines(tmp_path):
    long_name = "a_function_whose_name_takes_more_than_thirty_columns"
    program = compile_text(tmp_path / "app",
                           f"void {long_name}(void) {{}}\n\nint main(void) {{}}\n",
                           "-g", "-no-pie")
    file = MemoryFile()
    map_program(file, program, identity=b"")
    file.comm(PID, "app", tid=PID + 1)
    file.contend(0, DATA, ip=addresses(program)["main"])
    file.contend(1, DATA + 8, ip=addresses(program)[long_name])
    path = file.write(tmp_path / "perf.data")
    [[_, _, first, second]] = assert_as_in_perf(path, "--full-symbols").lines
    assert first[-4:-1] == ["main", "app", "app.c:3"]
    assert second[-4:-1] == [long_name, "app", "app.c:1"]
    table = c2c_text(path, "--stdio", "--no-source").partition("Pareto")[2]
    assert long_name[:20] in table and long_name not in table and "app.c" not in table
