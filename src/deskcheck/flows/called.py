"""The process in which `deskcheck.run` has its sweep run."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, field_validator

from deskcheck import telemetry
from deskcheck.errors import BadInput, BrokeOff, breaking_off
from deskcheck.flows.local import evaluate_here
from deskcheck.sandbox.protocol import SandboxKind
from deskcheck.settings import Settings, parse
from deskcheck.store.database import fetch
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers.preflight import load_sweep

_ACCURACY = "FROM accuracy WHERE run = $run ORDER BY model, dataset, study, task, style, perturbed"


class _Request(Settings):
    sweep: Any
    store: str = Field(min_length=1)
    models: tuple[str, ...]
    datasets: tuple[str, ...]
    studies: tuple[str, ...]
    base_url: str | None
    set: dict[str, Any]
    limit: int | None
    sandbox: SandboxKind | None
    ask_again: tuple[str, ...]

    @field_validator("sweep")
    @classmethod
    def _a_path_or_keys(cls, given: Any) -> Any:
        if not isinstance(given, str | dict | None):
            raise ValueError(
                f"expected a path, a shipped sweep's name or a dict, not {given!r:.60}"
            )
        return Path(given) if isinstance(given, str) else given

    @field_validator("models", "datasets", "studies", "ask_again", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


def _reply(given: object) -> dict[str, Any]:
    asked = parse(_Request, given, "deskcheck.run")
    settings = [f"{key}={_as_yaml(value)}" for key, value in asked.set.items()]
    overrides = Overrides(asked.models, asked.datasets, asked.studies, asked.base_url, settings)
    loaded = load_sweep(
        asked.sweep, asked.store, asked.limit, True, asked.sandbox, asked.ask_again, overrides
    )
    result = evaluate_here(loaded)
    result.check()
    accuracy = fetch(loaded.location, _ACCURACY, run=result.run)
    store = str(loaded.location)
    return {"run": result.run, "store": store, "accuracy": accuracy, "summary": result.summary}


def _as_yaml(value: Any) -> str:
    """Not JSON, whose `1e-05` YAML reads as text."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', width=2**30)
    return yaml.safe_dump(value, default_flow_style=True, width=2**30, sort_keys=False)


def _main(folder: Path, caller: int) -> None:
    def end_with_caller() -> None:
        while os.getppid() == caller:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    telemetry.apply()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    threading.Thread(target=end_with_caller, daemon=True).start()
    try:
        with breaking_off():
            reply = _reply(json.loads((folder / "request").read_text()))
    except (BadInput, BrokeOff) as error:
        reply = {"error": str(error), "bad_input": isinstance(error, BadInput)}
    (folder / "reply").write_text(json.dumps(reply))


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]))
