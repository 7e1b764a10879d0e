"""Headless Chromium, driven through its DevTools protocol over a pair of pipes."""

import base64
import contextlib
import json
import select
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from operating import until

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab. An exception in the page, or a breach of its policy, fails the next call."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.unread, self.serial = b"", 0
        self.session: dict[str, str] = {}
        self.target: dict[str, str] = {}

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], 60)[0], "Chromium does not answer"
            piece = self.replies.read(1 << 16)
            assert piece, "Chromium has ended"
            self.unread += piece
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **parameters: object) -> Any:
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": parameters, **self.session}
        self.requests.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            assert message.get("method") != "Runtime.exceptionThrown", message
            assert message.get("params", {}).get("entry", {}).get("source") != "security", message
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, url: str, text: str, width: int = 1180, height: int = 800) -> None:
        """In a new tab, which takes the place of the last."""
        self.session, last = {}, self.target
        self.target = self.call("Target.createTarget", url="about:blank")
        if last:
            self.call("Target.closeTarget", **last)
        self.session = self.call("Target.attachToTarget", flatten=True, **self.target)
        self.call("Runtime.enable")
        self.call("Log.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        size = {"width": width, "height": height, "deviceScaleFactor": 1}
        self.call("Emulation.setDeviceMetricsOverride", mobile=False, **size)
        self.call("Page.navigate", url=url)
        self.wait_for(text)

    def reload(self, text: str) -> None:
        self.evaluate("window.isOld = true")
        self.call("Page.reload")
        until(lambda: not self.evaluate("window.isOld"))
        self.wait_for(text)

    def text(self) -> str:
        return str(self.evaluate("document.body?.innerText ?? ''"))

    def wait_for(self, text: str) -> None:
        until(lambda: text in self.text())

    def texts(self, selector: str) -> Any:
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((each) => each.textContent)")

    def point(self, selector: str, across: float = 0.5) -> dict[str, float]:
        """Scrolls to the element, and gives a point that lies so far across it."""
        box = self.evaluate(
            f"{{ const found = document.querySelector({json.dumps(selector)});"
            "found.scrollIntoView({block: 'nearest'}); found.getBoundingClientRect().toJSON() }"
        )
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}

    def mouse(self, kind: str, point: dict[str, float]) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def click(self, key: str) -> None:
        point = self.point(f':is(a, input)[data-key="{key}"]')
        self.mouse("mousePressed", point)
        self.mouse("mouseReleased", point)

    def type(self, key: str, text: str) -> None:
        """Replaces what the input holds."""
        self.click(key)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def focus(self) -> Any:
        return self.evaluate("document.activeElement.dataset.key")

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def browsing(profile: Path) -> Iterator[Browser]:
    # The sandbox starts neither as root nor in a chroot or container. Only our own page is loaded.
    flags = [*FLAGS, f"--user-data-dir={profile}", "--no-sandbox"]
    # Chromium reads requests from descriptor 3, and writes replies to 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
