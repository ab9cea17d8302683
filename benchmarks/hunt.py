"""Does the hunt find planted weaknesses that blind mutation misses, and does it ignore bad luck?

python -m benchmarks.hunt cruxeval:cruxeval.jsonl [--limit N] [--show]

A planted model follows a program exactly but for one operation. It is the program itself with that
operation changed, run in the sandbox. Blind mutation is `robustness`'s, on the same budget, and a
single wrong answer counts as its find. A program has a weakness if either of them meets it, or if
any of 90 further inputs does, a third of them edges.
"""

import argparse
import ast
from dataclasses import replace

from benchmarks.inputs import problems_in
from deskcheck.identity import rng
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.inputs import Tiers, mutated_cases
from deskcheck.records import Case, Verdict
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.search import Hunt
from deskcheck.truth import own_cases

BUDGET = 40
# By weakness: which operations it touches, and the model's idea of them.
SEPARATED = ("split", "rsplit", "partition", "rpartition", "replace", "count")
PLANTED = {
    "negative modulo": (
        lambda node: isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod),
        "def _model(a, b):\n    return -(-a % b) if type(a) is type(b) is int and a < 0 else a % b",
    ),
    "empty separator": (
        lambda node: method(node) in SEPARATED and varies(*node.args[:1]),
        "def _model(name, s, a, *rest):\n    return getattr(s, name)(' ' if a == '' else a, *rest)",
    ),
    "negative slice bound": (
        lambda node: isinstance(node, ast.Slice) and varies(node.lower, node.upper),
        "def _model(bound):\n    return max(bound, 0) if type(bound) is int else bound",
    ),
    "strip takes a prefix": (
        lambda node: method(node) in ("strip", "lstrip", "rstrip") and varies(*node.args),
        "def _model(name, s, a):\n"
        "    if type(a) is not str or len(a) < 2:\n        return getattr(s, name)(a)\n"
        "    s = s if name == 'rstrip' else s.removeprefix(a)\n"
        "    return s if name == 'lstrip' else s.removesuffix(a)",
    ),
    "the last of equal items": (
        lambda node: method(node) in ("index", "remove") and len(node.args) == 1,
        "def _model(name, xs, x):\n"
        "    if type(xs) is not list or x not in xs:\n        return getattr(xs, name)(x)\n"
        "    at = len(xs) - 1 - xs[::-1].index(x)\n"
        "    return at if name == 'index' else xs.__delitem__(at)",
    ),
}


def method(node):
    return isinstance(node, ast.Call) and not node.keywords and getattr(node.func, "attr", None)


def varies(*nodes):
    return any(isinstance(part, ast.Name) for node in nodes if node for part in ast.walk(node))


class Plant(ast.NodeTransformer):
    def __init__(self, touches):
        self.touches, self.planted = touches, False

    def visit(self, node):
        node = self.generic_visit(node)
        if not self.touches(node):
            return node
        self.planted = True

        def call(*given):
            return ast.Call(ast.Name("_model"), list(given), [])

        if isinstance(node, ast.Slice):
            ends = (call(end) if varies(end) else end for end in (node.lower, node.upper))
            return ast.Slice(*ends, node.step)
        if isinstance(node, ast.BinOp):
            return call(node.left, node.right)
        return call(ast.Constant(node.func.attr), node.func.value, *node.args)


def planted_model(weakness, program, execute):
    """From cases to whether it gets each wrong; None if the program has no such operation."""
    touches, idea = PLANTED[weakness]
    plant = Plant(touches)
    code = f"{ast.unparse(plant.visit(ast.parse(program.code)))}\n\n{idea}\n"
    believed = replace(program, code=code)

    def is_wrong(cases):
        outcomes = execute([believed.request(case.input) for case in cases])
        same = language_of(program).same_outcome
        return [not same(*both) for both in zip(outcomes, cases, strict=True)]

    return is_wrong if plant.planted else None


def hunted(problem, is_wrong, execute):
    """The questions of the hunt's record."""
    options = Options(budget=BUDGET)
    hunt, verdicts = Hunt.of(problem, options, options.styles[0], None, 0, execute), []
    while asked := hunt.step(verdicts, execute):
        wrong = is_wrong([question.case for question in asked])
        verdicts = [Verdict.WRONG if one else Verdict.CORRECT for one in wrong]
    return list(hunt.record())


def finds_in(record):
    return [q for q in record if "weakness" in q.details and q.details["sample"] == 0]


def further_cases(problem, original, execute):
    tiers = Tiers(problem, 1, execute)
    wide = mutated_cases(problem, original, 60, 1, execute)
    return wide + tiers.edge(30).cases


def compare(weakness, problems, execute, show):
    counts = dict.fromkeys(("programs", "have it", "blind", "hunt", "explained", "paired"), 0)
    for problem in problems:
        is_wrong = planted_model(weakness, problem.program, execute)
        own = [c for c in own_cases(problem, execute) if isinstance(c, Case)] if is_wrong else []
        if not own:
            continue
        blind = any(is_wrong([own[0], *mutated_cases(problem, own[0], BUDGET - 1, 0, execute)]))
        finds = finds_in(hunted(problem, is_wrong, execute))
        has_it = blind or bool(finds) or any(is_wrong(further_cases(problem, own[0], execute)))
        explained = any(q.details.get("operations") or q.details.get("lines") for q in finds)
        paired = any(q.details["side"] == "passing" for q in finds)
        for key, holds in zip(counts, (1, has_it, blind, finds, explained, paired), strict=True):
            counts[key] += bool(holds)
        if show and has_it and not finds:
            print(f"  {problem.program.problem}: missed; blind mutation found it: {blind}")
        for q in finds if show else ():
            call = f"{q.case.program.variant} ({q.case.input}) -> {outcome_text(q.case.outcome)}"
            print(
                " ", problem.program.problem, q.details["side"], call, q.details.get("operations")
            )
    print(f"{weakness}: {counts}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", metavar="FORMAT[:PATH]")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--models", nargs="+", default=[*PLANTED, "random"])
    parser.add_argument("--show", action="store_true", help="print every find")
    given = parser.parse_args()
    problems = problems_in(given.dataset, given.limit)
    with open_sandbox("local") as sandbox:
        for weakness in filter(PLANTED.__contains__, given.models):
            compare(weakness, problems, sandbox.execute, given.show)
        if "random" in given.models:
            luck = rng("bad luck")

            def unlucky(cases):
                return [luck.random() < 0.05 for _ in cases]

            records = [hunted(problem, unlucky, sandbox.execute) for problem in problems]
            found, asked = sum(bool(finds_in(one)) for one in records), sum(map(len, records))
            print(f"wrong 5% of the time: finds in {found} of {len(records)}; {asked:,} questions")


if __name__ == "__main__":
    main()
