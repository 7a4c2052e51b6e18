"""The HTML page, in headless Chromium."""

import json
import os
import random
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from c2c import memory_file
from support import stream
from support.command import bareperf

ROW_HEIGHT = 20
# The sanitizer run has test_exports.py write the page.
pytestmark = pytest.mark.once


class Page:
    def __init__(self, driver, path):
        self.driver, self.url = driver, path.as_uri()
        driver.get_log("performance")
        driver.get(self.url)

    def __getitem__(self, name):
        """Return an element, once the page has drawn what it was asked to."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return self.driver.find_element(By.ID, name)

    def cells(self, table):
        return self.driver.execute_script(
            "return [...arguments[0].tBodies[0].rows].map("
            "row => [...row.cells].map(cell => cell.textContent))", self[table])

    def own_samples(self):
        return {name: int(count.replace(",", ""))
                for _, _, count, name, _ in self.cells("functions") if count != "0"}

    def point(self, name, along, y):
        element = self[name]
        width, height = element.size["width"], element.size["height"]
        return element, round(width * (along - 0.5)), round(y - height / 2)

    def click_box(self, along, depth):
        place = self.point("flame-canvas", along, (depth + 0.5) * ROW_HEIGHT)
        ActionChains(self.driver, 0).move_to_element_with_offset(*place).click().perform()
        return self["flame-status"].text

    def drag_range(self, start, end):
        actions = ActionChains(self.driver, 0)
        actions.move_to_element_with_offset(*self.point("lanes", start, 10)).click_and_hold()
        actions.move_to_element_with_offset(*self.point("lanes", end, 10)).release().perform()

    def check_silence(self):
        assert self.driver.get_log("browser") == []
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        requests = {event["params"]["request"]["url"] for event in events
                    if event["method"] == "Network.requestWillBeSent"}
        assert requests - {"data:,"} == {self.url}


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--window-size=1280,1200", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as chrome:
        chrome.get("about:blank")
        yield chrome


@pytest.fixture
def show(driver, tmp_path):
    """Opens a recording's page, which must log nothing and fetch nothing."""
    pages = []

    def open_page(path, *flags):
        bareperf("export", "-i", path, *flags, "--format", "html", "-o", tmp_path / "page.html")
        pages.append(Page(driver, tmp_path / "page.html"))
        return pages[-1]

    yield open_page
    pages[-1].check_silence()


def test_table_and_selectors_agree_with_the_report(show, known):
    page = show(known.path)
    assert page.own_samples() == known.column("samples")
    assert ["20.00%", "20.00%", "20", "walk", "program"] in page.cells("functions")
    assert page.cells("callers") == [["30.00%", "parse"], ["15.00%", "store"]]
    assert "Lost\n5" in page["summary"].text and "were lost" in page["warnings"].text

    page["callers"].find_element(By.TAG_NAME, "button").click()
    assert page["chosen"].text == "parse" and page.cells("callees") == [["30.00%", "hash"]]
    page["functions"].find_element(By.CSS_SELECTOR, "[data-order=name]").click()
    assert [row[3] for row in page.cells("functions")] == sorted(known.column("children"))

    Select(page["task"]).select_by_visible_text("helper")
    assert page.own_samples() == known.column("samples", "--comm", "helper")
    page["reset"].click()
    Select(page["event"]).select_by_visible_text("page-faults")
    assert page["selected"].text == "7 samples, 21 page-faults"


def test_zoom_search_and_inversion(show, known):
    page = show(known.path)
    assert page.click_box(0.95, 4).startswith("store: 40.00%")
    assert page.click_box(0.1, 5).startswith("hash: 15.00%")
    page["unzoom"].click()
    assert page.click_box(0.1, 5).startswith("hash: 30.00%")

    page["invert"].click()
    assert page.click_box(0.1, 1).startswith("hash: 45.00%")
    assert page.click_box(0.9, 2).startswith("store: 15.00%")

    before = page["flame-canvas"].screenshot_as_png
    page["search"].send_keys("/^(parse|hash)$/")
    assert page["matched"].text == "55.00% match"
    assert [row[3] for row in page.cells("functions")] == ["hash", "parse"]
    assert page["flame-canvas"].screenshot_as_png != before


def test_a_dragged_range_filters_the_rest(show, known):
    page = show(known.path)
    page.drag_range(0.25, 0.71)
    start, end = (1 + float(page[name].get_attribute("value")) / 1e3 for name in ("from", "to"))
    assert (start, end) == pytest.approx((1.2475, 1.7029), abs=0.002)
    assert page.own_samples() == known.column("samples", "--time", f"{start:.9f},{end:.9f}")
    assert "46 samples" in page["flame-status"].text
    page["magnify"].click()
    page.drag_range(0.45, 0.7)
    assert list(page.own_samples()) == ["walk"]
    page["whole-time"].click()
    assert page.own_samples() == known.column("samples")


def test_a_range_clips_waits(show, waits):
    page = show(waits.path)
    assert "2 samples" in page["selected"].text and "3.5 s" in page["selected"].text
    page["from"].send_keys(Keys.CONTROL, "a", Keys.NULL, "500", Keys.TAB)
    page["to"].send_keys(Keys.CONTROL, "a", Keys.NULL, "2500", Keys.TAB)
    assert page.own_samples() == {"parse": 1}
    assert page["selected"].text.endswith(", 2 s")


def test_a_fault_and_the_cost_head_the_page(show, stopped):
    page = show(stopped.path, *stopped.flags)
    assert page["faults"].text.startswith("The firmware stopped in <b>filter")
    assert "sampling took 3.00% of the CPU" in page["disturbance"].text


def test_the_keyboard_is_enough(show, known):
    page = show(known.path)
    page["flame"].send_keys(*[Keys.DOWN] * 4, Keys.RIGHT, Keys.ENTER, Keys.DOWN)
    assert page["flame-status"].text.startswith("walk: 20.00%") and page["chosen"].text == "walk"
    page["flame"].send_keys(Keys.ESCAPE)
    assert page["flame-status"].text.startswith("all: 100.00%")
    page["flame"].send_keys("/")
    page.driver.switch_to.active_element.send_keys("STORE")
    assert page["matched"].text == "40.00% match"
    page["from"].send_keys("895", Keys.ENTER)
    assert page.own_samples() == {"store": 10}

    light = page["flame"].find_element(By.XPATH, "..").value_of_css_property("background-color")
    page["theme"].send_keys(Keys.ENTER)
    assert page["flame"].find_element(By.XPATH, "..").value_of_css_property(
        "background-color") != light


def test_firmware_shows_its_tasks_and_interrupts(show, board):
    page = show(board.path, *board.flags)
    assert page.own_samples() == board.column("samples")
    assert {row[3]: row[1] for row in page.cells("functions")} == {
        name: f"{100 * period / board.event()['period']:.2f}%"
        for name, period in board.column("children").items()}
    lanes = page["lane-names"]
    assert "irq/" in lanes.text and "when each one ran" in page["timeline-hint"].text
    lanes.find_element(By.CSS_SELECTOR, "[title=logger]").click()
    assert page.own_samples() == board.column("samples", "--comm", "logger")


def test_a_section_can_be_chosen(show, tmp_path):
    first = stream.first_chunk(section=3).sample(10, stream.FILTER).sample(20, stream.FILTER)
    second = stream.Chunk(30, stream.START, section=8).sample(40, stream.CHECKSUM)
    (tmp_path / "stream").write_bytes(stream.frames(first.stop(), second.stop()))
    (tmp_path / "listing").write_text(stream.SYMBOLS)
    page = show(tmp_path / "stream", "--symbols", tmp_path / "listing")
    for section, samples in ("3", {"filter": 2}), ("8", {"checksum": 1}):
        Select(page["section"]).select_by_visible_text(section)
        assert page.own_samples() == samples


def test_contended_cache_lines_are_shown_when_there_are_some(show, known, tmp_path):
    file = memory_file.MemoryFile().start()
    file.comm(memory_file.PID, "</script><b>", tid=memory_file.PID + 1)
    for thread in 0, 1:
        file.contend(thread, memory_file.DATA + 8 * thread, times=30)
        file.contend(thread, memory_file.DATA + 4096, times=10)
    page = show(file.write(tmp_path / "memory.data"))
    worst, other = page["lines"].find_elements(By.TAG_NAME, "details")
    assert "false sharing" in worst.text and "75.0% of the contended loads (60)" in worst.text
    assert "true sharing" in other.text and "</script><b>" in worst.text
    marked = worst.find_elements(By.CSS_SELECTOR, ".bytes .swatch")
    assert {cell.get_attribute("title") for cell in marked} == {"offset 0", "offset 8"}
    assert not show(known.path)["lines-card"].is_displayed()


def test_a_line_with_one_user_seen_gets_no_verdict(show, tmp_path):
    file = memory_file.MemoryFile().start()
    file.contend(0, memory_file.DATA, times=30)
    text = show(file.write(tmp_path / "memory.data"))["lines"].text
    assert "sharing of unknown kind" in text and "null" not in text


def test_hostile_names_stay_text(show, hostile):
    page = show(hostile.path)
    assert {"</script><script>window.broken=1</script>", "<!--<img src=x onerror=broken=1>",
            "two\\x0alines", "a\"b'c;d&e]]>"} < set(page.own_samples())
    for along in 0.3, 0.45:
        page.click_box(along, 3)
        page["unzoom"].click()
    assert page["title"].text == hostile.path.name
    assert page.driver.execute_script(
        "return [window.broken, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_an_input_that_cannot_count_its_losses_shows_no_zero(show, tmp_path):
    (tmp_path / "stacks").write_text("main;work 3\n")
    assert "Lost\nunknown" in show(tmp_path / "stacks")["summary"].text


def test_a_page_without_samples_opens(show, known):
    assert show(known.path, "--comm", "nobody")["selected"].text == "0 samples"


def test_a_hundred_thousand_stacks(show, tmp_path):
    chance = random.Random(1)
    stacks = tmp_path / "stacks.txt"
    stacks.write_text("".join(
        "app;main;" + "".join(f"f{chance.randrange(3 + depth)};" for depth in range(9)) +
        f"leaf{index} 2\n" for index in range(100_000)))
    page = show(stacks)
    assert page["selected"].text.startswith("200,000 samples")
    page["invert"].click()
    page["search"].send_keys("leaf9999")
    assert len(page.cells("functions")) == 11
