"""The slow request that the manual walks through."""

import json

import pytest

from support.command import BUILD_DIR, ROOT, run, stacks


# lld starts the code in the page that ends the segment before, which can misplace every variable.
@pytest.mark.parametrize("linking", ["-fuse-ld=bfd -no-pie", "-fuse-ld=lld"])
def test_the_slow_request_is_traced_to_the_lock_and_to_its_holders_work(me, linking):
    is_sanitized = "SANITIZE:BOOL=ON" in (BUILD_DIR / "CMakeCache.txt").read_text()
    compiler = ["clang", "-fsanitize=undefined,address"] if is_sanitized else ["gcc"]
    run([*compiler, "-O2", "-g", "-pthread", *linking.split(), "-DBAREPERF_LINUX_LIBRARY",
         f"-I{ROOT}/include", ROOT / "examples/slow-request/server.c", "-o", me.folder / "server",
         BUILD_DIR / "libbareperf.so.1", f"-Wl,-rpath,{BUILD_DIR}"])
    me.run("bareperf", "record", "--timeline", "-F", "5000", "./server")
    found = json.loads(me.run("bareperf", "latency", "--format", "json", "--worst", "100").stdout)
    [span] = found["spans"]
    # On a loaded machine, a request that was preempted may be slower still.
    [slow] = [case for case in span["worst"] if case["holder"]]
    [wait] = [part for part in slow["parts"] if part["object"] == "cache_lock"]
    assert wait["by"] == "compactor" and "look_up" in wait["stacks"][0]["frames"]
    [work] = [part for part in slow["holder"]["parts"] if part["kind"] == "running"]
    assert work["stacks"][0]["frames"].count("compact_cache") == 1

    inside = stacks(me.folder / "perf.data", "--span", "request")
    assert any("compute" in stack for stack in inside)
    assert {stack[0] for stack in inside} == {"server"}
