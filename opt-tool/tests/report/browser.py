"""Headless Chromium, driven through its DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 120
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    # The sandbox cannot start as root or in most containers, and the pages are our own.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser:
    def __init__(self, width: int = 1500, height: int = 860) -> None:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        assert program, "Chromium is not installed; scripts/setup --dev installs it"
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads commands from descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, program, *FLAGS, f"--user-data-dir={self.profile.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread, self.sent = b"", 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()
        self.profile.cleanup()

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)
            received = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            assert received, "Chromium does not answer"
            self.unread += received
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def open(self, page: Path, fragment: str = "") -> None:
        self.events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri() + fragment)
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
            self.receive()
        state = self.evaluate("""new Promise(function check(done) {
            const { state } = document.body.dataset;
            state ? done(state) : setTimeout(check, 20, done);
        })""")
        assert state == "ready", self.texts("#errors")

    def evaluate(self, script: str) -> Any:
        """The value of `script`, once the page has drawn what came before."""
        settled = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        expression = f"{settled}.then(() => ({script}))"
        reply = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return list(self.evaluate(f"{found}.map(it => it.textContent)"))

    def click(self, selector: str, text: str = "") -> None:
        """Clicks with the mouse on the first match that contains `text`."""
        x, y = self.evaluate(f"""(it => {{
            it.scrollIntoView({{ block: "nearest" }});
            const {{ x, y, width, height }} = it.getBoundingClientRect();
            return [x + Math.min(width / 2, 40), y + height / 2];
        }})([...document.querySelectorAll({json.dumps(selector)})]
            .find(it => it.textContent.includes({json.dumps(text)})))""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def submit(self, text: str) -> None:
        """Types `text`, and then Enter."""
        self.call("Input.insertText", text=text)
        self.call("Input.dispatchKeyEvent", type="char", text="\r")

    def complaints(self) -> list[Any]:
        """Exceptions, logged errors and dialogs, and any request beyond the page itself."""
        kinds = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
        requests = [it for it in self.events if it.get("method") == "Network.requestWillBeSent"]
        return [it for it in self.events if it.get("method") in kinds] + requests[1:]

    def screenshot(self, path: Path) -> None:
        self.evaluate("null")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
