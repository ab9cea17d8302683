"""Builds a consistency benchmark from the public data, with no author, and says how large it is.

python benchmarks/consistency.py ../shared/data
"""

import argparse
import json
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from deskcheck.datasets import DatasetEntry, load
from deskcheck.records import Exclusion, Question
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.studies.consistency import Options, questions
from deskcheck.studies.consistency.coverage import UNREACHED
from deskcheck.studies.study import Context

# Each data set, with the files that hold further solutions to its problems.
SETS = {
    "execbench": ["humaneval", "humanevalplus"],
    "cruxeval": [],
    "mbppplus": [],
    "livecodebench": [],
}
FILES = {"cruxeval": "cruxeval/cruxeval.jsonl"}


@cache
def sandbox():
    return open_sandbox("local")  # it ends with its process


def in_worker(work, item):
    return work(item, sandbox().execute)


def build(name, given, pool):
    def entry(format_):
        return {"format": format_, "path": str(given.data / FILES.get(format_, format_))}

    data = load(DatasetEntry.model_validate(entry(name)), given.seed, given.limit)
    options = Options.model_validate({"implementations": [entry(other) for other in SETS[name]]})
    context = Context(given.seed, lambda work, items: pool.map(partial(in_worker, work), items))
    problems = [p for p in data.problems if p.program.problem.startswith(given.prefix)]
    return questions(problems, options, context)


def report(name, made):
    asked = [each for each in made if isinstance(each, Question)]
    probes = [question for question in asked if question.task == "probe"]
    sources, inputs = defaultdict(dict), defaultdict(set)
    for question in asked:
        program = question.case.program
        sources[program.problem][program.variant] = question.details["source"]
        inputs[program.problem].add(question.case.input)
    kept = Counter(source for each in sources.values() for source in each.values())
    written = [sum(s != "rewrite" for s in each.values()) for each in sources.values()]
    reasons = Counter(each.reason for each in made if isinstance(each, Exclusion))
    figures = {
        "problems": len(sources),
        "with 3 or more implementations": sum(len(each) >= 3 for each in sources.values()),
        "with 3 or more independently written": sum(count >= 3 for count in written),
        "implementations": dict(kept),
        "with every branch taken": kept.total() - reasons.pop(UNREACHED, 0),
        "inputs": sum(map(len, inputs.values())),
        "output questions": len(asked) - len(probes),
        "probes": len(probes),
        "by dimension": dict(Counter(d for p in probes for d in p.details["dimensions"])),
        "by kind": dict(Counter(p.details["kind"] for p in probes)),
        "yes or no": dict(Counter(p.expected for p in probes if p.expected in ("True", "False"))),
    }
    print(name)
    for label, figure in figures.items():
        print(f"  {label}: {figure}")
    for reason, count in reasons.most_common():
        print(f"  left out, {reason}: {count}")


def saved(made, path):
    """Passes on the questions and exclusions, each once it has been written."""
    with path.open("a", buffering=1) as file:
        for each in made:
            row = vars(each)
            if isinstance(each, Question):
                program = each.case.program
                row = {"problem": program.problem, "variant": program.variant, "task": each.task}
                row |= {"prompt": each.messages[-1]["content"], "expected": each.expected}
                row |= each.details
            print(json.dumps(row), file=file)
            yield each


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["execbench", "cruxeval"])
    parser.add_argument("--limit", type=int)
    parser.add_argument("--prefix", default="", help="take the programs whose ids start with it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--save", type=Path, help="append the questions and exclusions to a file")
    given = parser.parse_args()
    start = time.monotonic()
    with ProcessPoolExecutor(given.workers) as pool:
        for name in given.sets:
            made = build(name, given, pool)
            report(name, list(saved(made, given.save) if given.save else made))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(f"wall: {time.monotonic() - start:.0f} s, CPU outside the sandboxes: {cpu_seconds:.0f} s")


if __name__ == "__main__":
    main()
