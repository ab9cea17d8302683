"""Builds the robustness set of a data set, and says how complete it is and what it cost.

python benchmarks/robustness.py cruxeval ../shared/data/cruxeval/cruxeval.jsonl
"""

import argparse
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from deskcheck.datasets import DatasetEntry, load
from deskcheck.identity import digest
from deskcheck.languages.python.rewrites.proof import CRASHED
from deskcheck.languages.rewriting import DIFFERS, UNFINISHED
from deskcheck.records import Exclusion, Question
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import serial
from deskcheck.studies.robustness import Options, questions
from deskcheck.studies.study import Context


def build(problems):
    executions = 0
    with open_sandbox("local") as sandbox:

        def execute(requests):
            nonlocal executions
            executions += len(requests)
            return sandbox.execute(requests)

        made = list(questions(problems, Options(), Context(0, serial(execute))))
    return made, executions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format")
    parser.add_argument("path", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    entry = DatasetEntry.model_validate({"format": given.format, "path": str(given.path)})
    problems = list(load(entry, limit=given.limit).problems)

    start = time.monotonic()
    with ProcessPoolExecutor(given.workers) as pool:
        parts = list(pool.map(build, [problems[i :: given.workers] for i in range(given.workers)]))
    seconds = time.monotonic() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)

    made = [each for part, _ in parts for each in part]
    asked = [each for each in made if isinstance(each, Question)]
    rewrites, inputs = defaultdict(list), Counter()
    for case in (question.case for question in asked):
        inputs[case.program.problem] += case.input_kind == "mutated"
        if case.program.variant != "original":
            rewrites[case.program.problem].append(case.program.variant)
    kept = Counter(name for names in rewrites.values() for name in names)
    faults = (DIFFERS, UNFINISHED, CRASHED)
    dropped = [each for each in made if isinstance(each, Exclusion) and each.reason in faults]

    print(f"programs: {len(problems)}, asked: {len(inputs)}, questions: {len(asked)}")
    print(f"with 10 mutated inputs: {sum(count == 10 for count in inputs.values())}")
    print(f"with 3 or more proved rewrites: {sum(len(v) >= 3 for v in rewrites.values())}")
    print(f"dropped: {len(dropped)} of {kept.total() + len(dropped)} attempted")
    for name in Options().rewrites:
        print(f"  {name}: {kept[name]}")
    for each in dropped:
        print(f"  dropped {each.problem} {each.variant}: {each.reason}: {each.detail}")
    print(f"executions: {sum(count for _, count in parts)}")
    print(f"wall: {seconds:.0f} s, CPU: {usage.ru_utime + usage.ru_stime:.0f} s")
    print("digest:", digest(sorted((q.messages[-1]["content"], q.expected) for q in asked)))


if __name__ == "__main__":
    main()
