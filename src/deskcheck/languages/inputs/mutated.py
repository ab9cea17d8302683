"""Mutated inputs: neighbours of one input, of its types and about its size."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from deskcheck.identity import rng as seeded
from deskcheck.languages import outcome_text
from deskcheck.languages.drafts import MOST_STEPS, Draft, InputKit
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.space import drafts_of
from deskcheck.languages.inputs.structure import Structure, shared_structure
from deskcheck.languages.inputs.trials import Bench, KeptCases, Trial
from deskcheck.records import Case, Example, Problem
from deskcheck.sandbox.protocol import SCRIPT, Execute

_ROUNDS = 8
_ATTEMPTS = 60  # edits tried for each input wanted; these cost no execution
_RAISING_SHARE = 0.2  # more than this are kept only where too few neighbours return
_MOST_EXAMPLES = 20


def mutated_cases(
    problem: Problem, case: Case, count: int, seed: int, execute: Execute
) -> list[Case]:
    """Up to `count` neighbours of the case's input, all different from it and from each other.

    Those that take a new branch come first, then those with a new outcome.
    """
    bench, kept = Bench(problem, execute), KeptCases()
    trials = mutation_trials(problem, case, count, seed, bench, kept)
    raising_room = round(count * _RAISING_SHARE)

    def rank(trial: Trial) -> tuple[object, ...]:
        surplus = bool(trial.traits) and kept.traits["raises"] >= raising_room
        return not surplus, *kept.novelty(trial)

    bench.keep_from(trials, count, kept, rank, lambda trial: not trial.outcome.raises)
    return kept.cases


def mutation_trials(
    problem: Problem, case: Case, count: int, seed: int, bench: Bench, kept: KeptCases
) -> Iterator[list[Trial]]:
    """Batches of neighbours that have been run, each further from the original than the last."""
    bench.is_new(case.input)
    original = bench.run([Example(case.input)], MOST_STEPS)
    for trial in original:
        kept.note(trial)
    steps = min(MOST_STEPS, 1000 + 4 * original[0].outcome.steps) if original else MOST_STEPS
    longest = 200 + 4 * len(outcome_text(case.outcome))
    rng = seeded("mutated", seed, problem.program.problem, case.input)
    texts = filter(
        bench.is_new, _neighbours(problem, bench.kit, case.input, count * _ATTEMPTS, rng)
    )
    for _ in range(_ROUNDS):
        batch = [Example(text, kind="mutated") for text in islice(texts, count + count // 2 + 1)]
        if not batch:
            return
        yield [
            Trial(t.example, t.outcome, frozenset(["raises"] if t.outcome.raises else []))
            for t in bench.run(bench.allowed(batch), steps)
            if len(outcome_text(t.outcome)) <= longest
        ]


def _neighbours(
    problem: Problem, kit: InputKit, arguments: str, attempts: int, rng: Random
) -> Iterator[str]:
    original, structure = _starting_point(problem, kit, arguments)
    if original is None or not original.values:
        return
    size = len(original.text)
    slots = [slot for slot in range(len(original.values)) if slot not in structure.counts]
    for attempt in range(attempts):
        draft: Draft | None = original
        for _ in range(rng.randint(1, 3 + 8 * attempt // attempts)):
            slot = rng.choice(slots)
            draft = draft and structure.mend(neighbour(draft, slot, kit.constants, rng), slot)
        if draft and abs(len(text := draft.text) - size) <= max(8, size // 2):
            yield text


def _starting_point(
    problem: Problem, kit: InputKit, arguments: str
) -> tuple[Draft | None, Structure]:
    others = [e.input for e in problem.examples if e.kind == "regular" and e.input != arguments]
    drafts = drafts_of(problem, kit, [arguments, *others[:_MOST_EXAMPLES]])
    if (original := drafts.get(arguments)) is None:
        return None, Structure()
    alike = [draft.values for draft in drafts.values() if draft.form == original.form]
    # One call cannot tell structure from coincidence, but a script's counts are rarely chance.
    known = len(alike) > 1 or problem.program.entry_point == SCRIPT
    return original, shared_structure(alike) if known else Structure()
