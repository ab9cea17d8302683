"""Python's part in the making of inputs."""

import ast
import textwrap
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

from deskcheck.languages import Unreadable
from deskcheck.languages.drafts import MOST_STEPS, SIGNATURE_FAULTS, Draft, InputKit, Operation
from deskcheck.languages.python.inputs.branches import Branches
from deskcheck.languages.python.inputs.facts import compared_with, read_facts
from deskcheck.languages.python.inputs.guesses import guessed_inputs
from deskcheck.languages.python.inputs.operations import Operations
from deskcheck.languages.python.inputs.slots import EXPRESSION, SlottedInput, identity, take_apart
from deskcheck.languages.python.parsing import parse_call
from deskcheck.languages.python.syntax import arguments_of
from deskcheck.languages.python.values import read_value, write_value
from deskcheck.records import Problem
from deskcheck.sandbox.protocol import SCRIPT, Arc, Execute, Outcome

_CONTRACT = "_deskcheck_contract"
_ECHO = "(lambda *given, **named: (*given, *sorted(named.items())))"
_KEYWORDS = ("strict", "reverse", "default", "limit", "verbose", "mode")


class PythonKit(InputKit):
    def __init__(self, problem: Problem) -> None:
        self._program, self._contract = problem.program, problem.contract
        self._facts = read_facts(problem.program)
        self.constants, self.quoted = self._facts.constants, write_value
        script = problem.program.entry_point == SCRIPT
        self._branches = Branches(problem.program.code, script)
        self.branch_count = self._branches.count

    def take_apart(self, arguments: str) -> Draft | None:
        return take_apart(arguments)

    def identities(self, arguments: str, execute: Execute) -> Iterator[Hashable]:
        yield (written := identity(arguments))
        computed = self._program.entry_point != SCRIPT and EXPRESSION in repr(written)
        draft = take_apart(arguments) if computed else None
        if draft and isinstance(draft.form, SlottedInput) and not draft.form.literal:
            # Two expressions can give one value, as `'a'.upper()` and `'A'.upper()` do.
            echo = replace(self._program, entry_point=_ECHO)
            value = execute([echo.request(arguments, max_steps=MOST_STEPS)])[0].value
            if value and (evaluated := identity(value[1:-1])) != written:
                yield evaluated

    def stdin_of(self, arguments: str) -> str | None:
        try:
            text = read_value(arguments) if arguments.strip() else ""
        except Unreadable:
            return None
        return text if isinstance(text, str) else None

    def guesses(self) -> Iterator[str]:
        return guessed_inputs(self._facts)

    def try_out(self, inputs: Sequence[str], max_steps: int, execute: Execute) -> list[Outcome]:
        backstop = 1 + max_steps / 100_000
        request = self._program.request("", watch="arcs", max_steps=max_steps, cpu_seconds=backstop)
        outcomes = execute([replace(request, code=self._branches.code, input=i) for i in inputs])
        return [replace(o, line=self._branches.original(o.line)) if o.line else o for o in outcomes]

    def branches(self, outcome: Outcome) -> frozenset[Arc]:
        return self._branches.taken(outcome.arcs)

    def unreached(self, outcome: Outcome) -> frozenset[int]:
        return self._branches.unreached(outcome.arcs)

    def operations(self, inputs: Sequence[str], execute: Execute) -> list[frozenset[Operation]]:
        watched = replace(self._program, code=self._operations.code)
        outcomes = execute([watched.request(text) for text in inputs])
        return [self._operations.read(outcome.stdout) for outcome in outcomes]

    @cached_property
    def _operations(self) -> Operations:
        return Operations(self._program.code)

    def allows(self, inputs: Sequence[str], execute: Execute) -> list[bool]:
        parameters = self._facts.parameters
        if not self._contract.strip() or parameters is None:
            return [True] * len(inputs)
        body = textwrap.indent(self._contract, "    ")
        code = f"{self._program.code}\n\ndef {_CONTRACT}({ast.unparse(parameters)}):\n{body}\n"
        checker = replace(self._program, code=code, entry_point=_CONTRACT)
        outcomes = execute([checker.request(text, max_steps=MOST_STEPS) for text in inputs])
        return [outcome.value is not None for outcome in outcomes]

    def thresholds(self) -> list[int]:
        codes = self._program.code, self._contract
        return [n for first in self._facts.required[:1] for n in compared_with(first.arg, *codes)]

    def miscalled(self, arguments: str, rng: Random) -> dict[str, list[str]]:
        if (call := parse_call(arguments)) is None:
            return {}
        extra = ast.Constant(rng.randint(0, 9))
        keyword = ast.keyword(rng.choice(_KEYWORDS), ast.Constant(True))
        fewer = (call.args, call.keywords[:-1]) if call.keywords else (call.args[:-1], [])
        more = ([*call.args, extra], call.keywords), (call.args, [*call.keywords, keyword])
        return {
            kind: [arguments_of(ast.Call(call.func, given, named))]
            for kind, (given, named) in zip(SIGNATURE_FAULTS, (fewer, *more), strict=True)
        }
