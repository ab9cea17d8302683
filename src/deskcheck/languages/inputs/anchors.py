"""Chooses the input on which a rewritten program is asked: one that gives the rewrite a chance."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from deskcheck.languages import language_of
from deskcheck.languages.drafts import MOST_STEPS, SIZED, InputKit
from deskcheck.records import Case, Problem, Program
from deskcheck.sandbox.protocol import Execute, Outcome

UNREACHED = "the program's widest inputs do not run the rewritten code"


class Anchors:
    """Measures the inputs of one program. A language that makes no inputs measures none."""

    def __init__(self, problem: Problem, execute: Execute) -> None:
        language = language_of(problem.program)
        self._kit = language.input_kit(problem) if language.has_inputs else None
        self._execute = execute
        self._runs: dict[str, Outcome] = {}

    def widest(self, cases: Sequence[Case]) -> list[Case]:
        """Those that take the most branches, in their order.

        A call with an empty argument counts only if all have one, and one that raises loses a tie.
        """
        if self._kit and len(cases) > 1:
            self._measure(self._kit, cases)
        merits = [self._merit(case) for case in cases]
        return [case for case, merit in zip(cases, merits, strict=True) if merit == max(merits)]

    def reaching(self, cases: Sequence[Case], rewritten: Program) -> Case | None:
        """The first of the cases that runs a line which the rewrite has changed."""
        if not self._kit:
            return cases[0]
        self._measure(self._kit, cases)
        changed = _changed_lines(cases[0].program.code, rewritten.code)
        for case in cases:
            run = self._runs[case.input]
            if run.excluded or changed - self._kit.unreached(run):  # a long run cannot be told
                return case
        return None

    def _measure(self, kit: InputKit, cases: Sequence[Case]) -> None:
        if new := [case.input for case in cases if case.input not in self._runs]:
            self._runs.update(zip(new, kit.try_out(new, MOST_STEPS, self._execute), strict=True))

    def _merit(self, case: Case) -> tuple[bool, int, bool]:
        kit, run = self._kit, self._runs.get(case.input)
        if not (kit and run):
            return True, 0, not case.outcome.raises
        return not has_empty(kit, case.input), len(kit.branches(run)), not case.outcome.raises


def has_empty(kit: InputKit, arguments: str) -> bool:
    draft = kit.take_apart(arguments)
    return bool(draft and any(isinstance(value, SIZED) and not value for value in draft.values))


def _changed_lines(original: str, rewritten: str) -> set[int]:
    """In the original. What is put in between two lines belongs to the later one."""
    matcher = SequenceMatcher(None, original.split("\n"), rewritten.split("\n"), autojunk=False)
    return {
        line
        for tag, start, end, _, _ in matcher.get_opcodes()
        if tag != "equal"
        for line in range(start + 1, max(end, start + 1) + 1)
    }
