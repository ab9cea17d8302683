"""The runner as a confined process on this machine."""

import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress

from deskcheck.sandbox import transport
from deskcheck.sandbox.protocol import SandboxError
from deskcheck.sandbox.runner.wire import write_all

METHODS = ("namespaces", "landlock")
_FLAGS = ["-S"]  # the standard library only, as in the default image
_WITH_PACKAGES = ["-s"]
_PYTHON = re.compile(r"/(.*/)?python[\d.]*t?")  # it starts unconfined, so no other program will do


class ProcessLink:
    def __init__(
        self, python: list[str], environment: dict[str, str], settings: dict[str, object]
    ) -> None:
        self.settings = settings
        self._process = subprocess.Popen(
            [*python, *transport.arguments()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._stderr = self._process.stderr
        self._errors = b""
        self._poller = select.poll()
        self._poller.register(self._stdout, select.POLLIN)
        self._poller.register(self._stderr, select.POLLIN)

    def send(self, data: bytes) -> None:
        if self._process.poll() is not None:  # an interpreter may still answer, but unwatched
            raise self._lost()
        try:
            write_all(self._stdin.fileno(), data)
        except BrokenPipeError:
            raise self._lost() from None

    def receive(self) -> bytes:
        heard = 0
        while heard < transport.SILENCE_SECONDS:
            ready = dict(self._poller.poll(1000))
            heard = 0 if ready else heard + 1
            if self._stderr.fileno() in ready:
                self._errors = (self._errors + self._stderr.read(1 << 16))[-4096:]
            if self._stdout.fileno() in ready:
                if data := self._stdout.read(1 << 16):
                    return data
                break
            if not ready and self._process.poll() is not None:
                break  # its interpreters still hold the pipe open
        raise self._lost()

    def close(self) -> None:
        for stream in (self._stdin, self._stdout, self._stderr):
            stream.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        if self._process.returncode != 0:
            _end_session(self._process.pid)
            self._process.wait()

    def _lost(self) -> transport.Lost:
        os.set_blocking(self._stderr.fileno(), False)
        return transport.Lost(
            transport.last_words(self._errors + (self._stderr.read(1 << 16) or b""))
        )


class LocalTransport(ProcessLink):
    def __init__(self, methods: tuple[str, ...] = METHODS, python: str = "") -> None:
        """Each of `methods` that the kernel allows hides the host's files. One is enough."""
        if sys.platform != "linux":
            raise SandboxError(f"programs cannot be confined on {sys.platform}")
        environment = {"PATH": "/usr/bin:/bin"}
        if "LD_LIBRARY_PATH" in os.environ:  # a cluster's Python may need it to start
            environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        if python and not (_PYTHON.fullmatch(python) and os.access(python, os.X_OK)):
            raise SandboxError(
                f"there is no Python at {python}; give the data set a `python` or an `image` "
                "that has its packages"
            )
        flags = _WITH_PACKAGES if python else _FLAGS
        settings: dict[str, object] = {"place": "host", "flags": flags, "methods": methods}
        command = [python or os.path.realpath(sys.executable), *flags]
        super().__init__(command, environment, settings)


def _end_session(session: int) -> None:
    """What the supervisor does on its way out, for when it did not get the chance."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == session:
                os.killpg(os.getpgid(pid), signal.SIGKILL)
