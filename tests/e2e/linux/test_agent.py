"""The agent, with a folder and with a server that fails in each way."""

import base64
import collections
import datetime
import os
import pathlib
import re
import shutil
import signal
import threading
import time

import pytest

from measuring import NOBODY, assert_split, wait_until
from support.command import ROOT, bareperf, error_line, report, run, samples_by
from support.ingest import Ingest

NAME = r"(\d+T[\d.]+)Z-(\d+)ms-(\d+)samples-(\w+)\.pb\.gz"


@pytest.fixture
def busy(me, running):
    return running(me.start("split", 10**6))


@pytest.fixture
def server(monkeypatch, me):
    me.options["env"]["no_proxy"] = "*"
    with Ingest() as ingest:
        yield ingest


@pytest.fixture
def start_agent(me, busy, running):
    def start(*words):
        return running(me.start("bareperf", "agent", "-P", busy.pid, "-F", 997, "--interval", 0.1,
                                "-o", "queue", *words))
    return start


def stop(agent):
    """Return what it said, and the samples that it took, sent, kept and dropped."""
    agent.send_signal(signal.SIGTERM)
    said = agent.communicate(timeout=60)[1]
    assert agent.returncode == 0, said
    totals = re.search(r"took (?P<taken>\d+) samples, and lost \d+(; sent to \S+ (?P<sent>\d+) in "
                       r"\d+ \w+)?; in \S+ (?P<kept>\d+) in \d+ \w+; dropped: (?P<dropped>\d+)",
                       said)
    return said, {fate: int(count or 0) for fate, count in totals.groupdict().items()}


def files(user):
    return sorted((user.folder / "queue").glob("*.pb.gz"))


def samples_in(paths):
    first, *others = paths
    return samples_by("symbol", first, *(word for path in others for word in ("-i", path)))


def saved(pushes, folder):
    for number, push in enumerate(pushes):
        (folder / f"push-{number}").write_bytes(push.body)
        yield folder / f"push-{number}"


def wait_for_events(agent):
    """ls fails if a descriptor is closed while it looks."""
    wait_until(lambda: "perf_event" in run(["ls", "-l", f"/proc/{agent.pid}/fd"], None).stdout)


def cpu_seconds(process):
    return int(pathlib.Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


def test_profiles_follow_each_other_and_hold_the_programs_time(me, busy, start_agent):
    busy.send_signal(signal.SIGSTOP)
    agent = start_agent()
    wait_for_events(agent)
    time.sleep(0.5)
    began, spent = time.time(), cpu_seconds(busy)
    busy.send_signal(signal.SIGCONT)
    wait_until(lambda: cpu_seconds(busy) > spent + 1.5)
    busy.send_signal(signal.SIGSTOP)
    ended = time.time()
    _, totals = stop(agent)

    samples = samples_in(files(me))
    assert_split(samples)
    assert sum(samples.values()) == totals["taken"] == totals["kept"]
    assert totals["taken"] == pytest.approx(997 * (cpu_seconds(busy) - spent), rel=0.1)
    spans = []
    for path in files(me):
        start, duration, _, _ = re.fullmatch(NAME, path.name).groups()
        start = datetime.datetime.strptime(start + "+0000", "%Y%m%dT%H%M%S.%f%z").timestamp()
        spans.append((round(start * 1000), round(start * 1000) + int(duration)))
    assert spans[0][0] / 1000 == pytest.approx(began, abs=1)
    assert spans[-1][1] / 1000 == pytest.approx(ended, abs=1)
    gaps = [later[0] - earlier[1] for earlier, later in zip(spans, spans[1:])]
    assert min(gaps) == 0 and gaps.count(0) > len(gaps) / 2  # an empty interval has no file

    raw = run(["go", "tool", "pprof", "-raw", files(me)[-1]],
              env={**os.environ, "TZ": "UTC"}).stdout
    when = datetime.datetime.fromtimestamp(spans[-1][0] / 1000, datetime.timezone.utc)
    assert f"Time: {when:%Y-%m-%d %H:%M:%S}" in raw and "samples/count cpu/nanoseconds" in raw
    assert set(re.findall(r"(\w+):\[", raw)) == {"comm"}


def test_the_folder_keeps_to_its_size_and_to_its_own_files(me, start_agent):
    (me.folder / "queue").mkdir()
    (me.folder / "queue/notes.pb.gz").write_bytes(bytes(10**4))
    agent, seen = start_agent("--max-size", "4K"), set()
    wait_until(lambda: seen.update(files(me)) or len(seen - set(files(me))) > 2)
    assert "another agent is using queue" in error_line("agent", "-o", "queue", cwd=me.folder)
    _, totals = stop(agent)
    *kept, notes = files(me)
    assert notes.name == "notes.pb.gz" and sum(path.stat().st_size for path in kept) <= 4096
    assert sum(samples_in(kept).values()) == totals["kept"] == totals["taken"] - totals["dropped"]


@pytest.mark.parametrize("fault", ["down", "slow", "503", "429", "401", "422"])
def test_profiles_add_up_across_an_outage(me, server, start_agent, fault):
    agent = start_agent("--push", server.url, "--timeout", 2)
    wait_until(lambda: len(server.accepted) >= 2)
    mended = threading.Event()

    def fail(_):
        if fault == "slow":
            mended.wait()
        return (int(fault), "no") if fault.isdigit() else None
    healthy, server.judge = server.judge, fail
    wait_until(lambda: len(files(me)) >= 8 and server.attempts > len(server.accepted) + 1)
    assert server.attempts - len(server.accepted) < 20
    server.judge, before = healthy, len(server.accepted)
    mended.set()
    wait_until(lambda: len(server.accepted) >= before + 8)
    said, totals = stop(agent)
    assert said.count("cannot push to") == 1 and "takes profiles again" in said
    assert sum(samples_in(saved(server.accepted, me.folder)).values()) == totals["taken"]
    assert totals["sent"] == totals["taken"] and not files(me)


def test_the_last_profile_is_sent_at_sigterm(me, busy, server, start_agent):
    agent = start_agent("--push", server.url, "--interval", 1000)
    wait_for_events(agent)
    spent = cpu_seconds(busy)
    wait_until(lambda: cpu_seconds(busy) > spent + 0.3)
    _, totals = stop(agent)
    assert len(server.accepted) == 1 and totals["sent"] == totals["taken"] > 0


def test_a_later_agent_sends_the_queue_and_a_full_one_counts_its_drops(me, server, start_agent):
    healthy, server.judge = server.judge, lambda _: None
    agent, seen = start_agent("--push", server.url, "--max-size", "4K"), set()
    wait_until(lambda: seen.update(files(me)) or len(seen - set(files(me))) > 2)
    said, first = stop(agent)
    assert said.count("the queue has reached --max-size; profiles dropped so far") == 1
    assert first["dropped"] + first["kept"] == first["taken"] and first["kept"]

    server.judge = healthy
    agent = start_agent("--push", server.url)
    wait_until(lambda: server.accepted)
    _, second = stop(agent)
    sent = sum(samples_in(saved(server.accepted, me.folder)).values())
    assert sent == first["kept"] + second["taken"]


def test_a_profile_that_alone_is_refused_is_dropped(me, server, start_agent):
    bodies = []

    def judge(push):
        bodies.append(push.body)
        return (422, "profile is too old") if push.body == bodies[0] else (200, "")
    server.judge = judge
    agent = start_agent("--push", server.url)
    wait_until(lambda: len(server.accepted) > 4)
    said, totals = stop(agent)
    assert "422: profile is too old; profiles dropped so far: 1," in said
    assert totals["sent"] + totals["dropped"] == totals["taken"]


@pytest.mark.parametrize("flag, saved_as, header", [
    ("--token-file", b"s3cret\n", "Bearer s3cret"),
    ("--basic-auth-file", "ada:s3cret\r\n".encode("utf-16"),
     "Basic " + base64.b64encode(b"ada:s3cret").decode())], ids=["bearer", "basic"])
def test_a_push_over_tls_with_credentials_and_labels(me, start_agent, flag, saved_as, header):
    run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
         "subjectAltName=IP:127.0.0.1", "-keyout", "both.pem", "-out", "ca.pem"], cwd=me.folder)
    with open(me.folder / "both.pem", "ab") as both:
        both.write((me.folder / "ca.pem").read_bytes())
    (me.folder / "secret").write_bytes(saved_as)
    me.options["env"]["no_proxy"] = "*"
    with Ingest(me.folder / "both.pem") as server:
        words = ["--push", f"{server.url}/under/", flag, "secret", "--tenant", "team-a",
                 "--service", "shop", "--label", "zone=eu west&1", "--label", "host=web1"]
        agent = start_agent(*words)
        wait_until(lambda: files(me))
        assert "--ca-file names" in stop(agent)[0] and not server.attempts

        server.judge = lambda push: (200, "") if server.attempts > 1 else (400, str(push.headers))
        agent = start_agent(*words, "--ca-file", "ca.pem")
        wait_until(lambda: server.accepted)
        said, _ = stop(agent)
    assert "answered 400" in said and header.split()[1] not in said and "s3cret" not in said
    push = server.accepted[0]
    assert (push.path, push.query["format"]) == ("/under/ingest", "pprof")
    assert push.query["name"] == "shop{zone=eu west&1,host=web1}"
    assert time.time() - 60 < int(push.query["from"]) <= int(push.query["until"]) <= time.time()
    assert (push.headers["authorization"], push.headers["x-scope-orgid"]) == (header, "team-a")


def test_a_server_that_comes_and_goes_gets_one_warning(server, start_agent):
    server.judge = lambda _: (200 if server.attempts % 2 else 503, "")
    agent = start_agent("--push", server.url)
    wait_until(lambda: len(server.accepted) > 4)
    said, _ = stop(agent)
    assert said.count("cannot push to") == said.count("takes profiles again") == 1


def test_renewed_credentials_are_read_after_a_denial(me, server, start_agent):
    """The new ones look like a log's timestamp, and are sent as they are."""
    wanted = "Basic " + base64.b64encode(b"10:11:12 x").decode()
    server.judge = lambda push: (200 if push.headers["authorization"] == wanted else 401, "")
    (me.folder / "secret").write_text("ada:old")
    agent = start_agent("--push", server.url, "--basic-auth-file", "secret")
    wait_until(lambda: server.attempts)
    (me.folder / "secret").write_text("\ufeff10:11:12 x \r\n\r\n")
    wait_until(lambda: server.accepted)
    _, totals = stop(agent)
    assert totals["sent"] == totals["taken"]


@pytest.mark.parametrize("text, cause", [
    ("Bearer s3cret", "without 'Bearer'"), ('"s3cret"', "quotes"), ("s3cret\u00a0", "blanks"),
    ("# mine\ns3cret", "on one line"), ("\n", "on one line")])
def test_a_file_with_more_than_the_token_is_refused(folder, server, text, cause):
    (folder / "token").write_text(text)
    line = error_line("agent", "--push", server.url, "--token-file", "token", cwd=folder)
    assert cause in line and "s3cret" not in line


@pytest.mark.once
@pytest.mark.parametrize("is_pushed", [False, True], ids=["folder", "push"])
def test_on_a_full_disk_the_newest_profiles_survive(root, server, running, is_pushed):
    """The folder has room for four profiles, and the queue for none."""
    if run(["unshare", "-m", "mount", "-t", "tmpfs", "none", root.folder], status=None).returncode:
        pytest.skip("cannot mount a small file system here")
    busy = running(root.start("split", 10**6))
    root.options["env"]["no_proxy"] = "*"
    prepare = "head -c 16K /dev/zero >queue/other;" if is_pushed else ""
    push = f"--push {server.url}" if is_pushed else ""
    agent = running(root.start(
        "unshare", "-m", "sh", "-c",
        f"mkdir queue; mount -t tmpfs -o size=16k none queue; {prepare} exec bareperf agent "
        f"-P {busy.pid} -F 997 --interval 0.1 -o queue {push}"))
    queue, seen = pathlib.Path(f"/proc/{agent.pid}/root{root.folder}/queue"), set()
    wait_until(lambda: seen.update(queue.glob("*.gz")) or len(seen) + len(server.accepted) > 6)
    said, totals = stop(agent)
    assert totals["sent"] + totals["kept"] + totals["dropped"] == totals["taken"]
    if is_pushed:
        assert sum(samples_in(saved(server.accepted, root.folder)).values()) == totals["taken"]
    else:
        assert "No space left on device; profiles dropped so far" in said


def test_a_program_that_is_overwritten_in_place_costs_only_its_own_names(me, programs, running):
    shutil.copy(programs / "split", me.folder / "service")
    (me.folder / "script").write_text(
        f"read go; ./service 100; sleep 0.3; : >service; sleep 2; cat {programs}/split >service\n"
        "exec ./service 1000\n")
    shell = running(me.start("sh", "script", stdin=-1))
    agent = running(me.start("bareperf", "agent", "-P", shell.pid, "-F", 997, "-e", "cpu-clock:u",
                             "--interval", 2, "-o", "queue"))
    wait_for_events(agent)
    time.sleep(0.3)
    shell.stdin.close()
    assert agent.wait(timeout=120) == 0
    samples = samples_in(files(me))
    assert f"took {sum(samples.values())} samples" in agent.stderr.read()
    assert "" not in samples
    assert_split({name: count for name, count in samples.items() if name.startswith("leaf")})


def test_losses_are_told_while_it_runs(busy, start_agent):
    agent = start_agent("-m", 8)
    wait_for_events(agent)
    time.sleep(0.3)
    agent.send_signal(signal.SIGSTOP)
    spent = cpu_seconds(busy)
    wait_until(lambda: cpu_seconds(busy) > spent + 0.2)
    agent.send_signal(signal.SIGCONT)
    wait_until(lambda: cpu_seconds(busy) > spent + 0.6)
    assert stop(agent)[0].count("samples were lost so far") == 1


@pytest.mark.parametrize("words, cause", [
    ([], "name a folder"), (["--push", "http://ada:s3cret@127.0.0.1:1"], "--basic-auth-file"),
    (["--push", "127.0.0.1:1"], "as in http://"), (["-o", "x", "--tenant", "a"], "are for --push"),
    (["--push", "http://127.0.0.1:1", "--label", "a=b,c"], "no comma or brace"),
    (["--push", "http://127.0.0.1:1", "--service", "a b"], "only letters")])
def test_wrong_usage_names_its_cause(folder, words, cause):
    line = error_line("agent", *words, status=2, cwd=folder)
    assert cause in line and "s3cret" not in line


def test_a_type_has_no_colon(me):
    me.record("-e", "page-faults:u", "split", 10)
    bareperf("export", "-i", me.data, "--format", "pprof", "-o", me.folder / "exported")
    assert report(me.folder / "exported")["events"][0]["name"] == "page-faults_u"


def test_names_outlast_many_programs_that_come_and_go(me, running):
    """Enough of them that the agent forgets the old ones. Each event has its own files."""
    copies = [shutil.copy("/bin/true", me.folder / f"true-{number}") for number in range(400)]
    (me.folder / "script").write_text(
        "read go\n" + "".join(f"{copy}\n" for copy in copies) + "sleep 0.3; exec split 1000\n")
    shell = running(me.start("sh", "script", stdin=-1))
    agent = running(me.start("bareperf", "agent", "-P", shell.pid, "-F", 997,
                             "-e", "cpu-clock:u,page-faults:u", "--interval", 0.1, "-o", "queue"))
    wait_for_events(agent)
    time.sleep(0.3)
    shell.stdin.close()
    assert agent.wait(timeout=120) == 0
    by_type = collections.defaultdict(list)
    for path in files(me):
        by_type[re.fullmatch(NAME, path.name)[4]].append(path)
    assert set(by_type) == {"cpu", "page_faults_u"}
    samples = samples_in(by_type["cpu"])
    assert_split({name: count for name, count in samples.items() if name.startswith("leaf")})


@pytest.mark.once
def test_the_units_capabilities_are_enough_for_another_users_program(root, programs, running):
    unit = (ROOT / "packaging/bareperf-agent.service").read_text()
    names = re.search(r"^AmbientCapabilities=(.*)", unit, re.M)[1].split()
    capabilities = ",".join(f"+{name.removeprefix('CAP_').lower()}" for name in names)
    (root.folder / "private").mkdir(mode=0o700)
    hidden = shutil.copy(programs / "split", root.folder / "private/hidden")
    running(root.start(hidden, 10**6))
    running(root.start("dd", "if=/dev/urandom", "of=/dev/null"))
    os.chown(root.folder, NOBODY, NOBODY)
    root.run("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
             f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}",
             "bareperf", "agent", "-o", "queue", "--duration", 2)
    (profile,) = files(root)
    assert "leaf_60" in samples_by("symbol", profile, "--comm", "hidden", "--through", "main")
    assert samples_by("symbol", profile, "--comm", "dd", "--through", "vfs_read")
    assert "swapper" not in samples_by("comm", profile)
