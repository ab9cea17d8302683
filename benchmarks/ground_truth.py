"""Runs every input of the public data sets in the sandbox, and counts agreements and exclusions.

python benchmarks/ground_truth.py ../shared/data [FORMAT ...] [--details]
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deskcheck.datasets import DatasetEntry, load
from deskcheck.records import Case, Exclusion
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SANDBOX_KINDS
from deskcheck.truth import own_cases

PUBLIC = ["cruxeval", "humaneval", "humanevalplus", "mbppplus", "livecodebench", "execbench"]


def measure(name, folder, execute, details):
    started = time.monotonic()
    dataset = load(DatasetEntry(format=name, path=folder / name))
    problems = list(dataset.problems)
    with ThreadPoolExecutor(2) as pool:
        settled = list(pool.map(lambda problem: list(own_cases(problem, execute)), problems))
    exclusions = list(dataset.exclusions)
    cases = agreed = 0
    for problem, results in zip(problems, settled, strict=True):
        claimed = {example.input for example in problem.examples if example.output is not None}
        kept = [result for result in results if isinstance(result, Case)]
        cases += len(kept)
        agreed += sum(case.input in claimed for case in kept)
        exclusions += [result for result in results if isinstance(result, Exclusion)]
    print(
        f"{name}: {len(problems)} programs, {cases} cases, {agreed} agree with a stated output,"
        f" {len(exclusions)} excluded ({time.monotonic() - started:.0f} s)"
    )
    for reason, count in Counter(exclusion.reason for exclusion in exclusions).most_common():
        print(f"  {count:5} {reason}", flush=True)
        for one in exclusions:
            if details and one.reason == reason:
                print(f"          {one.problem} ({one.input or '':.60}) {one.detail:.200}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a folder for each format")
    parser.add_argument("formats", nargs="*", default=PUBLIC)
    parser.add_argument("--sandbox", choices=SANDBOX_KINDS, default="docker")
    parser.add_argument("--details", action="store_true", help="list every exclusion")
    arguments = parser.parse_args()
    with open_sandbox(arguments.sandbox) as sandbox:
        print(f"{sandbox.kind} sandbox, Python {sandbox.python}", flush=True)
        for name in arguments.formats:
            measure(name, arguments.folder, sandbox.execute, arguments.details)


if __name__ == "__main__":
    main()
