"""The process that brings one tracker up to date. It writes what the user is to hear to `said`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from deskcheck import telemetry
from deskcheck.report.tracking.series import Point, Series, TrackerRun, lacking
from deskcheck.store.location import Location

_RUNS = {
    "mlflow": "to_mlflow:MlflowRun",
    "tensorboard": "to_tensorboard:TensorBoardRun",
    "wandb": "to_wandb:WandbRun",
}


def send(tracker: str, location: Location, every: list[Series], say: Callable[[str], None]) -> None:
    telemetry.apply()
    open_run = resolve_name(f"deskcheck.report.tracking.{_RUNS[tracker]}")
    for series in every:
        run: TrackerRun = open_run(series, location)
        new, changed = lacking(series, run.logged)
        if new.values:
            run.add(new)
            say(f"logged {_steps(sorted(new.values))} of {series.name} to {run.where}")
        else:
            say(f"{series.name} is up to date in {run.where}")
        if changed:
            say(
                f"{series.name} now has other figures at {_steps(changed)} than were logged, and a "
                "step is logged only once; give the model another name to log it anew"
            )


def _steps(steps: list[int]) -> str:
    if len(steps) > 5:
        return f"{len(steps):,} steps from {steps[0]} to {steps[-1]}"
    return f"step{'s' * (len(steps) > 1)} {', '.join(map(str, steps))}"


def _main(tracker: str, store: str, folder: str) -> None:
    every = [
        Series(one["name"], one["tags"], [Point(**point) for point in one["points"]])
        for one in json.loads(Path(folder, "given").read_text())
    ]
    with Path(folder, "said").open("a") as said:
        try:
            send(tracker, Location(store), every, lambda line: print(line, file=said, flush=True))
        except Exception as error:  # each library has its own
            Path(folder, "cause").write_text(" ".join(f"{type(error).__name__}: {error}".split()))
            raise SystemExit(1) from None


if __name__ == "__main__":
    _main(*sys.argv[1:])
