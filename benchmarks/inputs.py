"""How many programs get their full set of made inputs, and what making them costs.

python benchmarks/inputs.py mutated cruxeval:cruxeval.jsonl
python benchmarks/inputs.py tiers humanevalplus:HumanEvalPlus.jsonl.gz --limit 20 --show
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Sequence

import psutil

from deskcheck.datasets import DatasetEntry, load
from deskcheck.identity import digest
from deskcheck.languages import outcome_text
from deskcheck.languages.inputs import mutated_cases
from deskcheck.records import Case, Exclusion, Problem, Question
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SCRIPT, Execute, Outcome, Request, serial
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from deskcheck.truth import own_cases

MUTATED, TIERED = 10, 12


class Counted:
    def __init__(self, execute: Execute) -> None:
        self.executions = 0
        self.timeouts = 0
        self._execute = execute

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes = self._execute(requests)
        self.executions += len(requests)
        self.timeouts += sum("time" in (outcome.excluded or "") for outcome in outcomes)
        return outcomes


def mutated(problems: Iterable[Problem], seed: int, execute: Execute) -> list[Case]:
    cases, unchanged = [], 0
    for problem in problems:
        original = next((c for c in own_cases(problem, execute) if isinstance(c, Case)), None)
        if original:
            made = mutated_cases(problem, original, MUTATED, seed, execute)
            unchanged += sum(
                outcome_text(c.outcome) == outcome_text(original.outcome) for c in made
            )
            cases += made
    print(f"same outcome as the original: {unchanged}")
    return cases


def studied(name: str, problems: Iterable[Problem], seed: int, execute: Execute) -> list[Case]:
    study = STUDIES[name]
    options = study.options(styles=["direct"])
    made = list(study.questions(problems, options, Context(seed, serial(execute))))
    asked = [question for question in made if isinstance(question, Question)]
    tally("exclusions", (e.reason for e in made if isinstance(e, Exclusion)))
    tally("traits", (trait for q in asked for trait in q.details.get("traits", ())))
    return [question.case for question in asked]


def tally(title: str, things: Iterable[object]) -> None:
    if counts := Counter(things).most_common():
        print(f"{title}: " + ", ".join(f"{thing} {count}" for thing, count in counts))


def cpu_seconds() -> float:
    """Of this process and the sandbox's, with their finished children."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))


def report(kind: str, problems: list[Problem], cases: list[Case]) -> None:
    counts = Counter(case.program.problem for case in cases)
    full = {"mutated": MUTATED, "tiers": TIERED}.get(kind)
    for form, script in (("functions", False), ("scripts", True)):
        ids = [p.program.problem for p in problems if (p.program.entry_point == SCRIPT) == script]
        if ids and full:
            short = [f"{name} ({counts[name]})" for name in ids if counts[name] < full]
            print(f"{form} with all {full}: {len(ids) - len(short)} of {len(ids)}", *short[:40])
    given = {(p.program.problem, e.input) for p in problems for e in (*p.examples, *p.spares)}
    raising = [case for case in cases if case.outcome.raises]
    tally("cases", (case.input_kind for case in cases))
    tally(
        "the data set's own", (c.input_kind for c in cases if (c.program.problem, c.input) in given)
    )
    tally(f"{len(raising)} raise", (case.outcome.raises for case in raising))
    print(f"raise inside the program: {sum(case.outcome.line is not None for case in raising)}")
    print(f"programs: {len(counts)}; digest: {digest([case.input for case in cases])}")


def problems_in(dataset: str, limit: int | None) -> list[Problem]:
    """The problems of a data set that is given as FORMAT[:PATH]."""
    name, _, path = dataset.partition(":")
    entry = DatasetEntry.model_validate({"format": name, "path": path or None})
    return list(load(entry, limit=limit).problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("mutated", "tiers", "exceptions"))
    parser.add_argument("dataset", metavar="FORMAT[:PATH]")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print every case")
    arguments = parser.parse_args()
    problems = problems_in(arguments.dataset, arguments.limit)
    with open_sandbox("local") as sandbox:
        execute = Counted(sandbox.execute)
        wall, cpu, own = time.perf_counter(), cpu_seconds(), time.process_time()
        if arguments.kind == "mutated":
            cases = mutated(problems, arguments.seed, execute)
        else:
            cases = studied(arguments.kind, problems, arguments.seed, execute)
        wall, cpu, own = time.perf_counter() - wall, cpu_seconds() - cpu, time.process_time() - own
    for case in cases if arguments.show else ():
        call = f"{case.program.entry_point}({case.input})"
        print(case.program.problem, case.input_kind, call, "->", outcome_text(case.outcome)[:80])
    report(arguments.kind, problems, cases)
    print(f"{execute.executions} executions, of which {execute.timeouts} met the time limit")
    print(f"{wall:.0f} s; {cpu:.0f} CPU-seconds, {own:.0f} of them outside the sandbox")


if __name__ == "__main__":
    main()
