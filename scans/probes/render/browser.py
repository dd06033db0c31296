"""A worker's browser: started when there is a page for it, watched while it renders, and closed when it is idle."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path

import msgspec
import psutil

from scans.probes.render.chromium import NoBrowser
from scans.probes.render.facts import RenderEnd
from scans.probes.render.messages import Answer, BrowserRequest, FromBrowser, Open, Ready, Snapshot

# Both lie short of 15 seconds and 1 GB, to leave time for noticing and killing.
MAX_SECONDS = 14.0
MAX_MEMORY = 800_000_000  # bytes, of all its processes together

_START_SECONDS = 60
_IDLE_SECONDS = 90  # longer than a site's usual delay, so that one start serves all of a page's rounds
_WATCH_INTERVAL = 0.03
_CENSUS_INTERVAL = 0.3  # finding the processes costs more than weighing them
_PAGES_PER_START = 200
_PROJECT = Path(__file__).parents[3]
_decoder = msgspec.msgpack.Decoder(FromBrowser)


class Stopped(Exception):
    """The page was not rendered, and its browser has been killed."""

    def __init__(self, end: RenderEnd) -> None:
        self.end = end


def _own_memory(process: psutil.Process) -> int:
    """Gives the bytes that a process holds, without the program files that all of them share."""
    with suppress(OSError):
        lines = Path(f"/proc/{process.pid}/status").read_bytes().splitlines()
        return sum(1024 * int(line.split()[1]) for line in lines if line.startswith((b"RssAnon", b"RssShm", b"VmSwap")))
    return 0


class Browser:
    """Chromium with its driver, in processes of their own. Raises NoBrowser if it does not start."""

    def __init__(self, chromium: str) -> None:
        self.pages = 0
        self._folder = tempfile.mkdtemp(prefix="zonewatch-")
        self._pipe, theirs = Pipe()
        # None of the worker's environment, which holds passwords.
        environment = {"HOME": self._folder, "TMPDIR": self._folder, "LANG": "C.UTF-8"}
        environment["PATH"] = os.environ.get("PATH", os.defpath)
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_PROJECT), os.environ.get("PYTHONPATH")]))
        with theirs:
            self._driver = psutil.Popen(
                [sys.executable, "-P", "-m", "scans.probes.render.driver", chromium, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._processes: set[psutil.Process] = {self._driver}
        ready = self._receive() if self._pipe.poll(_START_SECONDS) else None
        if not isinstance(ready, Ready) or ready.problem:
            self.kill()
            cause = ready.problem if isinstance(ready, Ready) else "its driver gave no answer"
            raise NoBrowser(f"Chromium does not start: {cause}")
        self.version = ready.version

    @property
    def is_alive(self) -> bool:
        return self._driver.poll() is None

    def render(
        self, url: str, answer: Callable[[BrowserRequest], Answer], keep_alive: Callable[[], object]
    ) -> Snapshot:
        """Opens a URL, and has `answer` reply to each of the browser's requests. Raises Stopped."""
        self.pages += 1
        try:
            self._send(Open(url))
            for message in self._watch(keep_alive):
                if isinstance(message, Snapshot):
                    return message
                if not isinstance(message, BrowserRequest):
                    break
                self._send(answer(message))
            raise Stopped("crashed")
        except BaseException:
            self.kill()
            raise

    def close(self) -> None:
        self._count_processes()
        self._pipe.close()
        with suppress(psutil.TimeoutExpired):
            self._driver.wait(5)
        self.kill()

    def kill(self) -> None:
        # Playwright gives Chromium a process group of its own, so killing the driver's would not do.
        self._count_processes()
        for process in self._processes:
            with suppress(psutil.Error):
                process.kill()
        self._driver.wait()
        self._pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _watch(self, keep_alive: Callable[[], object]) -> Iterator[FromBrowser | None]:
        """Yields the driver's messages while the page keeps within its limits. Raises Stopped."""
        deadline = time.monotonic() + MAX_SECONDS
        next_census = next_weighing = 0.0
        while (now := time.monotonic()) < deadline:
            if now >= next_census:
                next_census = now + _CENSUS_INTERVAL
                self._count_processes()
                keep_alive()
            if now >= next_weighing:
                next_weighing = now + _WATCH_INTERVAL
                if sum(map(_own_memory, self._processes)) > MAX_MEMORY:
                    raise Stopped("memory")
            if self._pipe.poll(_WATCH_INTERVAL):
                yield self._receive()
        raise Stopped("timeout")

    def _count_processes(self) -> None:
        self._processes = {process for process in self._processes if process.is_running()}
        with suppress(psutil.Error):
            self._processes.update(self._driver.children(recursive=True))

    def _send(self, message: msgspec.Struct) -> None:
        with suppress(ConnectionError):  # the next read finds that the driver is gone
            self._pipe.send_bytes(msgspec.msgpack.encode(message))

    def _receive(self) -> FromBrowser | None:
        with suppress(EOFError, OSError, msgspec.DecodeError):
            message: FromBrowser = _decoder.decode(self._pipe.recv_bytes())
            return message
        return None


class SharedBrowser:
    """The one browser of a process, which its threads use in turn."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._browser: Browser | None = None
        self._idle_timer: threading.Timer | None = None

    @contextmanager
    def borrow(self, chromium: str) -> Iterator[Browser]:
        """Lends the browser, and starts one if need be. Raises NoBrowser."""
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if self._browser and (not self._browser.is_alive or self._browser.pages >= _PAGES_PER_START):
                self.close()
            self._browser = self._browser or Browser(chromium)
            try:
                yield self._browser
            finally:
                self._idle_timer = threading.Timer(_IDLE_SECONDS, self.close)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def close(self) -> None:
        with self._lock:
            if self._browser:
                self._browser.close()
                self._browser = None


shared_browser = SharedBrowser()
atexit.register(shared_browser.close)
