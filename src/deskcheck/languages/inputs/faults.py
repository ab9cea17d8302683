"""Ways to spoil a valid input. Only running it shows whether a spoiled one raises."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from random import Random
from typing import Any

from deskcheck.languages.drafts import SIZED, Draft, InputKit, is_number, members, rebuilt

Spoiled = tuple[str, str]  # the fault's name, and the input
Spoil = Callable[[Any, Random], list[Any]]


def spoiled(kit: InputKit, arguments: str, script: bool, rng: Random) -> Iterator[Spoiled]:
    """Takes the kinds of fault in turn, so that the first few are varied."""
    kinds = _spoiled_stdin(kit, arguments, rng) if script else _spoiled_call(kit, arguments, rng)
    for texts in kinds.values():
        rng.shuffle(texts)
    for turn in zip_longest(*kinds.values()):
        yield from ((k, text) for k, text in zip(kinds, turn, strict=True) if text is not None)


def is_mistyped(draft: Draft | None, examples: Sequence[Draft]) -> bool:
    """Whether it has a type where no example does, which shows without reading the program."""
    alike = [example for example in examples if draft and example.form == draft.form]
    if not (draft and alike):
        return bool(examples)
    for slot, value in enumerate(draft.values):
        known = {found for example in alike for found in _types(example.values[slot])}
        known |= {(depth, int) for depth, kind in known if kind is float}
        depths = {depth for depth, _ in known}
        if any(depth in depths for depth, _ in set(_types(value)) - known):
            return True
    return False


def _types(value: Any, depth: int = 0) -> Iterator[tuple[int, type]]:
    yield depth, type(value)
    for member in members(value):
        yield from _types(member, depth + 1)


def _spoiled_call(kit: InputKit, arguments: str, rng: Random) -> dict[str, list[str]]:
    if (draft := kit.take_apart(arguments)) is None:
        return {}
    kinds = {
        kind: [
            draft.having(slot, bad).text
            for slot, value in enumerate(draft.values)
            for bad in spoil(value, rng)
        ]
        for kind, spoil in _SPOILERS.items()
    }
    return kinds | kit.miscalled(arguments, rng)


def _wrong_type(value: Any, rng: Random) -> list[Any]:
    match value:
        case bool() | None:
            return ["yes", []]
        case int():
            return [str(value), [value], value % 1000 + 0.5, rng.choice((math.inf, math.nan))]
        case float() | complex():
            return [str(value), [value]]
        case str():
            keyed = dict.fromkeys(value[:12], 1)
            return [rng.randint(2, 99), list(value[:4]), value.encode("ascii", "replace"), keyed]
        case dict():
            return [list(value), len(value)]
        case list():
            return [rng.randint(2, 99), "abc", tuple(value), dict(enumerate(value[:4], 1))]
    return [rng.randint(2, 99), "abc"]


def _in_a_member(spoil: Spoil) -> Spoil:
    def spoil_member(value: Any, rng: Random) -> list[Any]:
        items = members(value)
        if not items or isinstance(value, set | frozenset):
            return []
        at = rng.randrange(len(items) // 2, len(items))  # late, so that the run gets under way
        bad = [*spoil(items[at], rng), *spoil_member(items[at], rng)]
        return [rebuilt(value, [*items[:at], item, *items[at + 1 :]]) for item in bad]

    return spoil_member


def _anywhere(spoil: Spoil) -> Spoil:
    return lambda value, rng: [*spoil(value, rng), *_in_a_member(spoil)(value, rng)]


def _out_of_range(value: Any, rng: Random) -> list[Any]:
    if is_number(value):
        far = rng.randint(20, 99)
        beyond = (10**4, 10**20) if type(value) is int else (math.inf, math.nan, 1e308)
        return [type(value)(number) for number in (0, -1, far, -far, *beyond)]
    return [type(value)()] if isinstance(value, SIZED) else []


def _malformed(value: Any, rng: Random) -> list[Any]:
    if isinstance(value, str) and value:
        at = rng.randrange(len(value))
        stray = rng.choice("?#x{ \xe9")
        cut = value[: len(value) // 2], value[0]
        return [value[:at] + stray + value[at + 1 :], value + stray, stray + value, *cut]
    if isinstance(value, dict):
        return [{k: v for k, v in value.items() if k is not key} for key in list(value)[:3]]
    if isinstance(value, list | tuple) and len(value) > 1:
        return [value[:-1], value[:1], rebuilt(value, [*value, value[-1]])]
    return []


_SPOILERS: dict[str, Spoil] = {
    "out of range": _anywhere(_out_of_range),
    "malformed": _anywhere(_malformed),
    "wrong type": _wrong_type,
    "wrong member type": _in_a_member(_wrong_type),
    "none": _anywhere(lambda value, rng: [None]),
}


def _spoiled_stdin(kit: InputKit, arguments: str, rng: Random) -> dict[str, list[str]]:
    lines = [line.split() for line in (kit.stdin_of(arguments) or "").splitlines()]
    places = [(row, at) for row, words in enumerate(lines) for at in range(len(words))]
    places = rng.sample(places, min(len(places), 6))

    def written(rows: list[list[str]]) -> str:
        return kit.quoted("".join(" ".join(words) + "\n" for words in rows))

    def with_words(change: Callable[[str], list[str]]) -> list[str]:
        changed = [
            (row, [*lines[row][:at], *change(lines[row][at]), *lines[row][at + 1 :]])
            for row, at in places
        ]
        return [written([*lines[:row], words, *lines[row + 1 :]]) for row, words in changed]

    return {
        "wrong type": with_words(
            lambda word: [rng.choice(("x", "2.5")) if word.isdigit() else "7"]
        ),
        "out of range": with_words(lambda word: [rng.choice(("0", "-1", "99"))]),
        "malformed": with_words(lambda word: rng.choice(([], [word, word], [word[:-1] or "?"]))),
        "missing line": [written(lines[:-1]), written([])],
    }
