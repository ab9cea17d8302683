"""Runs a call, and excludes it unless it does the same every time."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from deskcheck.errors import Unusable
from deskcheck.languages import outcome_text
from deskcheck.languages.language import Watch, confirmed
from deskcheck.languages.python.syntax import parse
from deskcheck.records import Example, Program
from deskcheck.sandbox.protocol import VARIES, Execute, Outcome, Request

# The clock and randomness are seen. The order of a set, or of threads, is not, and one repeat
# catches that of two only half the time. So such a call is repeated in many interpreters.
_MAY_VARY = re.compile(
    r"\b(set|frozenset|hash|id|random|getpid|threading|concurrent|multiprocessing)\b"
    r"|\.(keys|items)\(\)\s*[-&|^]|[-&|^]=?\s*[\w.]+\.(keys|items)\(\)"
)
_MANY_INTERPRETERS = 12
# With none of these words a program can neither reach outside itself nor catch an error.
_MAY_REACH_OUT = re.compile(r"\b(import|try|open|input|eval|exec|__(import|file|exit)__)\b")
_PLAIN = "(bisect|collections|copy|functools|heapq|itertools|math|operator|re|string|typing)"
_PLAIN_IMPORT = re.compile(rf"\bfrom {_PLAIN} import\b|\bimport {_PLAIN}$", re.MULTILINE)


def observe(requests: Sequence[Request], execute: Execute) -> list[Outcome]:
    """As `execute`, but excludes a call that leans on the clock, chance or the sandbox itself."""
    outcomes = execute(requests)
    watched = {
        index: replace(request, watch="outside")
        for index, request in enumerate(requests)
        if not outcomes[index].excluded and _may_reach_out(request)
    }
    for index, again in zip(watched, execute([*watched.values()]) if watched else (), strict=True):
        if again.excluded and again.message:  # what was seen; with none, watching met a limit
            outcomes[index] = again
        elif again.excluded or "RecursionError" in (again.raises, outcomes[index].raises):
            continue  # watching takes time, memory and a frame of the stack
        elif outcome_text(again) != outcome_text(outcomes[index]):
            outcomes[index] = Outcome(excluded=VARIES)
    return outcomes


def run(
    program: Program,
    examples: Sequence[Example],
    execute: Execute,
    watch: Watch = "nothing",
    state: Literal["before", "after"] | None = None,
) -> list[Outcome]:
    requests = [program.request(example.input, state=state) for example in examples]
    outcomes = observe([replace(request, watch=watch) for request in requests], execute)
    repeats = [
        (index, replace(request, interpreter=interpreter))
        for index, (request, outcome) in enumerate(zip(requests, outcomes, strict=True))
        if not outcome.excluded
        for interpreter in range(1, _interpreters(request, examples[index]))
    ]
    for (index, _), again in zip(repeats, execute([r for _, r in repeats]), strict=True):
        outcomes[index] = confirmed(outcomes[index], again)
    return outcomes


def detailed_traces(program: Program, input: str, execute: Execute) -> list[Outcome]:
    """In as many interpreters as it takes to see whether a step depends on the order of a set."""
    request = program.request(input, watch="trace", detailed=True)
    count = _interpreters(request, Example(input))
    return execute([replace(request, interpreter=number) for number in range(count)])


def _may_reach_out(request: Request) -> bool:
    source = f"{request.code}\n{request.setup}\n{request.input}"
    return bool(_MAY_REACH_OUT.search(_PLAIN_IMPORT.sub("", source)))


def _interpreters(request: Request, example: Example) -> int:
    if _may_vary(request.code) or _may_vary(f"{request.setup}\nf({request.input}\n)"):
        return _MANY_INTERPRETERS
    return 2 if example.output is None else 1  # a stated output is a second interpreter's result


def _may_vary(source: str) -> bool:
    if _MAY_VARY.search(source):
        return True
    try:
        nodes = ast.walk(parse(source)) if "{" in source else ()
    except Unusable:  # the sandbox's Python may be newer than ours
        return True
    return any(isinstance(node, ast.Set | ast.SetComp) for node in nodes)
