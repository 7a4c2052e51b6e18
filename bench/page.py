"""How long the page takes to open, and to answer each action, with a million samples or records."""

import json
import pathlib
import subprocess
import sys
from typing import Any

import latency
import recordings
from measure import BAREPERF, ROOT, WORK, heading, judge, output_of, run_once, show

sys.path.append(str(ROOT / "tests/e2e"))
from support import browser, stream  # type: ignore[import]  # noqa: E402

FOLDER = WORK / "page"
MILLION = 1_000_000
MOST_SECONDS_TO_OPEN, MOST_MS_TO_ACT = 2, 100

# An action lasts until the frame that shows its result has been painted.
TOOLS = """
    const find = selector => document.querySelector(selector);
    const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    const click = selector => find(selector).click();
    const press = (selector, ...keys) => keys.forEach(key =>
        find(selector).dispatchEvent(new KeyboardEvent('keydown', {key})));
    const set = (selector, member, value) => {
        find(selector)[member] = value;
        for (const name of ['input', 'change']) find(selector).dispatchEvent(new Event(name));
    };
    const [start, end] = ['#from', '#to'].map(field => Number(find(field).placeholder));
    const time = part => (start + part * (end - start)).toFixed(9);"""
USUAL_ACTIONS = {
    "range": "set('#from', 'value', time(0.1))",
    "narrower range": "set('#to', 'value', time(0.8))",
    "task": "set('#task', 'selectedIndex', 1)",
    "reset": "click('#reset')",
    "zoom the timeline": "press('#timeline', 'w')",
    "pan the timeline": "press('#timeline', 'd')",
    "zoom the graph": "press('#flame', 'ArrowDown', 'ArrowDown', 'Enter')",
    "invert": "click('#invert')",
    "range, inverted": "set('#from', 'value', time(0.05))",
    "sort": "press('#functions', 'ArrowRight')",
    "last function": "press('#functions', 'End')",
    "previous function": "press('#functions', 'ArrowUp')",
    "search": "set('#search', 'value', 'e')",
    "regular expression": "set('#search', 'value', '/^[a-z].*er/')",
    "theme": "click('#theme')",
}
TIMELINE_ACTIONS = {
    **USUAL_ACTIONS,
    "table of waits": "click('#latency-tabs [value=waits]')",
    "range, with waits": "set('#from', 'value', time(0.02))",
    "worst case": "click('#latency .link')",
    "next interval": "press('#timeline', 'ArrowRight')",
    "whole timeline": "click('#zoom-all')",
}


def processor_ms(window: Any) -> float:
    """Return the CPU time of the page's thread, which only Chromium tells."""
    if window.name != "chromium":
        return 0
    metrics = window.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(1000 * float(item["value"]) for item in metrics if item["name"] == "ThreadTime")


def time_page(window: Any, page: pathlib.Path, actions: dict[str, str]) -> None:
    window.open("about:blank")
    if window.name == "chromium":
        window.driver.execute_cdp_cmd("Performance.enable", {})
    window.open(page.as_uri())
    opened = window.run(f"{TOOLS} await painted(); return performance.now();")
    used = {"opening": processor_ms(window)}
    taken = {}
    for name, script in actions.items():
        earlier = processor_ms(window)
        taken[name] = window.run(f"""{TOOLS}
            await painted();
            const [began, view] = [performance.now(), location.hash];
            {script};
            await painted();
            const taken = performance.now() - began;
            while (location.hash === view && performance.now() < began + 5000) await painted();
            if (location.hash === view || find('#failure')) throw '{name} did not work';
            return taken;""")
        used[name] = processor_ms(window) - earlier
    judge(f"{window.name}: opening", opened / 1000, " s", MOST_SECONDS_TO_OPEN,
          higher_is_better=False)
    slowest = max(taken, key=taken.__getitem__)
    judge(f"{window.name}: slowest action ({slowest})", taken[slowest], " ms", MOST_MS_TO_ACT,
          higher_is_better=False)
    show(f"{window.name}: median action", f"{sorted(taken.values())[len(taken) // 2]:.0f} ms")
    if used["opening"]:
        show("  CPU time of its thread, in ms",
             ", ".join(f"{name} {ms:.0f}" for name, ms in used.items()))


def measure_page(recording: pathlib.Path, actions: dict[str, str], *flags: str) -> None:
    page = recording.with_suffix(".html")
    cost = run_once([BAREPERF, "export", "-i", recording, *flags, "--format", "html", "-o", page])
    show("export", f"{cost}, for a page of {page.stat().st_size / 1e6:.1f} MB")
    for launch in browser.BROWSERS.values():
        with launch() as window:
            window.resize(1280, 1000)
            time_page(window, page, actions)


def sample_count(recording: pathlib.Path) -> int:
    report = output_of([BAREPERF, "report", "-i", recording, "-s", "comm", "--format", "json"])
    return int(json.loads(report)["events"][0]["samples"])


def run_samples() -> None:
    path = FOLDER / "node.data"
    seconds, count = 14.0, 0
    while count < MILLION:
        seconds *= 1.1 * MILLION / count if count else 1
        subprocess.run([BAREPERF, "record", "-e", "cpu-clock:u", "-F", "80000", "--call-graph",
                        "fp", "-o", path, "--", *recordings.NODE, f"{seconds:.0f}"], check=True,
                       capture_output=True)
        count = sample_count(path)
    heading(f"The page of {count:,} samples of Node.js")
    measure_page(path, USUAL_ACTIONS)


def run_timeline() -> None:
    path, symbols = FOLDER / "board.data", FOLDER / "symbols"
    symbols.write_text(stream.SYMBOLS)
    latency.write_board(path, 38)
    count = json.loads(output_of([BAREPERF, "latency", "-i", path, "--format", "json"]))["records"]
    heading(f"The page of {count:,} timeline records of a made-up board")
    measure_page(path, TIMELINE_ACTIONS, "--symbols", str(symbols))


def run() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    run_samples()
    run_timeline()
