"""Times every screen of `deskcheck view` in Chromium, on a synthetic store of a million answers.

python -m benchmarks.viewer FOLDER [--results N] [--unsettled]

The store is built in FOLDER unless one is there, and settled as a finished run leaves it. A visit
loads the page afresh at the screen's address. The screen is "up" when it has drawn what is in view,
and "whole" when its last figure has come and a search has read every response. CPU is the server's.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import psutil

from benchmarks.views import build, settle
from deskcheck.store import database, settling
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from tests.report.browser import chromium, visiting

LARGEST = "SELECT run FROM _run_models GROUP BY run ORDER BY count(*) DESC"
EXAMPLE = """
SELECT id, dataset, problem FROM _answers
WHERE run = $run AND verdict = 'wrong' AND study = 'robustness' AND variant = 'mix'
ORDER BY id LIMIT 2
"""
# The page's own clock starts with the navigation.
TIMES = """async () => {
    const when = async (done) => {
        while (!done()) await new Promise((later) => setTimeout(later, 5));
        return performance.now() / 1000;
    };
    const up = await when(() => document.body?.dataset.ready);
    return [up, await when(() => !document.querySelector("[aria-busy], [data-searching]"))];
}"""


def screens(folder):
    location = Location.of(folder)
    run, other = (row["run"] for row in database.fetch(location, LARGEST))
    one, another = database.fetch(location, EXAMPLE, run=run)
    pair = {"model": "model-1", "other_model": "model-2"}
    named = {
        "runs": ("runs", {}),
        "results": ("results", {}),
        "compare": ("compare", {"run": other, "other_run": run}),
        "answers": ("answers", {}),
        "answers, filtered": ("answers", {"model": "model-3", "category": "category 1"}),
        "answers, sorted": ("answers", {"sort": "-tokens"}),
        "answers, page 10,000": ("answers", {"offset": 499_950}),
        "head-to-head cell": ("answers", {**pair, "study": "robustness", "perturbed": "true"}),
        "perturbation's mark": (
            "answers",
            {"model": "model-1", "against": "original", "perturbation": "mix"},
        ),
        "search, a program": ("answers", {"search": one["problem"]}),
        "search, a rare text": ("answers", {"search": "abc12"}),
        "search, a common text": ("answers", {"search": "Return"}),
        "answer": ("answer", {"id": one["id"]}),
        "programs": ("programs", {}),
        "program": ("program", {"dataset": one["dataset"], "problem": one["problem"]}),
        "review": ("review", {}),
        "answer, under review": ("answer", {"id": another["id"], "review": "on"}),
    }
    return {
        name: f"#/{screen}?{urlencode({'run': run, **params})}"
        for name, (screen, params) in named.items()
    }


def visit(page, address, server):
    page.goto("about:blank")
    cpu = sum(server.cpu_times()[:2])
    page.goto(address, wait_until="commit")
    up, whole = page.evaluate(TIMES)
    if alerts := page.locator("[role=alert]:visible").all_inner_texts():
        raise SystemExit(f"{address}: {alerts}")
    return up, whole, sum(server.cpu_times()[:2]) - cpu


def measure(folder):
    addresses = screens(folder)
    command = [Path(sys.executable).with_name("deskcheck"), "view", "--store", folder]
    start = time.monotonic()
    with subprocess.Popen(
        [*command, "--port=0", "--sandbox=local"], stdout=subprocess.PIPE
    ) as view:
        try:
            base, server = view.stdout.readline().decode().strip(), psutil.Process(view.pid)
            seconds, cpu = time.monotonic() - start, sum(server.cpu_times()[:2])
            answers = sum(run["answers"] for run in json.load(urlopen(f"{base}api/runs")))
            print(f"{answers:,} answers; the address came after {seconds:.1f} s, {cpu:.1f} CPU s")
            print(f"{'':24}{'first visit':^21}{'repeat':^14}")
            print(f"{'screen':24}{'up':>7}{'whole':>7}{'CPU s':>7}{'up':>7}{'whole':>7}{'load':>6}")
            with chromium() as browser, visiting(browser, base) as (page, _):
                page.goto("data:text/html,<p>Chromium loads its <code>fonts</code> once.")
                for name, address in addresses.items():
                    first, again = (visit(page, base + address, server) for _ in range(2))
                    times = "".join(f"{figure:7.2f}" for figure in (*first, *again[:2]))
                    print(f"{name:24}{times}{os.getloadavg()[0]:6.1f}", flush=True)
            print(f"The server holds {server.memory_info().rss / 1e9:.1f} GB")
        finally:
            view.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=int, default=1_000_000)
    parser.add_argument("--unsettled", action="store_true", help="as while a sweep writes to it")
    given = parser.parse_args()
    if not (given.folder / "store.json").exists():
        build(given.folder, given.results)
    if given.unsettled:
        settling.unsettle(Store(given.folder))
    else:
        settle(given.folder)
    measure(given.folder)


if __name__ == "__main__":
    main()
