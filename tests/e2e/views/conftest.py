import collections
import dataclasses
import pathlib

import pytest

from support import browser, command, firmware, stream
from support.page import Page
from support.program import Program

HOSTILE = [b"</script><script>window.broken=1</script>", b"<!--<img src=x onerror=broken=1>",
           b"a\"b'c;d&e]]>", b"two\nlines", b"\x1b]0;title\x07\x1b[2J", b"bad\xff\xfe\xef\xbf\xbf",
           b"=cmd|calc", b"(1) %s%n"]


@dataclasses.dataclass
class Recording:
    path: pathlib.Path
    flags: tuple = ()

    @property
    def words(self):
        return ["-i", self.path, *self.flags]

    def export(self, form, folder, *flags):
        output = folder / f"export.{form}"
        command.bareperf("export", *self.words, "--format", form, "-o", output, *flags)
        return output

    def event(self, *flags):
        return command.report(self.path, *self.flags, "--sort", "symbol", *flags)["events"][0]

    def column(self, member, *flags):
        """Return {function: one member of its row in the report}, without zeros."""
        totals = collections.Counter()
        for row in self.event(*flags)["rows"]:
            totals[row["symbol"]] += row[member]  # a program and its loader both have a _start
        return dict(+totals)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="session")
def known(program, tmp_path_factory):
    """One second of cpu-clock: 60 samples of "app", then 40 of "helper"; and page faults."""
    file = program.recording()
    faults = file.event("page-faults", fields=file.events[0].fields, config=2)
    program.start(file, 2, "helper")
    stacks = (["main;parse;hash"] * 30 + ["main;parse"] * 10 + ["main;walk;walk;walk"] * 20 +
              ["main;store;hash"] * 15 + ["main;store"] * 25)
    for index, stack in enumerate(stacks):
        program.sample(file, f"_start;{stack}", pid=1 + (index >= 60), period=10**7,
                       time=10**9 + index * 10**7)
    program.sample(file, "_start;main;store", times=7, event=faults, period=3, time=10**9)
    file.lost(5)
    return Recording(file.write(tmp_path_factory.mktemp("known") / "known.data"))


@pytest.fixture(scope="session")
def waits(program, tmp_path_factory):
    """As `record --off-cpu` writes them: in parse from 1 s to 4 s, in store from 5 s to 5.5 s."""
    file = program.recording()
    event = file.event("offcpu-time", fields=file.events[0].fields, config=10)
    program.sample(file, "_start;main;parse", event=event, period=3 * 10**9, time=4 * 10**9)
    program.sample(file, "_start;main;store", event=event, period=5 * 10**8, time=55 * 10**8)
    return Recording(file.write(tmp_path_factory.mktemp("waits") / "waits.data"))


@pytest.fixture(scope="session")
def stopped(tmp_path_factory):
    """A target that measured its cost, and stopped in a function with a hostile name."""
    folder = tmp_path_factory.mktemp("stopped")
    chunk = stream.first_chunk().sample(1, stream.MAIN).add(stream.cost(1000, 30, 12), stream.FAULT)
    (folder / "capture").write_bytes(stream.frames(chunk.sample(2, stream.FILTER, stream.MAIN)))
    (folder / "symbols").write_text(stream.SYMBOLS.replace("filter", "<b>filter"))
    return Recording(folder / "capture", ("--symbols", folder / "symbols"))


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """A Linux program with two threads, as the kernel sampled it."""
    folder = tmp_path_factory.mktemp("real")
    command.run(["gcc", "-O2", "-g", "-pthread", "-o", folder / "split",
                 command.ROOT / "tests/e2e/linux/programs/split.c"])
    command.bareperf("record", "-g", "-N", "-e", "cpu-clock:u", "./split", 100, "thread",
                     cwd=folder)
    return Recording(folder / "perf.data")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Each hostile name is that of a function and of a task, with ten samples."""
    folder = tmp_path_factory.mktemp("hostile")
    names = {f"f{index}".ljust(len(name), "x"): name for index, name in enumerate(HOSTILE)}
    program = Program(folder, ["_start", *names])
    image = program.path.read_bytes()
    file = program.recording()
    for pid, (placeholder, name) in enumerate(names.items(), 2):
        image = image.replace(placeholder.encode(), name)
        program.start(file, pid, name)
        program.sample(file, f"_start;{placeholder}", times=10, pid=pid, time=1000 * pid)
    program.path.write_bytes(image)
    return Recording(file.write(folder / "<b>&\"'.data"))


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    """Two tasks and a tick on a Cortex-M, with a timeline."""
    done = firmware.run(tmp_path_factory.mktemp("board"), "cortex-m4f", shares=10, clock=50,
                        flags=2)
    return Recording(done.capture, ("--elf", done.elf))


@pytest.fixture(scope="module", params=browser.BROWSERS)
def window(request):
    with browser.BROWSERS[request.param]() as opened:
        opened.resize(1280, 1000)
        yield opened


@pytest.fixture
def show(window, tmp_path):
    """Opens the page that a command writes. It must not fail, log anything or fetch anything."""
    pages = []

    def open_page(*words, view=""):
        path = tmp_path / f"page{len(pages)}.html"
        command.bareperf(*words, "--format", "html", "-o", path, cwd=tmp_path)
        pages.append(Page(window, path, view))
        return pages[-1]

    yield open_page
    window.run("if (document.querySelector('#failure')) throw 'the page failed';")
    if window.name == "chromium":
        assert window.driver.get_log("browser") == []
        assert window.requests() - {"data:,", "about:blank"} == {page.url for page in pages}
