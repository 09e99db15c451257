"""Drives headless Chromium through its DevTools protocol, over a pair of pipes: no port is opened."""

import json
import os
import select
import subprocess

import pytest

from support.program import STUCK_SECONDS

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--hide-scrollbars",
    # Chromium's own errands stay at home, and a page's are still reported.
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # It refuses to run as root with its sandbox.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Chromium:
    """One tab. `events` holds what it reported since it opened a page."""

    def __init__(self, profile):
        # Chromium reads descriptor 3 and writes 4.
        launch = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(
            ["sh", "-c", launch, "sh", *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], STUCK_SECONDS)[0], "Chromium is stuck"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium ended, or is not installed"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def reported(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired"):
            self.receive()

    def emulate(self, width=1200, scheme="light", media="screen"):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=STUCK_SECONDS)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()
