"""How near a sweep comes to the least time that its GPUs allow: `python -m benchmarks.scheduling`.

`deskcheck run` takes full.yaml's studies, authors and GPU counts, on logical GPUs with engines that
sleep. A load is 3 minutes, the first answers are GPU_HOURS and repair is a third more, all scaled
down alike. The lower bound is all the work and one load of each model, packed with no gap.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import yaml

import deskcheck
from deskcheck import telemetry, terminal
from deskcheck.sweep import shipped
from tests import command, gpu_engine
from tests.sleeping_engine import SLOTS, sleeping

FULL = yaml.safe_load(shipped.find_sweep(Path("full")).read_text())
GPUS = {model["name"]: model["gpus"] for model in FULL["models"]}
GPU_HOURS = dict(zip(GPUS, (0.5, 1, 1, 2, 4, 8), strict=True))
LOAD_SECONDS = 180
WITH_REPAIR = 4 / 3
WRONG = 0.2  # the share of answers, which gives about a third as many repairs as first answers
PROGRAMS = 8  # in each of three data sets
STARTER = Path(deskcheck.__file__).parent / "datasets/starter.jsonl"

WORK = """
SELECT model, count(*) AS requests, sum(completion_tokens) / 1000 AS slot_seconds
FROM _responses JOIN _run_models USING (model_id) GROUP BY ALL
"""
ASKING = "SELECT (SELECT max(serial) / 1e9 FROM _responses) - epoch(min(time)) FROM _table('runs')"


def run(folder, gpus, models):
    """The seconds that the whole command takes, and a connection to its views."""
    rows = STARTER.read_text().splitlines(keepends=True)
    for n in range(3):
        (folder / f"set{n}.jsonl").write_text("".join(rows[n::3][-PROGRAMS:]))
    datasets = [{"format": "programs", "path": f"set{n}.jsonl"} for n in range(3)]
    studies = FULL["studies"] | {"vm": {"per_tier": 1}}
    sweep = FULL | {"datasets": datasets, "studies": studies, "models": models}
    env = command.environment(
        PYTHONPATH=gpu_engine.install(folder / "plugins"),
        RAY_OVERRIDE_RESOURCES=json.dumps({"GPU": gpus}),
    )
    began = time.monotonic()
    done = command.finish(
        command.start(folder, "run", command.write_sweep(folder, **sweep), env=env), 7200
    )
    seconds = time.monotonic() - began
    (folder / "log.txt").write_text(done.stderr)
    if done.returncode:
        raise SystemExit(done.stderr)
    return seconds, deskcheck.connect(folder / "results")


def count_requests(folder):
    """Each model's, from a sweep in which no engine sleeps."""
    models = [sleeping(name, gpus, wrong=WRONG) for name, gpus in GPUS.items()]
    _, views = run(folder, sum(GPUS.values()), models)
    requests = {model: count for model, count, _ in views.sql(WORK).fetchall()}
    [(repairs,)] = views.sql("SELECT count(*) FROM _follow_ups").fetchall()
    total = sum(requests.values())
    print(f"{total:,} requests; repair adds {repairs / (total - repairs):.0%} to the others")
    return requests


def measure(folder, gpus, bound_seconds, requests):
    whole = 3600 * WITH_REPAIR * sum(GPU_HOURS.values()) + LOAD_SECONDS * sum(GPUS.values())
    scale = bound_seconds * gpus / whole
    models = [
        sleeping(
            name,
            GPUS[name],
            wrong=WRONG,
            load_seconds=scale * LOAD_SECONDS,
            answer_seconds=scale * 3600 * WITH_REPAIR * hours / GPUS[name] * SLOTS / requests[name],
        )
        for name, hours in GPU_HOURS.items()
    ]
    seconds, views = run(folder, gpus, models)
    slept = {model: slot_seconds for model, _, slot_seconds in views.sql(WORK).fetchall()}
    bound = sum(GPUS[m] * (slept[m] / SLOTS + scale * LOAD_SECONDS) for m in GPUS) / gpus
    print(
        f"{gpus} GPUs, {1 / scale:.0f} times as fast as life: {seconds:.0f} s for the whole "
        f"command, {seconds / bound:.3f} times the lower bound of {bound:.0f} s"
    )
    [(asking,)] = views.sql(ASKING).fetchall()
    print(f"From the run's start to its last answer: {asking / bound:.3f} times")
    spent = views.sql("SELECT model, round(COLUMNS('loads|seconds'))::INT FROM gpu_time ORDER BY 4")
    names = ["model", "loads", "GPU-s loading", "working", "idle"]
    print(terminal.table(names, spent.fetchall()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gpus", type=int, nargs="*", default=[4, 16])
    parser.add_argument("--seconds", type=float, default=1000, help="the lower bound to scale to")
    parser.add_argument("--keep", type=Path, help="a new folder for the stores and the logs")
    arguments = parser.parse_args()
    telemetry.apply()
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        folders = {name: root / str(name) for name in ("count", *arguments.gpus)}
        for folder in folders.values():
            folder.mkdir(parents=True)
        requests = count_requests(folders["count"])
        for gpus in arguments.gpus:
            measure(folders[gpus], gpus, arguments.seconds, requests)


if __name__ == "__main__":
    main()
