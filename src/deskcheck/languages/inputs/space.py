"""The inputs that look like a program's examples: regular ones among them, and edge ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from deskcheck.languages.drafts import (
    Draft,
    InputKit,
    is_number,
    members,
    parts_of,
    rebuilt,
)
from deskcheck.languages.inputs.boundaries import Boundaries, near_boundary
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.stdin import lay_out
from deskcheck.languages.inputs.structure import Structure, shared_structure
from deskcheck.records import Problem
from deskcheck.sandbox.protocol import SCRIPT

Candidate = tuple[str, frozenset[str]]  # an input, and the boundaries that it is at


@dataclass(frozen=True)
class Space:
    """The examples that are written in one form, and what they have in common."""

    drafts: dict[str, Draft]  # by the example's own text
    structure: Structure
    boundaries: Boundaries
    kit: InputKit
    has_contract: bool

    @classmethod
    def around(
        cls, problem: Problem, kit: InputKit, inputs: Sequence[str], guessed: bool
    ) -> list["Space"]:
        """A space for each form among `inputs`. What guesses have in common means nothing."""
        forms: dict[object, dict[str, Draft]] = {}
        for text, draft in drafts_of(problem, kit, inputs).items():
            forms.setdefault(draft.form, {})[text] = draft
        spaces = []
        for drafts in forms.values():
            values = [draft.values for draft in drafts.values()]
            structure = Structure() if guessed else shared_structure(values)
            boundaries = Boundaries.of(values, kit.thresholds(), kit.extremes)
            spaces.append(cls(drafts, structure, boundaries, kit, bool(problem.contract)))
        return spaces

    def traits(self, arguments: str) -> frozenset[str] | None:
        """The boundaries that an input is at; None if it is not written in this form."""
        draft = self.drafts.get(arguments) or self.kit.take_apart(arguments)
        if draft is None or draft.form != next(iter(self.drafts.values())).form:
            return None
        return self.boundaries.traits(draft.values)

    def regular(self, rng: Random) -> Iterator[Candidate]:
        """One attempt, which gives an input or nothing."""
        draft: Draft | None = rng.choice(list(self.drafts.values()))
        for slot in self._slots(rng):
            if draft and rng.random() < 0.5:
                draft = draft.having(slot, _recombined(draft.values[slot], self._column(slot), rng))
            for _ in range(rng.randint(1, 4)):
                draft = draft and neighbour(draft, slot, self.kit.constants, rng)
            draft = draft and self._mended(draft, slot, rng, 0.1)
        if draft and not self.boundaries.traits(draft.values) and self._keeps_signs(draft):
            yield draft.text, frozenset()

    def edge(self, rng: Random) -> Iterator[Candidate]:
        """One attempt, which gives an input or nothing."""
        start = rng.choice(list(self.drafts.values()))
        draft: Draft | None = start
        slots = self._slots(rng)
        for slot in slots[: rng.choice((1, 1, 2, len(slots)))]:
            if draft and rng.random() < 0.3:
                draft = neighbour(draft, slot, self.kit.constants, rng)
            draft = draft and self._mended(self.boundaries.pushed(draft, slot, rng), slot, rng, 0.5)
        if draft and slots:
            near = near_boundary(draft.values[slots[0]]) - near_boundary(start.values[slots[0]])
            if traits := self.boundaries.traits(draft.values) or near:
                yield draft.text, traits

    def _mended(self, draft: Draft, slot: int, rng: Random, laxity: float) -> Draft | None:
        """A contract knows better than the examples what is valid, so with one we may skip this."""
        if self.has_contract and rng.random() < laxity:
            return draft
        return self.structure.mend(draft, slot)

    def _keeps_signs(self, draft: Draft) -> bool:
        """Where the examples have no negative number, or no zero either, nor does this."""
        return all(
            _least_sign(value) >= _least_sign(self._column(slot))
            for slot, value in enumerate(draft.values)
        )

    def _slots(self, rng: Random) -> list[int]:
        free = [s for s in range(len(self.boundaries.usual)) if s not in self.structure.counts]
        return rng.sample(free, len(free))

    def _column(self, slot: int) -> list[Any]:
        return [draft.values[slot] for draft in self.drafts.values()]


def drafts_of(problem: Problem, kit: InputKit, inputs: Sequence[str]) -> dict[str, Draft]:
    """By input, for those that can be taken apart."""
    if problem.program.entry_point == SCRIPT:
        texts = {i: text for i in inputs if (text := kit.stdin_of(i)) is not None}
        return dict(zip(texts, lay_out(list(texts.values()), kit.quoted), strict=True))
    return {text: draft for text in inputs if (draft := kit.take_apart(text))}


def _least_sign(value: Any) -> int:
    return min(((n > 0) - (n < 0) for n in parts_of(value) if is_number(n)), default=1)


def _recombined(value: Any, examples: list[Any], rng: Random) -> Any:
    """A value like this one, out of the words, characters or members of all the examples."""
    alike = [example for example in examples if type(example) is type(value)]
    if isinstance(value, str):
        gap = " " if any(" " in example.strip() for example in alike) else ""
        pieces = [example.split() if gap else list(example) for example in alike]
        return gap.join(_drawn(pieces, rng))
    if isinstance(value, list | set | frozenset):
        return rebuilt(value, _drawn(list(map(members, alike)), rng))
    return rng.choice(alike or [value])


def _drawn(examples: list[list[Any]], rng: Random) -> list[Any]:
    pool = [piece for pieces in examples for piece in pieces]
    length = len(rng.choice(examples)) if pool else 0
    if max(map(len, examples), default=0) > 1:
        length = min(max(length, rng.randint(3, 5)), 12)
    return rng.sample(pool, length) if length <= len(pool) else rng.choices(pool, k=length)
