"""Times every view on a synthetic store of five million results, over all studies.

python -m benchmarks.views FOLDER [--results N] [VIEW ...]

The store is built in FOLDER unless one is there, and settled as a run leaves it. Each view is read
whole in a process of its own, on two threads.
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import deskcheck
from deskcheck.store import catalog, settling
from deskcheck.store.files import Store

# These have a row for each answer, question or step. The rest are the metric views.
LISTINGS = {
    *("results", "diagnoses", "exclusions", "model_labels", "program_metrics", "repair_attempts"),
    *("questions", "robustness_flips", "traces", "vm_deviations"),
}


def timed(folder, sql):
    with deskcheck.connect(folder) as connection:
        connection.execute("SET threads = 2")
        start, cpu = time.monotonic(), time.process_time()
        rows = connection.sql(sql).to_arrow_table().num_rows
        seconds, cpu = time.monotonic() - start, time.process_time() - cpu
    return rows, seconds, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def build(folder, results):
    from benchmarks.synthetic_store import build

    with tempfile.TemporaryDirectory(dir=folder.parent) as drafts:  # a store is whole, or not there
        build(Path(drafts, "store"), results)
        Path(drafts, "store").rename(folder)


def settle(folder):
    start = time.monotonic()
    settling.settle(Store(folder))
    return time.monotonic() - start


def queries(folder):
    public = sorted({d.name for d in catalog.definitions().values() if d.public})
    with deskcheck.connect(folder) as connection:
        [(one,)] = connection.sql("SELECT id FROM _answers LIMIT 1").fetchall()
    return {name: f"FROM {name}" for name in public if name not in LISTINGS} | {
        "results:count": "SELECT model, avg(correct::INTEGER) FROM results GROUP BY model",
        "results:id": f"FROM results WHERE id = '{one}'",
        "results:limit": "FROM results LIMIT 10",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("views", nargs="*")
    parser.add_argument("--results", type=int, default=5_000_000)
    parser.add_argument("--unsettled", action="store_true", help="as while a sweep writes to it")
    given = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        if not (given.folder / "store.json").exists():
            fresh.submit(build, given.folder, given.results).result()
        if given.unsettled:
            settling.unsettle(Store(given.folder))
        else:
            print(f"Settling took {fresh.submit(settle, given.folder).result():.0f} s")
        print(f"{'view':24} {'rows':>7} {'seconds':>8} {'CPU s':>6} {'peak MB':>8} {'load':>5}")
        for name, sql in fresh.submit(queries, given.folder).result().items():
            if name in given.views or not given.views:
                rows, seconds, cpu, peak = fresh.submit(timed, given.folder, sql).result()
                figures = f"{seconds:8.2f} {cpu:6.2f} {peak:8.0f} {os.getloadavg()[0]:5.1f}"
                print(f"{name:24} {rows:7} {figures}", flush=True)


if __name__ == "__main__":
    main()
