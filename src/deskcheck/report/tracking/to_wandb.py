"""Weights & Biases. Offline it cannot say what it holds, so the store keeps the list.

Its own step may only rise, so ours is a metric, which the others take as their x-axis.
"""

import json
import netrc
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import wandb

from deskcheck.identity import digest
from deskcheck.report.tracking.series import Logged, Series, joined
from deskcheck.store.files import Store
from deskcheck.store.location import Location

STEP = "training_step"
# With these, a sweep that a training job has started would write into that job's own run.
_OF_ANOTHER_RUN = ("SERVICE", "RUN_ID", "NAME", "RESUME", "SWEEP_ID", "SWEEP_PARAM_PATH", "LAUNCH")
# Only metrics go: nothing of the machine, the code or the terminal.
_ONLY_METRICS = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "sagemaker_disable": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class WandbRun:
    def __init__(self, series: Series, location: Location) -> None:
        for name in _OF_ANOTHER_RUN:
            os.environ.pop(f"WANDB_{name}", None)
        given = wandb.setup().settings
        self._series, self._store = series, Store(location.root, create=False)
        self._project = given.project or "deskcheck"
        self._mode: Any = given.mode
        if given.mode == "online" and not (os.getenv("WANDB_MODE") or _logged_in(given)):
            self._mode = "offline"
        self.where = f"the project {self._project} at {urlsplit(given.base_url).hostname}"
        if self._mode in ("offline", "dryrun"):
            self.where = f"{given.wandb_dir} (offline; `wandb sync` uploads it)"
        elif self._mode == "disabled":
            self.where = "nowhere, as wandb is disabled"
        place = digest(self.where, given.entity, self._project, series.name)
        self._ledger, self._rows, self.logged = f"tracked/wandb-{place}.json", 0, Logged()
        with suppress(FileNotFoundError):
            kept = json.loads(self._store.read_bytes(self._ledger))
            values = {int(step): values for step, values in kept["values"].items()}
            self._rows, self.logged = kept["rows"], Logged(values, kept["curves"])

    def add(self, new: Logged) -> None:
        with wandb.init(
            id=f"deskcheck-{digest(self._series.name)}",
            name=self._series.name,
            project=self._project,
            tags=[tag[:64] for tag in self._series.tags] or None,
            mode=self._mode,
            resume="allow",
            settings=dict(_ONLY_METRICS),
        ) as run:
            run.define_metric(STEP)
            run.define_metric("*", step_metric=STEP)
            row = max(self._rows, run.step)  # offline, each part of a run would count from 0
            for step, values in sorted(new.values.items()):
                run.log({STEP: step, **values}, step=row, commit=True)
                row += 1
        kept = asdict(joined(self.logged, new)) | {"rows": row}
        self._store.write_bytes(self._ledger, json.dumps(kept).encode())


def _logged_in(given: wandb.Settings) -> bool:
    if given.api_key or given.identity_token_file:
        return True
    with suppress(OSError, netrc.NetrcParseError):  # where `wandb login` puts the key
        path = Path(os.getenv("NETRC") or "~/.netrc").expanduser()
        return urlsplit(given.base_url).netloc in netrc.netrc(path).hosts
    return False
