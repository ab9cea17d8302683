"""All that a study needs to know of a language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import VARIES, Execute, Outcome, Request

Watch = Literal["nothing", "arcs", "trace"]

_RAISES = re.compile(r"(?:raises|throws) ([\w.:]+)")


class Unreadable(ValueError):
    """The text is not a plain value."""


@dataclass(frozen=True)
class Prediction:
    text: str  # a value's source text, or `raises Class`
    value: object = None
    raises: str | None = None
    computed: bool = False  # it took arithmetic, as in `[0] * 5`


def outcome_text(outcome: Outcome) -> str:
    """An outcome in the form of an answer: a value, or `raises ValueError`."""
    return f"raises {outcome.raises}" if outcome.raises else outcome.value or ""


class Language(ABC):
    """Give `title`, `fence`, `request` and `read_value`. The rest has defaults, or is optional."""

    title: str  # as a prompt names it
    fence: str  # the word that opens its Markdown code blocks
    has_calls = True  # False if only a study of its own can ask about its programs

    # How a call is written and run

    def call(self, entry_point: str, input: str) -> str:
        return f"{entry_point}({input})"

    @abstractmethod
    def request(self, program: Program, input: str) -> Request:
        """What the sandbox runs to make the call. It prints the value, in this language."""

    def run(
        self, program: Program, examples: Sequence[Example], execute: Execute, watch: Watch
    ) -> list[Outcome]:
        """Each call is made twice, and is excluded unless it does the same again."""
        requests = [self.request(program, example.input) for example in examples]
        repeats = [replace(request, interpreter=1) for request in requests]
        first, second = (
            [replace(one, value=one.value and one.stdout.strip()) for one in execute(batch)]
            for batch in (requests, repeats)
        )
        return [confirmed(*pair) for pair in zip(first, second, strict=True)]

    # How a value is read and compared. None of these runs the text.

    @abstractmethod
    def read_value(self, text: str) -> object:
        """Raises `Unreadable`."""

    def read_prediction(self, text: str, code: str) -> Prediction | None:
        """What a model's words predict of a call into `code`, if they are a value or an error."""
        if said := _RAISES.fullmatch(text):
            return Prediction(f"raises {said[1]}", raises=said[1])
        try:
            return Prediction(text, self.read_value(text))
        except Unreadable:
            return None

    def read_arguments(self, text: str, code: str, entry_point: str) -> object:
        """Something that is equal for two spellings of one argument list."""
        return "".join(text.split())

    def same_value(self, said: object, truth: object, case: Case, exact: bool = False) -> bool:
        """`exact` also demands the same types."""
        return said == truth and not (exact and type(said) is not type(truth))

    def agrees_with_claim(self, outcome: Outcome, claim: str, case: Case) -> bool:
        """Whether the output that a data set states is this outcome."""
        try:
            return claim.strip() == outcome_text(outcome) or self.same_value(
                self.read_value(claim), self.read_value(outcome_text(outcome)), case
            )
        except Unreadable:
            return False

    # What it may have

    def trace_request(self, program: Program, input: str) -> Request | None:
        """For the call's steps. With none, its mistakes are not diagnosed."""
        return None

    def metrics(self, code: str) -> dict[str, float]:
        """Columns of the `programs` table."""
        return {}

    def mutated_cases(
        self, problem: Problem, case: Case, count: int, seed: int, execute: Execute
    ) -> list[Case]:
        """Up to `count` further cases, whose inputs are near that of `case`."""
        return []

    def rewritten(
        self,
        program: Program,
        cases: Sequence[Case],
        names: Sequence[str],
        seed: int,
        execute: Execute,
    ) -> list[Program | Exclusion]:
        """For each rewrite's name, a program that agrees on `cases`, or why there is none."""
        reason = "the language has no such rewrite"
        return [Exclusion(program.problem, reason, variant=name) for name in names]

    # The truth, by the same rules in every language

    def settle(
        self,
        program: Program,
        examples: Sequence[Example],
        execute: Execute,
        watch: Watch = "nothing",
    ) -> list[Case | Exclusion]:
        """For each example in turn, its case or the reason that it cannot be asked."""
        outcomes = self.run(program, examples, execute, watch)
        return [
            self._checked(Case(program, example.input, outcome, example.kind), example.output)
            for example, outcome in zip(examples, outcomes, strict=True)
        ]

    def _checked(self, case: Case, claim: str | None) -> Case | Exclusion:
        program, outcome = case.program, case.outcome

        def excluded(reason: str, detail: str) -> Exclusion:
            return Exclusion(program.problem, reason, detail, program.variant, case.input)

        if outcome.excluded:
            return excluded(outcome.excluded, outcome.message)
        cause = f"{outcome.raises}: {outcome.message}"
        if outcome.raises and outcome.phase == "load":
            return excluded("the program does not load", cause)
        if outcome.raises and outcome.phase == "setup":
            return excluded("the set-up lines fail", cause)
        if outcome.raises and outcome.phase == "arguments":
            return excluded("the input is not an argument list that evaluates", cause)
        if outcome.raises and "ImportError" in (outcome.raises, *outcome.parents):
            return excluded("the sandbox lacks a module", cause)
        if claim is not None and not self.agrees_with_claim(outcome, claim, case):
            detail = f"it gives {outcome_text(outcome):.200}; the data set says {claim:.200}"
            return excluded("disagrees with the data set's output", detail)
        return case


def confirmed(outcome: Outcome, again: Outcome) -> Outcome:
    """The outcome, or its exclusion if a repeat gave another."""
    if outcome.excluded or (not again.excluded and outcome_text(again) == outcome_text(outcome)):
        return outcome
    return Outcome(excluded=again.excluded or VARIES)
