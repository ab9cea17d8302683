"""A private Prefect server for one `deskcheck run`.

Prefect's own takes 10 to 20 seconds before anything else can start, shares one SQLite file
between runs, and survives `kill -9` of its parent. This one starts beside Ray, has a database of
its own that needs no migration, and ends when its parent's end of a pipe closes.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deskcheck.errors import BrokeOff
from deskcheck.flows import prefect_private

_START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]
    home: Path

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not healthy(self.url):
            if self.process.poll() is not None or time.monotonic() > deadline:
                output = (self.home / "log").read_text(errors="replace")
                raise BrokeOff(f"the embedded Prefect server did not start:\n{output[-2000:]}")
            time.sleep(0.1)


def healthy(url: str) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{url}/health", timeout=1
        ):
            return True
    except OSError:
        return False


@contextmanager
def starting() -> Iterator[Server]:
    """Returns at once; `wait` for the server when there is nothing else to do."""
    home = Path(tempfile.mkdtemp(prefix="deskcheck-prefect-"))
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    with socket.create_server(("127.0.0.1", 0)) as listener, (home / "log").open("wb") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=home,
            env=inherited | settings,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C is for the flow, which still has its end to report
        )
    try:
        yield Server(url, process, home)
    finally:
        process.communicate()


def _serve(descriptor: int) -> None:
    home = Path.cwd()

    def end_with_parent() -> None:
        os.read(0, 1)
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()

    import uvicorn
    from prefect import settings

    migrate = not prefect_private.create_tables(home / "prefect.db")
    with settings.temporary_settings({settings.PREFECT_API_DATABASE_MIGRATE_ON_START: migrate}):
        config = uvicorn.Config(prefect_private.server_app(), log_level="warning")
        uvicorn.Server(config).run(sockets=[socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
