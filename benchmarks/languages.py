"""Runs CRUXEval-X and HumanEval-X, and compares our verdicts with CRUXEval-X's published ones.

python -m benchmarks.languages ../shared/data [LANGUAGE ...] [--details]
"""

import argparse
import gzip
import json
import os
import re
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from deskcheck import terminal
from deskcheck.datasets import DatasetEntry, load
from deskcheck.languages import LANGUAGES
from deskcheck.records import Question, Response, Turn, Verdict
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.sandbox.protocol import SANDBOX_KINDS, Limits
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from deskcheck.studies.study import Context

FILES = {"javascript": "js", "java": "java", "cpp": "cpp", "rust": "rs"}
TIMED_ANSWERS = 12


def rows(path):
    return [json.loads(line) for line in gzip.open(path)]


def questions(data, task, pool, details):
    study = STUDIES[task]
    made = [
        *data.exclusions,
        *study.questions(data.problems, study.options(), Context(0, pool.map)),
    ]
    excluded = [one for one in made if not isinstance(one, Question)]
    print(
        f"{data.name}, {task}: excluded {dict(Counter(one.reason for one in excluded))}", flush=True
    )
    for one in excluded if details else ():
        print(f"  {one.problem} ({one.input or '':.60}): {one.reason}: {one.detail!r:.200}")
    return [one for one in made if isinstance(one, Question)]


def graded(question, answer, execute):
    response = Response((Turn("", "", f"[ANSWER]{answer}[/ANSWER]"),))
    return grade(STUDIES[question.task], question, response, execute)


def own_spelling(row, task):
    """What stands in the program where the question has its gap."""
    before, after = (re.sub(r"\s+", " ", part) for part in row[f"{task}_reasoning"].split("????"))
    before, after = (re.escape(part).replace(r"\ ", r"\s*") for part in (before[-12:], after))
    return re.findall(rf"(?s).*{before}(.*){after}\Z", row["code"])[0]


def cruxeval_x(language, folder, pool, details):
    began = time.monotonic()
    data = load(DatasetEntry(format="cruxeval-x", path=folder, language=language))
    originals = {f"sample_{row['id']}": row for row in rows(folder / f"{FILES[language]}.jsonl.gz")}
    asked = {
        (q.case.program.problem, task): q
        for task in ("output", "input")
        for q in questions(data, task, pool, details and task == "output")
    }
    seconds = time.monotonic() - began
    published = [
        (asked[key], row["answer"].replace("candidate(", "f("), row["correct"])
        for row in rows(folder / f"{FILES[language]}_phi-1_verdicts.jsonl.gz")
        if (key := (f"sample_{row['id']}", row["task"])) in asked
    ]
    spelt = [
        (q, text if task == "output" else f"f({text})", True)
        for (name, task), q in asked.items()
        for text in [own_spelling(originals[name], task)]
    ]

    def agrees(case, execute):
        question, answer, correct = case
        found = graded(question, answer, execute)
        if (found.verdict == Verdict.CORRECT) != correct:
            where = f"{question.case.program.problem} {question.task}"
            print(
                f"  {where}: {answer!r:.150} is {found.verdict} {found.details or ''}; "
                f"it gives {question.case.outcome.value:.100}"
            )
        return (found.verdict == Verdict.CORRECT) == correct

    accepted, agreed = (sum(pool.map(agrees, some)) for some in (spelt, published))
    outputs = [case for case in published if case[0].task == "output"]
    return [
        f"{sum(task == 'output' for _, task in asked)} of {len(originals)}",
        round(seconds),
        f"{accepted} of {len(spelt)}",
        f"{agreed} of {len(published)}",
        f"{speed_up(language, outputs, pool):,.0f}",
    ]


def speed_up(language, answers, pool):
    """Against compiling and running each, as the published grader does, in the same sandbox.

    Each program is new to the cache, and is sound, so the compiler has no early way out.
    """
    began = time.monotonic()
    for question, answer, _ in answers:
        graded(question, answer, None)
    ours = (time.monotonic() - began) / len(answers)
    began = time.monotonic()
    for question, _, _ in answers[:TIMED_ANSWERS]:
        program = question.case.program
        program = replace(program, code=f"{program.code}\n// {os.urandom(8).hex()}")
        pool.execute([LANGUAGES[language].request(program, question.case.input)])
    return (time.monotonic() - began) / TIMED_ANSWERS / ours


def humaneval_x(language, folder, pool, details):
    data = load(DatasetEntry(format="humaneval-x", path=folder, language=language))
    asked = questions(data, "output", pool, details)
    stated = {(p.program.problem, e.input) for p in data.problems for e in p.examples if e.output}
    assert all(graded(q, q.expected, None).verdict == Verdict.CORRECT for q in asked)
    confirmed = sum((q.case.program.problem, q.case.input) in stated for q in asked)
    return [len({q.case.program.problem for q in asked}), len(asked), confirmed]


MEASURES = {
    "cruxeval-x": (
        cruxeval_x,
        ["asked", "truth, s", "own spelling", "same verdict", "times as fast"],
    ),
    "humaneval-x": (humaneval_x, ["programs asked", "calls", "with a stated result"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a folder for each format")
    parser.add_argument("languages", nargs="*", default=FILES)
    parser.add_argument("--only", choices=MEASURES)
    parser.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")
    parser.add_argument("--details", action="store_true", help="list every exclusion")
    arguments = parser.parse_args()
    with SandboxPool(arguments.sandbox, Limits()) as pool:
        for name in [arguments.only] if arguments.only else MEASURES:
            measure, columns = MEASURES[name]
            found = [
                [language, *measure(language, arguments.folder / name, pool, arguments.details)]
                for language in arguments.languages
            ]
            print(terminal.table([name, *columns], found), flush=True)
