"""How much the made questions of a data set exercise its programs, and what making them costs.

python -m benchmarks.questions cruxeval:cruxeval.jsonl --save ours.json
python -m benchmarks.questions humanevalplus:FOLDER --studies tiers --against theirs.json

It measures by tracing the questions, and shares no code with what chose them. `--against` takes
what another version of deskcheck saved.
"""

import argparse
import ast
import difflib
import json
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from statistics import mean

from benchmarks.inputs import Counted, cpu_seconds, problems_in, tally
from deskcheck.records import Question
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Request, serial
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context

MEASURED = ("tiers", "robustness", "exceptions", "consistency")
LONG_FLOAT = re.compile(r"\d\.0*[1-9]\d{11}")


def built(name, problems, execute):
    study, counted, began = STUDIES[name], Counted(execute), cpu_seconds()
    options = study.options(styles=["direct"])
    made = list(study.questions(problems, options, Context(0, serial(counted))))
    rows = [
        {
            **{key: getattr(q.case.program, key) for key in ("problem", "variant", "code")},
            "entry_point": q.case.program.entry_point,
            "input": q.case.input,
            "kind": q.case.input_kind,
            "task": q.task,
            "expected": q.expected,
            "raises": q.case.outcome.raises,
            "line": q.case.outcome.line,
            "tolerance": "may be rounded" in q.messages[-1]["content"],
        }
        for q in made
        if isinstance(q, Question)
    ]
    tally(f"{name} left out", (one.reason for one in made if not isinstance(one, Question)))
    return {"rows": rows, "cpu_seconds": cpu_seconds() - began, "executions": counted.executions}


def share(part, whole):
    return f"{part:,} of {whole:,} ({part / max(1, whole):.1%})"


def commonest(rows):
    [(answer, count)] = Counter(row["expected"] for row in rows).most_common(1) or [("", 0)]
    return f"{answer}, {share(count, len(rows))}"


def by_problem(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row["problem"]].append(row)
    return groups


def arguments(text):
    try:
        return ast.literal_eval(f"[{text}]")
    except (ValueError, SyntaxError):
        return None


def types_in(value, depth=0):
    kind = float if type(value) is int else type(value)
    inner = value.values() if isinstance(value, dict) else value
    members = inner if isinstance(value, list | tuple | set | dict) else ()
    return {(depth, kind)}.union(*(types_in(member, depth + 1) for member in members))


class Measures:
    def __init__(self, problems, execute):
        self.problems = {problem.program.problem: problem for problem in problems}

        @cache
        def traced(code, entry_point, text):
            [outcome] = execute([Request(code, entry_point, text, watch="trace")])
            steps = outcome.trace.steps if outcome.trace else ()
            return frozenset((step.line, step.branch) for step in steps)

        self._traced = traced

    def steps(self, row):
        return self._traced(row["code"], row["entry_point"], row["input"])

    def branches(self, row):
        return {step for step in self.steps(row) if step[1] is not None}

    def coverage(self, rows):
        """Of the two ways out of each `if`, `for` and `while`, over programs that have one."""
        shares = []
        for own in by_problem(rows).values():
            nodes = ast.walk(ast.parse(own[0]["code"]))
            ways = 2 * len({n.lineno for n in nodes if isinstance(n, ast.If | ast.For | ast.While)})
            if ways:
                shares.append(len(set().union(*map(self.branches, own))) / ways)
        whole = share(shares.count(1), len(shares))
        print(f"  mean branch coverage: {mean(shares or [0]):.1%}; every branch in {whole}")
        distinct = [len({r["expected"] for r in own}) for own in by_problem(rows).values()]
        print(f"  distinct results for a program: {mean(distinct):.2f}")

    def mistyped(self, row):
        examples = [arguments(e.input) for e in self.problems[row["problem"]].examples]
        examples, given = [e for e in examples if e is not None], arguments(row["input"])
        if row["line"] is None or given is None or not examples:
            return row["line"] is None
        for slot, value in enumerate(given):
            known = set().union(*(types_in(e[slot]) for e in examples if slot < len(e)))
            if any(depth in dict(known) for depth, _ in types_in(value) - known):
                return True
        return False

    def tiers(self, rows, raised):
        self.coverage([row for row in rows if row["kind"] != "invalid"])
        invalid = [row for row in rows if row["kind"] == "invalid"]
        two = {name: own for name, own in by_problem(invalid).items() if len(own) == 2}
        several = [name for name in two if len(raised[name]) > 1]
        alike = [name for name in several if two[name][0]["raises"] == two[name][1]["raises"]]
        print(f"  kinds: {dict(Counter(row['kind'] for row in rows))}")
        print(f"  programs with two invalid inputs: {len(two)}")
        print(
            f"  one class, where any question shows more: {share(len(alike), len(several))}",
            *alike[:12],
        )
        print(f"  commonest invalid answer: {commonest(invalid)}")
        print(f"  before the body: {share(sum(r['line'] is None for r in invalid), len(invalid))}")
        return set(two)

    def robustness(self, rows, raised):
        plain = [row for row in rows if row["variant"] == "original"]
        self.coverage(plain)
        rewrites = [row for row in rows if row["variant"] != "original"]
        tally("  rewrites", (row["variant"] for row in rewrites))
        inputs, faults = by_problem(plain), defaultdict(list)
        for row in rewrites:
            own = inputs[row["problem"]]
            examples = self.problems[row["problem"]].examples
            own = own + [{**own[0], "input": example.input} for example in examples]
            widest = max(len(self.branches(other)) for other in own)
            found = {
                "empty": any(value in ("", [], (), {}) for value in arguments(row["input"]) or ()),
                "narrower": len(self.branches({**own[0], "input": row["input"]})) < widest,
                "short of the change": not self.reaches(own[0]["code"], row),
            }
            for fault, holds in found.items():
                faults[fault] += [row["problem"]] * holds
        for fault, names in faults.items():
            some = " ".join(list(dict.fromkeys(names))[:12])
            print(
                f"  rewrites on an input that is {fault}: {share(len(names), len(rewrites))} {some}"
            )

    def reaches(self, original, row):
        lines, changed = row["code"].splitlines(), set()
        matcher = difflib.SequenceMatcher(None, original.splitlines(), lines, autojunk=False)
        for tag, _, _, start, end in matcher.get_opcodes():
            if tag != "equal":  # a comment belongs to the line after it
                comment = start == end or lines[end - 1].lstrip().startswith("#")
                changed.update(range(start + 1, end + 1 + comment))
        ran = {line for line, _ in self.steps(row)}
        for node in ast.walk(ast.parse(row["code"])):
            if isinstance(node, ast.stmt) and node.lineno in ran:
                last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
                ran.update(range(node.lineno, last + 1))
        return bool(changed & ran)

    def exceptions(self, rows, raised):
        raising = [row for row in rows if row["raises"]]
        print(f"  classes: {dict(Counter(row['raises'] for row in raising).most_common(6))}")
        print(f"  wrongly typed: {share(sum(map(self.mistyped, raising)), len(raising))}")
        alike = [
            difflib.SequenceMatcher(None, a["input"], b["input"]).ratio()
            for a, b in zip(rows[::2], rows[1::2], strict=True)
        ]
        print(f"  likeness of a pair's inputs: {mean(alike or [0]):.2f}")

    def consistency(self, rows, raised):
        probes = [row for row in rows if row["task"] == "probe"]
        truths = sum(row["expected"] in ("True", "False") for row in probes)
        print(f"  true or false: {share(truths, len(probes))}; commonest: {commonest(probes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", metavar="FORMAT[:PATH]")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--studies", nargs="+", choices=MEASURED, default=MEASURED)
    parser.add_argument("--save", type=Path)
    parser.add_argument("--against", type=Path)
    given = parser.parse_args()
    problems = problems_in(given.dataset, given.limit)
    with open_sandbox("local") as sandbox:
        ours = {study: built(study, problems, sandbox.execute) for study in given.studies}
        if given.save:
            given.save.write_text(json.dumps(ours))
        versions = {"theirs": json.loads(given.against.read_text())} if given.against else {}
        versions["ours"] = ours
        measures, raised = Measures(problems, sandbox.execute), defaultdict(set)
        for study in (study for version in versions.values() for study in version.values()):
            for row in study["rows"]:
                raised[row["problem"]].update(filter(None, [row["raises"]]))
        for study in given.studies:
            kept = []
            for label, version in versions.items():
                rows = [r for r in version[study]["rows"] if r["problem"] in measures.problems]
                cost = "{cpu_seconds:.0f} CPU-seconds, {executions:,} runs".format(**version[study])
                programs = len(by_problem(rows))
                print(f"{study}, {label}: {len(rows):,} questions of {programs} programs; {cost}")
                long = [row["tolerance"] for row in rows if LONG_FLOAT.search(row["expected"])]
                print(f"  long floats with no stated tolerance: {long.count(False)}")
                kept.append(getattr(measures, study)(rows, raised))
            if study == "tiers" and given.against:
                print(f"  programs that lost an invalid input: {sorted(kept[0] - kept[1])}")


if __name__ == "__main__":
    main()
