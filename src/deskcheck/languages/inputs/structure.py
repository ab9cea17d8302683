"""The structure that all of a program's examples share, and the mending of values to keep it.

A rule is a function that edits a list of values until they obey it. So a rule holds of an example
if it leaves the example alone, and that is how rules are found.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any

from deskcheck.languages.drafts import (
    SEQUENCES,
    SIZED,
    Draft,
    Values,
    frozen,
    members,
    parts_of,
    rebuilt,
)
from deskcheck.languages.inputs.neighbours import CHARACTER_CLASSES

Rule = Callable[[list[Any]], None]
_MOST_SLOTS = 16  # rules between slots are sought among this many
_COINCIDENCE = 100  # an order counts where chance would give it less than once in this many


@dataclass(frozen=True)
class Structure:
    same_length: tuple[tuple[int, ...], ...] = ()  # groups of slots
    rules: tuple[Rule, ...] = ()
    counts: frozenset[int] = frozenset()  # the slots that only state another's size

    def mend(self, draft: Draft, edited: int) -> Draft | None:
        """The other slots follow the `edited` one. None if the rules cannot all be met."""
        values = list(draft.values)
        for group in self.same_length:
            length = len(values[edited if edited in group else group[0]])
            for slot in group:
                values[slot] = resized(values[slot], length)
            if any(len(values[slot]) != length for slot in group):
                return None
        for rule in self.rules:
            rule(values)
        mended = tuple(values)
        return Draft(draft.form, mended) if all(_holds(r, mended) for r in self.rules) else None


def shared_structure(examples: Sequence[Values]) -> Structure:
    """The examples all have one form."""
    columns = list(zip(*examples, strict=True))[:_MOST_SLOTS]
    types = {i: type(c[0]) for i, c in enumerate(columns) if len(set(map(type, c))) == 1}
    sequences = [slot for slot, kind in types.items() if kind in SEQUENCES]
    integers = [slot for slot, kind in types.items() if kind is int]

    def first_holding(candidates: Iterator[Rule]) -> list[Rule]:
        holding = (r for r in candidates if all(_holds(r, values) for values in examples))
        return list(islice(holding, 1))

    rules = [r for slot in sequences for r in first_holding(_shapes(slot, columns[slot]))]
    counts = {s: first_holding(_counts(s, sequences, columns)) for s in integers}
    rules += [rule for found in counts.values() for rule in found]
    free = [slot for slot in types if not counts.get(slot)]
    for slot in free:
        rules += first_holding(_orders(slot, columns[slot]))
        rules += first_holding(_ranges(slot, sequences, integers, columns))
        rules += first_holding(_alphabets(slot, columns[slot]))
    lengths = {slot: tuple(map(len, columns[slot])) for slot in sequences}
    groups = {
        length: tuple(slot for slot in sequences if lengths[slot] == length)
        for length in lengths.values()
        if sum(length) >= 3 and max(length) > 1
    }
    return Structure(
        tuple(group for group in groups.values() if len(group) > 1),
        tuple(rules),
        frozenset(slot for slot, found in counts.items() if found),
    )


def resized(sequence: Any, length: int) -> Any:
    """Cut short, or lengthened with its own items. An empty one stays empty."""
    items = islice(cycle(sequence), length)
    return "".join(items) if isinstance(sequence, str) else type(sequence)(items)


def _holds(rule: Rule, values: Values) -> bool:
    edited = list(values)
    rule(edited)
    return all(a is b or frozen(a) == frozen(b) for a, b in zip(edited, values, strict=True))


def _is_table(value: Any) -> bool:
    return not isinstance(value, str) and all(isinstance(row, SEQUENCES) for row in value)


def _shapes(slot: int, column: Values) -> Iterator[Rule]:
    rows = [row for value in column for row in members(value)]
    if len(rows) < 2 or not all(map(_is_table, column)) or max(map(len, column)) < 2:
        return
    if len(set(map(len, rows))) == 1:
        yield partial(_rectangle, slot, lambda table: len(rows[0]))
    yield partial(_rectangle, slot, len)
    yield partial(_rectangle, slot, lambda table: len(table[0]))


def _rectangle(slot: int, width: Callable[[Any], int], values: list[Any]) -> None:
    table = values[slot]
    if table and _is_table(table):
        filled = [row or max(table, key=len) for row in table]
        values[slot] = rebuilt(table, [resized(row, width(table)) for row in filled])


def _counts(slot: int, sequences: list[int], columns: list[Values]) -> Iterator[Rule]:
    """`n == len(xs)`, `m == len(grid[0])`, and the `n == len(edges) + 1` of a tree."""
    if max(columns[slot]) < 2:
        return
    for other in sequences:
        yield partial(_count, slot, other, len)
    for other in sequences:
        if all(map(_is_table, columns[other])) and len(set(columns[slot])) > 1:
            yield partial(_count, slot, other, _width)
    for other in sequences if len(set(columns[slot])) > 1 else ():
        yield partial(_count, slot, other, lambda items: len(items) + 1)


def _width(table: Any) -> int:
    return len(table[0]) if table and _is_table(table) else 0


def _count(slot: int, other: int, size: Callable[[Any], int], values: list[Any]) -> None:
    values[slot] = size(values[other])


def _orders(slot: int, column: Values) -> Iterator[Rule]:
    if not isinstance(column[0], list | tuple):
        return
    items = [item for value in column for item in value]
    if len(items) >= 3 and all(_is_edge(item) for item in items):
        for first in (0, 1):
            yield partial(_tree, slot, first)
    orders = math.prod(math.factorial(min(len(set(map(frozen, v))), 8)) for v in column)
    if orders < _COINCIDENCE or not _comparable(items):
        return
    for descending in (False, True):
        yield partial(_sorted, slot, descending)
    for first in (0, 1) if len(column) > 1 and type(items[0]) is int else ():
        yield partial(_permutation, slot, first)


def _comparable(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    return kinds <= {str} or (kinds <= {int, float} and all(item == item for item in items))


def _sorted(slot: int, descending: bool, values: list[Any]) -> None:
    if _comparable(values[slot]):
        values[slot] = rebuilt(values[slot], sorted(values[slot], reverse=descending))


def _permutation(slot: int, first: int, values: list[Any]) -> None:
    items = values[slot]
    if _comparable(items):
        order = sorted(range(len(items)), key=items.__getitem__)
        rank = {index: first + place for place, index in enumerate(order)}
        values[slot] = rebuilt(items, [rank[index] for index in range(len(items))])


def _is_edge(item: Any) -> bool:
    return isinstance(item, list | tuple) and [type(end) for end in item] == [int, int]


def _tree(slot: int, first: int, values: list[Any]) -> None:
    """The edges join nodes numbered from `first` into one tree; one that cannot is moved."""
    edges = list(values[slot])
    if not all(map(_is_edge, edges)):
        return
    group = list(range(len(edges) + 1))
    for index, edge in enumerate(edges):
        a, b = ((end - first) % len(group) for end in edge)
        if group[a] == group[b]:
            b = next(node for node, joined in enumerate(group) if joined != group[a])
        group = [group[a] if joined == group[b] else joined for joined in group]
        edges[index] = rebuilt(edge, (a + first, b + first))
    values[slot] = rebuilt(values[slot], edges)


def _ranges(
    slot: int, sequences: list[int], integers: list[int], columns: list[Values]
) -> Iterator[Rule]:
    """Indexes stay inside what they index, and `low <= high`."""
    numbers = [[p for p in parts_of(value) if type(p) is int] for value in columns[slot]]
    seen = [number for found in numbers for number in found]
    if len(seen) < 2 or min(seen) < 0:
        return
    scalar = slot in integers
    for other, less in ((o, less) for less in (1, 0) for o in (*sequences, *integers)):
        sizes = [_size(value) - less for value in columns[other]]
        # Small numbers are below most things by chance, so a list must touch its bound.
        touches = any(size in found for size, found in zip(sizes, numbers, strict=True))
        if (other != slot and not less) if scalar else touches and len(numbers) > 1:
            yield partial(_within, slot, other, min(1, min(seen), 1 - less), less)


def _size(value: Any) -> int:
    return len(value) if isinstance(value, SIZED) else int(value)


def _within(slot: int, other: int, low: int, less: int, values: list[Any]) -> None:
    high = _size(values[other]) - less

    def inside(number: int) -> int:
        if high < low:
            return number + 1  # nothing fits: by never settling, the rule refuses these values
        if type(values[slot]) is int:
            return min(max(number, low), high)
        return low + (number - low) % (high - low + 1)

    values[slot] = _mapped(values[slot], int, inside)


def _alphabets(slot: int, column: Values) -> Iterator[Rule]:
    text = "".join(p for value in column for p in parts_of(value) if isinstance(p, str))
    seen = set(text)
    if len(text) < max(6, 2.5 * len(seen)) or len(seen) > 6:  # too few repeats to be all there is
        seen.update(*(kind for kind in CHARACTER_CLASSES if seen & set(kind)))
    if seen:
        yield partial(_spelled, slot, "".join(sorted(seen)))


def _spelled(slot: int, alphabet: str, values: list[Any]) -> None:
    def respelled(text: str) -> str:
        return "".join(c if c in alphabet else alphabet[ord(c) % len(alphabet)] for c in text)

    values[slot] = _mapped(values[slot], str, respelled)


def _mapped(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if type(value) is kind:
        return change(value)
    items = members(value)
    return rebuilt(value, [_mapped(item, kind, change) for item in items]) if items else value
