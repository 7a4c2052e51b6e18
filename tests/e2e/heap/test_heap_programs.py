"""Other languages and allocators, real programs, and programs whose heap is out of reach."""

import os
import pathlib
import shutil
import subprocess
import tempfile
import time

import pytest

from heaps import PROGRAMS, Heap, build, record, within_a_tenth
from support.command import BAREPERF, BUILD_DIR, ROOT, bareperf, error_line, run, samples_by

LIBRARY = BUILD_DIR / "libbareperf-heap.so"
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]
NEWS = {"by_new": 100000, "by_array": 110000, "by_nothrow": 120000, "by_aligned": 102400,
        "by_malloc": 130000, "by_calloc": 140000, "by_own_entry": 150000}


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    return build("g++", "news.cpp", tmp_path_factory.mktemp("news") / "news.o", "-c", "-fPIC")


def assert_news(heap):
    assert {name: heap.live.get(name) for name in NEWS} == NEWS
    assert {name: heap.calls[name] for name in NEWS} == dict.fromkeys(NEWS, 2)
    assert within_a_tenth(heap.bytes, {"many_small": 20_000_000})
    assert "many_small" not in heap.live


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"], ["-no-pie"]])
def test_new_is_charged_to_its_caller(news, tmp_path, flags):
    assert_news(record(tmp_path, "--heap", build("g++", news, tmp_path / "news", *flags)))


@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_linked_allocator_is_followed_and_counted_once(news, tmp_path, allocator, binding):
    program = build("g++", news, tmp_path / "news", f"-Wl,--no-as-needed,-z,{binding}",
                    f"-l:{allocator}")
    heap = record(tmp_path, "--heap", program)
    assert_news(heap)
    assert "warning" not in heap.done.stderr


@pytest.mark.parametrize("allocator", [None, *ALLOCATORS])
def test_a_late_library_is_followed_with_a_preloaded_allocator(planted, news, tmp_path, allocator):
    plugin = build("g++", news, tmp_path / "news.so", "-shared")
    preload = f'LD_PRELOAD="$LD_PRELOAD {allocator or ""}" exec "$@"'
    assert_news(record(tmp_path, "--heap", "sh", "-c", preload, "sh", planted, "plugins", plugin))


def test_rusts_allocations_are_charged_to_its_functions(tmp_path):
    run(["rustc", "-O", "-o", tmp_path / "vectors", PROGRAMS / "vectors.rs"])
    heap = record(tmp_path, "--heap-exact", tmp_path / "vectors")
    assert heap.own("live-bytes", "children")["vectors::forgets"] == 3_000_000
    assert heap.own("alloc-bytes", "children")["vectors::drops"] == 5_000_000
    assert "vectors::drops" not in heap.own("live-bytes", "children")


@pytest.mark.parametrize("mode", ["--heap", "--heap-exact"])
def test_the_program_notices_nothing(planted, tmp_path, mode):
    plain = run([planted, "observe"], status=7, stdin=subprocess.DEVNULL)
    heap = record(tmp_path, mode, planted, "observe", status=7, stdin=subprocess.DEVNULL)
    assert heap.done.stdout == plain.stdout


def test_execl_and_its_kin_keep_their_words_and_environment(planted, tmp_path):
    done = record(tmp_path, "--heap", "env", "WORD=kept", planted, "lists", "/bin/sh").done
    assert done.stdout == "l kept\nle own\nlp kept\n"
    assert "sh is missing: it was started without" in done.stderr


def test_a_sanitized_program_still_runs(tmp_path):
    program = build("gcc", "planted.c", tmp_path / "planted", "-fsanitize=address")
    heap = record(tmp_path, "--heap", program, "rhythm")
    assert within_a_tenth(heap.bytes, {"large_turn": 389_600_000})


def test_the_program_outlives_its_recorder(planted, tmp_path):
    command = [BAREPERF, "record", "--heap-exact", "-N", planted, "orphaned"]
    with subprocess.Popen(command, text=True, cwd=tmp_path, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "started\n"
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("\n", timeout=60)[0] == "done\n"


def test_it_needs_neither_privilege_nor_perf_events_nor_a_plain_path(planted):
    with tempfile.TemporaryDirectory(prefix="a b:") as name:
        folder = pathlib.Path(name)
        folder.chmod(0o777)
        for file in BAREPERF, LIBRARY, planted:
            shutil.copy(file, folder)
        build("gcc", ROOT / "tests/e2e/linux/programs/forbid.c", folder / "forbid")
        nobody = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        done = run(["./forbid", "./bareperf", "record", "-qN", "--heap", "./planted", "mixture"],
                   cwd=folder, **nobody)
        assert done.stderr == ""
        assert within_a_tenth(Heap(folder / "perf.data").live, {"leak": 20_000_000})


def test_cpython_runs_unharmed(tmp_path):
    script = ("import hashlib, json, subprocess, threading\n"
              "kept = [bytearray(100000) for _ in range(300)]\n"
              "thread = threading.Thread(target=lambda: subprocess.run(['true'], check=True))\n"
              "thread.start(); thread.join()\n"
              "print(hashlib.sha256(json.dumps(list(range(50000))).encode()).hexdigest())")
    heap = record(tmp_path, "--heap-exact", "/usr/bin/python3", "-c", script)
    assert heap.done.stdout == run(["/usr/bin/python3", "-c", script]).stdout
    assert 30_000_000 < heap.total("peak-bytes") < 40_000_000
    assert heap.total("live-bytes") < 1_000_000
    assert heap.json["quality"]["broken_stacks"] == 0


def test_an_interpreters_heap_leads_to_a_profiler_of_memory(tmp_path):
    heap = record(tmp_path, "--heap", "/usr/bin/python3", "-c",
                  "for _ in range(1000): bytearray(100000)")
    assert "such as tracemalloc" in bareperf("report", "-i", heap.path, "--rows", 1).stderr


def test_gxx_makes_the_same_code(tmp_path):
    compile_to = ["g++", "-O2", "-c", PROGRAMS / "news.cpp", "-o"]
    run([*compile_to, tmp_path / "plain.o"])
    heap = record(tmp_path, "--heap", *compile_to, tmp_path / "recorded.o")
    assert (tmp_path / "plain.o").read_bytes() == (tmp_path / "recorded.o").read_bytes()
    assert {"cc1plus", "as"} <= samples_by("comm", heap.path).keys()
    assert heap.json["quality"]["broken_stacks"] == 0


def test_redis_serves_and_saves(tmp_path):
    def ask(*words):
        return run(["redis-cli", "-s", "socket", *words], cwd=tmp_path, status=None).stdout.strip()

    def wait_for(answer, *words):
        deadline = time.monotonic() + 60
        while answer not in ask(*words):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    server = ["redis-server", "--port", "0", "--unixsocket", "socket", "--logfile", "log",
              "--enable-debug-command", "yes"]
    with subprocess.Popen([BAREPERF, "record", "-N", "--heap", *server], cwd=tmp_path) as recorder:
        try:
            wait_for("PONG", "ping")
            assert ask("debug", "populate", 30000, "key", 1000) == "OK"
            ask("bgsave")
            wait_for("rdb_changes_since_last_save:0", "info", "persistence")
            wait_for("rdb_bgsave_in_progress:0", "info", "persistence")
            assert "rdb_last_bgsave_status:ok" in ask("info", "persistence")
            assert ask("get", "key:7").startswith("value:7")
            ask("shutdown", "nosave")
            assert recorder.wait(timeout=60) == 0
        finally:
            recorder.terminate()
    assert within_a_tenth(Heap(tmp_path / "perf.data").own("live-bytes", "children"),
                          {"debugCommand": 33_000_000})


def test_a_program_out_of_reach_is_refused_or_named(planted, tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    (tmp_path / "empty.go").write_text("package main\nfunc main() {}")
    run(["gcc", "-static", "-o", "static", "empty.c"], cwd=tmp_path)
    run(["musl-gcc", "-o", "musl", "empty.c"], cwd=tmp_path)
    run(["go", "build", "-o", "go", "empty.go"], cwd=tmp_path)
    for name, cause in ("static", "statically"), ("go", "Go program"), ("musl", "musl"):
        assert cause in error_line("record", "--heap", f"./{name}", cwd=tmp_path)
    assert not (tmp_path / "perf.data").exists()

    def warnings(*command):
        return bareperf("record", "-qN", "--heap", *command, cwd=tmp_path).stderr

    assert "static is missing: it is linked statically" in warnings("sh", "-c", "./static; :")
    assert "static is missing: it is linked statically" in warnings(planted, "lists", "./static")
    (tmp_path / "copy.c").write_text("#include <stdlib.h>\n#include <string.h>\nint main(void) "
                                     "{ free(realloc(strdup(\"a\"), 99999)); return 7; }")
    run(["musl-gcc", "-o", "musl", "copy.c"], cwd=tmp_path)
    assert "musl is missing" in warnings("sh", "-c", "./musl; test $? = 7")
    assert "planted is missing: it was started without" in warnings("env", "-i", planted, "family")
    (tmp_path / "script").write_text(f"#!{tmp_path}/static\n")
    (tmp_path / "script").chmod(0o755)
    assert "no heap was recorded" in warnings("./script")
    (tmp_path / "own.c").write_text("void *malloc(unsigned long size) { return 0; }")
    run(["gcc", "-o", "own", "empty.c", "own.c"], cwd=tmp_path)
    assert "an allocator linked into it" in warnings("./own")


def test_a_privileged_program_is_refused(planted, tmp_path):
    if os.geteuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("needs root")
    copy = pathlib.Path(shutil.copy(planted, tmp_path))
    os.chown(copy, 65533, -1)
    copy.chmod(0o4755)
    assert "set-user-ID" in error_line("record", "--heap", copy, cwd=tmp_path)
    assert "true is missing: it was started as another user" in bareperf(
        "record", "-N", "--heap", "setpriv", "--reuid=65533", "true", cwd=tmp_path).stderr


@pytest.mark.parametrize("words", [["-P", 1], ["-a", "true"], ["-t", 1, "true"]])
def test_a_running_process_is_refused(tmp_path, words):
    assert "already running" in error_line("record", "--heap", *words, status=2, cwd=tmp_path)


def test_a_missing_library_is_named(tmp_path):
    copy = shutil.copy(BAREPERF, tmp_path)
    done = run([copy, "record", "--heap", "true"], cwd=tmp_path, status=1)
    assert f"needs {LIBRARY.name} in {tmp_path}" in done.stderr
