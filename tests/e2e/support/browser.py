"""Headless Chromium and Firefox, behind the few WebDriver commands that driving a page needs.

Debian has no geckodriver. That program only passes WebDriver's commands on to Marionette, a socket
of Firefox's own, so this speaks to the socket.
"""

import base64
import contextlib
import json
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from selenium import webdriver  # type: ignore
from selenium.webdriver.chrome.service import Service  # type: ignore

PATIENCE_SECONDS = 120
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.startup.page": 0,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "general.smoothScroll": False,
}


class Browser:
    name: str

    def command(self, name: str, **parameters: Any) -> Any:
        """Run a command by Marionette's name for it, and return its value."""
        raise NotImplementedError

    def open(self, url: str) -> None:
        self.command("Navigate", url=url)

    def run(self, body: str, *arguments: Any) -> Any:
        """Run the body of an async function, whose parameters are a, b and c."""
        result = self.command("ExecuteAsyncScript", args=list(arguments), script=f"""
            const done = arguments[arguments.length - 1];
            (async (a, b, c) => {{ {body} }})(...arguments).then(
                value => done({{result: value ?? null}}),
                error => done({{failure: `${{error}}`}}));""")
        assert "failure" not in result, result["failure"]
        return result["result"]

    def perform(self, *sources: dict[str, Any]) -> None:
        self.command("PerformActions", actions=list(sources))

    def resize(self, width: int, height: int) -> None:
        """Set the size of what the page sees."""
        self.command("SetWindowRect", width=width, height=height)
        more = self.run("return [outerWidth - innerWidth, outerHeight - innerHeight];")
        self.command("SetWindowRect", width=width + more[0], height=height + more[1])

    def screenshot(self) -> bytes:
        return base64.b64decode(self.command("TakeScreenshot", full=False))


class Chromium(Browser):
    name = "chromium"
    COMMANDS = {"Navigate": "get", "Back": "goBack", "Refresh": "refresh",
                "ExecuteAsyncScript": "w3cExecuteScriptAsync", "PerformActions": "actions",
                "SetWindowRect": "setWindowRect", "TakeScreenshot": "screenshot"}

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def command(self, name: str, **parameters: Any) -> Any:
        return self.driver.execute(self.COMMANDS[name], parameters)["value"]

    def requests(self) -> set[str]:
        """Return the addresses that were asked for since the last call."""
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}


class Firefox(Browser):
    name = "firefox"

    def __init__(self, connection: socket.socket) -> None:
        self.stream = connection.makefile("rwb")
        self.receive()
        self.command("NewSession", capabilities={})
        self.command("SetTimeouts", script=1000 * PATIENCE_SECONDS)

    def receive(self) -> Any:
        length = b""
        while not length.endswith(b":"):
            byte = self.stream.read(1)
            assert byte, "Firefox closed its socket"
            length += byte
        return json.loads(self.stream.read(int(length[:-1])))

    def command(self, name: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, f"{name}: {error['message']}"
        return result and result.get("value")


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
                 "--disable-smooth-scrolling", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_script_timeout(PATIENCE_SECONDS)
        driver.get("about:blank")
        yield Chromium(driver)


@contextlib.contextmanager
def firefox() -> Iterator[Browser]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        profile = pathlib.Path(folder)
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in FIREFOX_SETTINGS.items()))
        with subprocess.Popen(
                ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
                env={**os.environ, "HOME": folder}, stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL) as process:
            try:
                port = profile / "MarionetteActivePort"
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not (port.exists() and port.read_text()):
                    assert process.poll() is None, "Firefox did not start"
                    assert time.monotonic() < deadline, "Firefox did not open its socket"
                    time.sleep(0.05)
                with socket.create_connection(("127.0.0.1", int(port.read_text())),
                                              2 * PATIENCE_SECONDS) as connection:
                    yield Firefox(connection)
            finally:
                process.terminate()


BROWSERS = {"chromium": chromium, "firefox": firefox}
