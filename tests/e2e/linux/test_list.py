"""list and doctor."""

import json

from support.command import error_line

LITEOS_NAMES = """cycles instruction dcache dcache-miss icache icache-miss branch branch-miss clock
                  task-switch irq-in mem-alloc mux-pend""".split()


def listed(user, *words):
    return json.loads(user.run("bareperf", "list", "--format", "json", *words).stdout)["events"]


def checks(user, *under):
    text = user.run(*under, "bareperf", "doctor", "--format", "json").stdout
    return {check["name"]: check.get("reason") for check in json.loads(text)["checks"]}


def test_every_name_of_liteos_is_listed(me):
    words = me.run("bareperf", "list").stdout.replace(",", " ").split()
    assert set(LITEOS_NAMES) <= set(words)


def test_what_is_listed_as_available_is_what_stat_can_count(ordinary):
    available = {name: event["available"] for event in listed(ordinary, "hw", "timed", "software")
                 for name in [event["name"], *event["aliases"]]}
    counted = {}
    for name in available:
        counted[name] = ordinary.counts(name, "true")[name] is not None
    assert counted == available


def test_tracepoints_are_found_by_pattern(root):
    names = [event["name"] for event in listed(root, "sched:*")]
    assert "sched:sched_switch" in names and all(name.startswith("sched:") for name in names)
    assert "no-such-event" in error_line("list", "no-such-event")
    assert "did you mean 'sched_switch'" in error_line("list", "sched_swich")


def test_doctor_gives_an_ordinary_user_the_smallest_fix(ordinary):
    reasons = checks(ordinary)
    assert reasons["own_tasks"] is None and reasons["timer"] is None
    assert "perf_event_paranoid=1" in reasons["kernel"]
    assert "perf_event_paranoid=0" in reasons["all_cpus"]
    assert "ulimit -l" in checks(ordinary, "prlimit", "--memlock=0")["deep_stacks"]


def test_doctor_tells_seccomp_and_capabilities_from_the_sysctl(root):
    assert checks(root)["all_cpus"] is None
    assert "seccomp" in checks(root, "forbid")["own_tasks"]
    without = checks(root, "setpriv", "--bounding-set=-perfmon,-sys_admin")
    assert without["all_cpus"] is None or "which root lacks here" in without["all_cpus"]
    assert "no   count and sample" in root.run("forbid", "bareperf", "doctor").stdout
