"""`deskcheck up`, `down` and `deploy`: a Prefect server and worker for the working folder.

With PREFECT_API_URL set, `up` starts no server, and its worker serves that one.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.flows.embedded import healthy
from deskcheck.terminal import as_typed, say

STATE = Path(os.environ.get("DESKCHECK_STATE", ".state")).absolute()
POINTER = STATE.parent / "prefect.toml"  # the prefect command reads it, in this folder
POINTER_MARKS = ("# Written by `deskcheck up`", "# Written by `make up`")
# -P keeps the working folder off the import path.
PREFECT = [sys.executable, "-P", "-m", "prefect"]
# Prefect puts it back to import the flow: to deploy it, and in the worker when a run is cancelled.
# So the flow is imported beforehand. What that sets for an embedded Ray is left to each run.
_IMPORT_THE_FLOW = """
import os, runpy
before = set(os.environ)
import deskcheck.flows.evaluation
for name in set(os.environ) - before:
    del os.environ[name]
runpy.run_module("prefect", run_name="__main__")
"""
PREFECT_WITH_FLOW = [sys.executable, "-P", "-c", _IMPORT_THE_FLOW]
POOL = "deskcheck"
SERVICES = ("worker", "server")
START_SECONDS = 300
LEASES_ON_DISK = "prefect.server.concurrency.lease_storage.filesystem"


def up() -> str:
    """Returns the API's URL."""
    absent = [name for name in SERVICES if not _running(name)]
    try:
        url = os.environ.get("PREFECT_API_URL") or _start_server()
        os.environ["PREFECT_API_URL"] = url
        register()
        _start_worker()
    except BaseException:
        down(absent)  # a worker that was already up may be in the middle of a sweep
        raise
    say(f"try: {as_typed('prefect')} deployment run eval/smoke --watch")
    return url


def down(names: Sequence[str] = SERVICES) -> bool:
    """Whether any was running."""
    running = {name: process for name in names if (process := _running(name))}
    for name, process in running.items():
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            family = [process, *process.children(recursive=True)]
            os.killpg(process.pid, signal.SIGTERM)
            for survivor in psutil.wait_procs(family, timeout=20)[1]:
                with suppress(psutil.NoSuchProcess):
                    survivor.kill()
        say(f"stopped the {name}")
    for name in names:
        (STATE / f"{name}.json").unlink(missing_ok=True)
    if "server" in names and _pointer_is_ours():
        POINTER.unlink(missing_ok=True)
    return bool(running)


def check_server() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if problem := client.api_healthcheck():
            raise BrokeOff(
                f"cannot reach the Prefect server at {client.api_url} ({problem}); start it, or "
                "unset PREFECT_API_URL (or remove it from prefect.toml) to do without it"
            )


def register() -> None:
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists, PrefectHTTPStatusError
    from prefect.settings import get_current_settings
    from prefect.workers.process import ProcessWorker

    if not get_current_settings().api.url:
        raise BadInput("set PREFECT_API_URL to your Prefect server, or start one: `deskcheck up`")
    check_server()
    # Not `prefect work-pool create`, which has the server fetch a list of workers from GitHub.
    template = ProcessWorker.get_default_base_job_template()
    pool = WorkPoolCreate(name=POOL, type="process", base_job_template=template)
    try:
        with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
            client.create_work_pool(pool)
    except PrefectHTTPStatusError as error:
        raise BrokeOff(
            f"the Prefect server at {client.api_url} answered {error.response.status_code}; if it "
            "wants a password or a key, set PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
        ) from None
    file = deployments()
    done = subprocess.run(
        [*PREFECT_WITH_FLOW, "deploy", "--all", "--prefect-file", file],
        env=os.environ | {"PREFECT_CLI_PROMPT": "false", "PWD": os.getcwd()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = re.sub(
            r"^Traceback .*\n( .*\n)*", "", done.stdout + done.stderr, flags=re.MULTILINE
        )
        raise BrokeOff(f"{file}: Prefect did not register it:\n{cause[-2000:].strip()}")
    _say_what_is_registered()


def _say_what_is_registered() -> None:
    """As the server has it, since a schedule spends GPU hours with nobody there."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowFilter, FlowFilterName

    with get_client(sync_client=True) as client:
        found = client.read_deployments(flow_filter=FlowFilter(name=FlowFilterName(any_=["eval"])))
    names = ", ".join(sorted(f"eval/{deployment.name}" for deployment in found))
    say(f"registered {names}; their paths are relative to {os.getcwd()}")
    for deployment in found:
        for entry in deployment.schedules:
            if entry.active and not deployment.paused:
                when = entry.schedule.model_dump(include={"cron", "interval", "rrule", "timezone"})
                say(
                    f"The {entry.slug or 'unnamed'} schedule of eval/{deployment.name} is ON "
                    f"({', '.join(f'{key} {value}' for key, value in when.items() if value)}): "
                    f"while a worker is up, it runs {deployment.parameters.get('sweep')} by itself."
                    f"\n  To turn it off: {as_typed('prefect')} deployment schedule pause "
                    f"eval/{deployment.name} {entry.id}"
                )


def _pointer_is_ours() -> bool:
    return not POINTER.exists() or POINTER.read_text().startswith(POINTER_MARKS)


def _start_server() -> str:
    if not _running("server"):
        port = _free_port(_last_port())
        url = f"http://127.0.0.1:{port}/api"
        command = [*PREFECT, "server", "start", "--host", "127.0.0.1", "--port", str(port)]
        settings = {
            "PREFECT_HOME": str(STATE / "prefect"),
            "PREFECT_API_URL": url,
            # A restart loses leases in memory, and a dead run then blocks `full` for good.
            "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": LEASES_ON_DISK,
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        _start("server", command, settings)
    url = str(json.loads((STATE / "server.json").read_text())["url"])
    _wait_for("server", lambda: healthy(url))
    if _pointer_is_ours():
        POINTER.write_text(f'{POINTER_MARKS[0]}, and removed by `down`.\n[api]\nurl = "{url}"\n')
    else:
        say(f"{POINTER} is yours, so it is left alone; to use this server, set PREFECT_API_URL")
    say(f"Prefect's UI is at {url.removesuffix('/api')}")
    return url


def _start_worker() -> None:
    if not _running("worker"):
        command = [*PREFECT_WITH_FLOW, "worker", "start", "--pool", POOL, "--type", "process"]
        settings = {"PREFECT_WORKER_QUERY_SECONDS": os.getenv("PREFECT_WORKER_QUERY_SECONDS", "2")}
        _start("worker", [*command, "--install-policy", "never"], settings)
    _wait_for("worker", lambda: "started!" in (STATE / "worker.log").read_text(errors="replace"))


def _start(name: str, command: list[str], settings: dict[str, str]) -> None:
    say(f"starting the {name}; its log is {STATE / name}.log")
    STATE.mkdir(parents=True, exist_ok=True)
    environment = os.environ | settings | {"PYTHONUNBUFFERED": "1"}
    with (STATE / f"{name}.log").open("wb") as log:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    record = {
        "pid": process.pid,
        "created": psutil.Process(process.pid).create_time(),
        "url": environment["PREFECT_API_URL"],
    }
    (STATE / f"{name}.json").write_text(json.dumps(record))


def _running(name: str) -> psutil.Process | None:
    """Ours, and not a stranger that has since been given its process id."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        record = json.loads((STATE / f"{name}.json").read_text())
        process = psutil.Process(record["pid"])
        if abs(process.create_time() - record["created"]) < 2 and process.status() != "zombie":
            return process
    return None


def _wait_for(name: str, ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if not _running(name) or time.monotonic() > deadline:
            log = (STATE / f"{name}.log").read_text(errors="replace")
            raise BrokeOff(f"the {name} did not start:\n{log[-2000:]}")
        time.sleep(0.25)


def _last_port() -> int:
    """Where the worker still looks if the server has died; else Prefect's usual port."""
    with suppress(FileNotFoundError):
        return urlsplit(json.loads((STATE / "server.json").read_text())["url"]).port or 0
    return 4200


def _free_port(wanted: int) -> int:
    try:
        probe = socket.create_server(("127.0.0.1", wanted))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])


def deployments() -> Path:
    """The working folder's `deploy/prefect.yaml`, where it has one."""
    own = Path("deploy/prefect.yaml")
    return own if own.is_file() else Path(__file__).with_name("prefect.yaml")
