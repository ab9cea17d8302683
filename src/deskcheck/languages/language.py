"""All that a study needs to know of a language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from deskcheck.languages.drafts import InputKit
from deskcheck.languages.printed import same_printed
from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, VARIES, Execute, Outcome, Request

Watch = Literal["nothing", "arcs", "trace"]

_RAISES = re.compile(r"(?:raises|throws) ([\w.:]+)")


class Unreadable(ValueError):
    """The text is not a plain value."""


@dataclass(frozen=True)
class Prediction:
    text: str  # a value's source text, or `raises Class`
    value: object = None
    raises: str | None = None
    computed: bool = False  # it took arithmetic or a conversion, as in `[0] * 5` or `0x24`


def outcome_text(outcome: Outcome) -> str:
    """An outcome in the form of an answer: a value, or `raises ValueError`."""
    return f"raises {outcome.raises}" if outcome.raises else outcome.value or ""


class Language(ABC):
    """Give `title`, `fence`, `request` and `read_value`. The rest has defaults, or is optional."""

    title: str  # as a prompt names it
    fence: str  # the word that opens its Markdown code blocks
    has_calls = True  # False if only a study of its own can ask about its programs
    has_inputs = False  # whether inputs can be made for its programs, and predicted ones tried
    rewrites: tuple[str, ...] | None = None  # those that `robustness` makes; None for all it knows
    endings: tuple[str, ...] = ()  # of its source files
    also_called: tuple[str, ...] = ()  # in a data set, in lower case
    remarks = ""  # what a prompt must say of how its programs are run
    on_errors = ""  # and, where it asks for an error's class, of those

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

    def release(self, environment: str, execute: Execute) -> Outcome:
        """Its `value` names the toolchain's release, if the language has a toolchain, and its
        `message` the sandbox. Raises SandboxError if that toolchain is missing."""
        return Outcome()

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

    def leaves_work(self, said: Prediction, expected: str) -> bool:
        """Whether a correct answer leaves its last step to whoever compares it with `expected`."""
        return said.computed

    def agrees_with_claim(self, outcome: Outcome, claim: str, case: Case) -> bool:
        """Whether the output that a data set states is this outcome."""
        try:
            return claim.strip() == outcome_text(outcome) or self.same_value(
                self.read_value(claim), self.read_value(outcome_text(outcome)), case
            )
        except Unreadable:
            return False

    def same_outcome(self, outcome: Outcome, case: Case, exact: bool = False) -> bool:
        """Whether another call of the case's program has the case's outcome."""
        ours, theirs = outcome_text(outcome), outcome_text(case.outcome)
        if outcome.excluded or ours == theirs:
            return not outcome.excluded
        try:
            a, b = self.read_value(ours), self.read_value(theirs)
        except Unreadable:
            return False
        if case.program.entry_point == SCRIPT:
            return same_printed(str(a), str(b))
        return self.same_value(a, b, case, exact) and self.same_value(b, a, case, exact)

    # What it may have

    def how_to_write(self, outcome: Outcome) -> str:
        """For a prompt, if the outcome is no plain literal."""
        return ""

    def checked_input(self, program: Program, text: str) -> str:
        """A model's arguments, as text that is fit to run. Raises `Unreadable` with the cause."""
        raise Unreadable("the language reads no arguments")

    def quoted(self, text: str) -> str:
        """The input of a script that reads this text."""
        return repr(text)

    def plain_call(self, case: Case) -> object:
        """The arguments and the result as Python's plain values. Raises `Unreadable`."""
        raise Unreadable("the language has no plain values")

    def trace_request(self, program: Program, input: str) -> Request | None:
        """For the call's steps. With none, its mistakes are not diagnosed."""
        return None

    def counted(
        self, program: Program, input: str, most_steps: int, execute: Execute
    ) -> Outcome | None:
        """The run's `steps` and `depth`, or None if the language cannot count them."""
        if not (request := self.trace_request(program, input)):
            return None
        return execute([replace(request, watch="nothing", max_steps=most_steps)])[0]

    def metrics(self, code: str) -> dict[str, float]:
        """Columns of the `programs` table."""
        return {}

    def input_kit(self, problem: Problem) -> InputKit:
        """For a language that `has_inputs`."""
        raise NotImplementedError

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
