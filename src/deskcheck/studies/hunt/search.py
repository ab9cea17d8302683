"""One program's hunt on one model. Each round follows from the verdicts so far and from the seed
alone, so a hunt that is played again from stored answers asks the same questions."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from deskcheck.identity import digest
from deskcheck.records import Case, Problem, Question, Verdict
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.hunt.exploring import Explorer, promise
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.pool import Feature, Pool, Reach, Workshop
from deskcheck.studies.notation import tolerant
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.studies.per_problem import under_one_setup
from deskcheck.studies.tools.styles import ToolStyle, in_style
from deskcheck.truth import own_cases

CONFIRMING = 3  # wrong answers among the fresh samples, which must come before
_DISMISSING = 2  # this many others
_EXPLORED_AT_ONCE, _TRIED_AT_ONCE = 6, 3
_FOR_A_PARTNER = 3  # questions that shrinking leaves
_DRY_ROUNDS = 2
_FIRST_GROWTHS = 3
_REWRITTEN_ONE_IN = _RAISING_ONE_IN = 4


@dataclass(eq=False)
class _Asked:
    """A call, with the verdict on each of its samples. The first is why it drew attention, so only
    the later ones are evidence."""

    reach: Reach
    case: Case
    features: frozenset[Feature]
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def variant(self) -> str:
        return self.case.program.variant

    @property
    def lacks(self) -> int:
        """Wrong answers, before it is confirmed."""
        return max(0, CONFIRMING - self.verdicts[1:].count(Verdict.WRONG))

    @property
    def fails(self) -> bool:
        """Confirmed, or still to be."""
        others = sum(verdict is not Verdict.WRONG for verdict in self.verdicts)
        return self.verdicts[:1] == [Verdict.WRONG] and others < _DISMISSING

    @property
    def passes(self) -> bool:
        return set(self.verdicts) == {Verdict.CORRECT}


@dataclass
class _Find:
    failing: _Asked  # always confirmed
    passing: _Asked | None = None
    smaller: list[_Asked] = field(default_factory=list)
    shrinking: bool = True
    dry_rounds: int = 0


class Hunt:
    def __init__(self, options: Options, style: Style, tools: ToolStyle | None, pool: Pool) -> None:
        self._left, self._style, self._tools, self._pool = options.budget, style, tools, pool
        self._original = pool.problem.program.variant
        self._asked: dict[tuple[str, str], _Asked | None] = {}  # None if it has no steady outcome
        self._waiting: list[_Asked] = []
        self._finds: list[_Find] = []
        self._open: _Find | None = None
        self._explored = 0

    @classmethod
    def of(
        cls,
        problem: Problem,
        options: Options,
        style: Style,
        tools: ToolStyle | None,
        seed: int,
        execute: Execute,
    ) -> "Hunt":
        problem = replace(under_one_setup(problem)[0], spares=())
        hunt = cls(options, style, tools, Pool(problem, seed))
        cases = [] if problem.only_effects else list(own_cases(problem, execute))
        if cases := [case for case in cases if isinstance(case, Case)]:
            shop = Workshop(hunt._pool, execute)
            shop.begin(cases, options.rewrites)
            for _ in range(_FIRST_GROWTHS):
                shop.grow()
        return hunt

    def step(self, verdicts: Sequence[Verdict], execute: Execute) -> list[Question]:
        """Takes the verdicts on the last round, and gives the next. An empty one is the end."""
        for asked, verdict in zip(self._waiting, verdicts, strict=True):
            asked.verdicts.append(verdict)
        self._waiting = self._next(Workshop(self._pool, execute))
        self._left -= len(self._waiting)
        return [
            self._question(asked, len(asked.verdicts) + self._waiting[:place].count(asked))
            for place, asked in enumerate(self._waiting)
        ]

    def record(self) -> Iterator[Question]:
        """Every question that has been answered. Those of a find say so in their details."""
        sides: dict[_Asked, list[dict[str, object]]] = {}
        unfinished = [self._open] if self._open and not self._is_known(self._open.failing) else []
        for find in self._finds + unfinished:
            pair = {"failing": find.failing, "passing": find.passing}
            calls = [one and (one.case.program.code, one.case.input) for one in pair.values()]
            label = self._tools.label if self._tools else self._style.name
            name = digest(self._pool.problem.program.problem, label, calls)[:12]
            for side, asked in pair.items():
                if asked:
                    more = self._difference(find) if side == "failing" else {}
                    sides.setdefault(asked, []).append({"weakness": name, "side": side, **more})
        for asked in self._calls():
            for details in sides.get(asked, [{}]):
                for sample in range(len(asked.verdicts)):
                    yield self._question(asked, sample, details)

    def _next(self, shop: Workshop) -> list[_Asked]:
        while True:
            if find := self._open:
                if wanted := self._shrink(find, shop) or self._pair(find, shop):
                    return wanted
                if not self._is_known(find.failing):
                    self._finds.append(find)
                self._open = None
            leads = [one for one in self._calls() if one.fails and not self._is_known(one)]
            leads = [one for one in leads if one.lacks <= self._left]
            if not leads:
                return self._explore(shop)
            lead = min(leads, key=lambda one: (one.lacks, self._size(one)))
            if lead.lacks:
                return self._confirm(lead)
            self._open = _Find(lead)

    def _explore(self, shop: Workshop) -> list[_Asked]:
        """New calls, away from what marks the finds so far."""
        room = min(_EXPLORED_AT_ONCE, self._left - CONFIRMING)
        if room > 0 and self._explored:
            shop.grow([one.reach.input for one in self._calls() if Verdict.WRONG in one.verdicts])
        explorer = Explorer(self._pool.examples, (c.reach for c in self._calls() if not c.fails))
        known = frozenset().union(*(self._suspects(find.failing) for find in self._finds))
        rewrites = [name for name in self._pool.programs if _of_rewrite(name) not in known][1:]
        fresh = [reach for reach in self._pool if known.isdisjoint(reach.features)]
        chosen: list[_Asked] = []
        while len(chosen) < room:
            turn, rest = divmod(self._explored + 1, _REWRITTEN_ONE_IN)
            variants = [self._original, *rewrites]
            if rewrites and not rest:
                variants.insert(0, rewrites[(turn - 1) % len(rewrites)])
            # One of the data set's own calls goes first, as the partner of last resort.
            among = fresh if self._asked else self._pool.examples
            raising = sum(bool(one.reach.raises) for one in self._calls())
            if raising * _RAISING_ONE_IN > self._explored:
                among = [one for one in among if not one.raises] or among
            for variant in variants:
                if free := [one for one in among if (variant, one.input) not in self._asked]:
                    break
            else:
                break
            if asked := self._call(variant, explorer.best(free, broad=rest % 2 == 0), shop):
                chosen.append(asked)
                explorer.note(asked.reach)
                self._explored += 1
        return chosen

    def _confirm(self, asked: _Asked) -> list[_Asked]:
        """Two samples are enough to dismiss it, so no more are asked at once."""
        return [asked] * min(asked.lacks, _DISMISSING)

    def _shrink(self, find: _Find, shop: Workshop) -> list[_Asked]:
        """Goes down on single failures, and confirms only the last."""
        if not find.shrinking:
            return []
        least = min([find.failing, *(one for one in find.smaller if one.fails)], key=self._size)
        find.failing = find.failing if least.lacks else least
        latest = find.smaller[-_TRIED_AT_ONCE:]
        find.dry_rounds = find.dry_rounds + 1 if latest and least not in latest else 0
        room = min(_TRIED_AT_ONCE, self._left - CONFIRMING - _FOR_A_PARTNER)
        if room > 0 and find.dry_rounds < _DRY_ROUNDS and (below := self._below(least, room, shop)):
            find.smaller += below
            return below
        if 0 < least.lacks <= self._left:
            return self._confirm(least)
        find.shrinking, find.dry_rounds = False, 0
        return []

    def _below(self, asked: _Asked, count: int, shop: Workshop) -> list[_Asked]:
        """The least call that keeps what sets this one apart, the safest step, and long steps."""
        reach, cleared = asked.reach, self._cleared()
        suspects = self._suspects(asked) & reach.features

        def kept(other: Reach) -> float:
            return promise(other.features & reach.features, cleared)

        below = [r for r in shop.smaller(reach) if (asked.variant, r.input) not in self._asked]
        below.sort(key=lambda one: kept(one) < kept(reach) / 3)
        deep = [shop.least(reach, suspects)] if suspects else []
        wanted = [*deep, *below[:1], *sorted(below, key=kept, reverse=True)[:1], *below[1:]]
        calls = [(self._original, reach), *((asked.variant, one) for one in wanted)]
        return self._first(calls, count, shop)

    def _pair(self, find: _Find, shop: Workshop) -> list[_Asked]:
        """Seeks the nearest call that the model gets right, and then asks that once more."""
        failing, suspects = find.failing, self._suspects(find.failing)
        passing = [
            one
            for one in self._calls()
            if one.passes and (one.variant == failing.variant or one.reach is failing.reach)
        ]
        best = find.passing = min(passing, key=lambda one: _apart(one.reach, failing), default=None)
        room = min(_TRIED_AT_ONCE, self._left - 1)
        if room > 0 and find.dry_rounds < _DRY_ROUNDS:
            find.dry_rounds += 1
            near = sorted(
                shop.near(failing.reach),
                key=lambda one: (len(one.features & suspects), _apart(one, failing)),
            )
            limit = _apart(best.reach, failing) if best else (math.inf, 0)
            nearer = [one for one in near if _apart(one, failing) < limit]
            wanted = [(self._original, failing.reach), *((failing.variant, r) for r in nearer)]
            if asked := self._first(wanted, room, shop):
                return asked
        return [best] if best and len(best.verdicts) < 2 and self._left else []

    def _first(self, calls: list[tuple[str, Reach]], count: int, shop: Workshop) -> list[_Asked]:
        found: list[_Asked] = []
        for variant, reach in calls:
            if len(found) < count and (variant, reach.input) not in self._asked:
                found += filter(None, [self._call(variant, reach, shop)])
        return found

    def _call(self, variant: str, reach: Reach, shop: Workshop) -> _Asked | None:
        case, rewrite = shop.case(variant, reach), {_of_rewrite(variant)}
        features = reach.features | (rewrite if variant != self._original else set())
        self._asked[variant, reach.input] = asked = _Asked(reach, case, features) if case else None
        return asked

    def _calls(self) -> Iterator[_Asked]:
        return filter(None, self._asked.values())

    def _cleared(self) -> Counter[Feature]:
        """In how many calls that have it the model was right."""
        return Counter(feature for one in self._calls() if one.passes for feature in one.features)

    def _suspects(self, asked: _Asked) -> frozenset[Feature]:
        """What it has that no call has on which the model was right."""
        return asked.features.difference(self._cleared())

    def _is_known(self, asked: _Asked) -> bool:
        """After a find that ends alike, a call needs a mark of its own, and none of that find's."""
        alike = [f.failing for f in self._finds if f.failing.reach.raises == asked.reach.raises]
        marks = (self._suspects(earlier) & asked.features for earlier in alike)
        distinct = self._suspects(asked) and any(one.passes for one in self._calls())
        return bool(alike) and (any(marks) or not distinct)

    def _size(self, asked: _Asked) -> tuple[object, ...]:
        return asked.variant != self._original, *asked.reach.size

    def _difference(self, find: _Find) -> dict[str, object]:
        """Lines are counted in the original, so they are not given for a rewrite."""
        ours, theirs = find.failing.reach, find.passing and find.passing.reach
        if not theirs or find.failing.variant != self._original:
            return {"lines": [], "operations": []}
        code = self._pool.problem.program.code.split("\n")
        lines = [n for n in sorted(theirs.unreached - ours.unreached) if code[n - 1].strip()]
        # The likeliest cause is what no right answer shares, and then what few inputs do.
        cleared = self._cleared()
        common = Counter(f for one in self._pool for f in one.operations)
        only = sorted(ours.operations - theirs.operations, key=lambda o: (cleared[o], common[o], o))
        return {"lines": lines, "operations": [f"line {line}: {words}" for line, words in only]}

    def _question(
        self, asked: _Asked, sample: int, details: dict[str, object] | None = None
    ) -> Question:
        details = {"sample": sample, **(details or {})}
        question = output_question(tolerant(asked.case), self._style, details)
        return _salted(in_style(question, self._tools) if self._tools else question, "hunt")


def for_others(question: Question) -> Question | None:
    """A find's question, as the sweep's other models are asked it."""
    return _salted(question, "transfer") if "weakness" in question.details else None


def _salted(question: Question, stage: str) -> Question:
    """Each sample is a request of its own, and none is shared with another study."""
    salt = f"{stage}/{question.case.program.problem}/{question.details['sample']}"
    return replace(question, salt=salt)


def _of_rewrite(name: str) -> Feature:
    return 0, f"rewrite {name}"


def _apart(reach: Reach, asked: _Asked) -> tuple[int, float]:
    """The characters that must be edited, and then how many features only `asked` has.

    With none, the pair would explain nothing, so it loses a tie.
    """
    edits = SequenceMatcher(None, reach.input, asked.reach.input, autojunk=False).get_opcodes()
    changed = sum(max(b - a, d - c) for tag, a, b, c, d in edits if tag != "equal")
    return changed, len(asked.reach.features - reach.features) or math.inf
