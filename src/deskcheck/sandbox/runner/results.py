"""What a call gave, and what it did to its receiver and its arguments."""

from __future__ import annotations

from sys import gettrace, settrace

from .encoding import Encoder, NoText
from .objects import ancestors, class_members, class_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_ITEMS = 20  # of an iterator. The prompts state it, so it is part of what is asked
PRINTED = "printed"  # the subject that is no argument, and so comes with no backticks


class Result:
    """Writes values. It awaits a coroutine and reads iterators, which runs the program further."""

    def __init__(self, limits: tuple[int, int], tracing: Callable[..., Any] | None = None) -> None:
        self.limits, self.tracing = limits, tracing
        self.forms: set[str] = set()
        self.cut_short = False
        self._read: dict[int, tuple[object, list[object]]] = {}

    def awaited(self, value: Any) -> Any:
        if class_name(type(value)) not in ("coroutine", "async_generator"):
            return value
        self.forms.add("coroutine")

        async def first_items() -> Any:
            items = []
            async for item in value:
                items.append(item)
                if len(items) > MOST_ITEMS:
                    break
            return iter(items)

        run = __import__("asyncio").run
        return self._traced(run, value if hasattr(value, "cr_code") else first_items())

    def text(self, value: object) -> str:
        """Raises NoText, or whatever an iterator raises."""
        encoder = Encoder(*self.limits, read=self._items)
        try:
            text = encoder.whole(value)
        finally:
            self.forms |= encoder.forms
        # Two readers would differ on a generator that yields one list and keeps changing it.
        if "iterator" in encoder.forms and text != Encoder(*self.limits, self._items).whole(value):
            raise NoText(detail="an item changes after it is yielded")
        return text

    def natural(self, value: object, text: str) -> str:
        """With each object as its own repr, where that is stable and differs from `text`."""
        if not self.forms - {"coroutine", "iterator"}:
            return ""
        try:
            natural = Encoder(*self.limits, read=self._items, by_repr=True).whole(value)
        except Exception:
            return ""
        elided = natural.count("...") > text.count("...")  # as NumPy does to a long array
        return "" if natural == text or elided else natural

    def _items(self, iterator: Any) -> Any:
        """One at a time, so that an inner iterator is read before the outer one moves on."""
        if id(iterator) in self._read:
            yield from self._read[id(iterator)][1]
            return
        self.forms.add("iterator")
        items: list[object] = []
        self._read[id(iterator)] = iterator, items
        while (item := self._traced(next, iterator, self)) is not self:
            full = len(items) == MOST_ITEMS
            items.append(... if full else item)
            yield items[-1]
            if full:
                self.cut_short = True
                return

    def _traced(self, action: Callable[..., Any], *arguments: object) -> Any:
        before = gettrace()
        settrace(self.tracing)
        try:
            return action(*arguments)
        finally:
            self.tracing = gettrace()  # a tracer may have stopped itself
            settrace(before)


def subjects(function: Any, positional: Any, named: dict[str, object]) -> dict[str, object]:
    """The objects that a call can change, each under the words by which a question names it."""
    found = {}
    receiver = function if _is_callable_object(function) else getattr(function, "__self__", None)
    if receiver is not None and not isinstance(receiver, (type, type(__import__("sys")))):
        found["`self`"] = receiver
    try:
        parameters = __import__("inspect").signature(function).parameters.values()
        names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    except (TypeError, ValueError):
        names = []
    for index, argument in enumerate(positional):
        found[f"`{names[index]}`" if index < len(names) else f"argument {index + 1}"] = argument
    found.update({f"`{name}`": argument for name, argument in named.items()})
    distinct = {id(value): name for name, value in reversed(found.items())}
    return {name: value for name, value in found.items() if distinct[id(value)] == name}


def _is_callable_object(function: object) -> bool:
    calls = (class_members(kind).get("__call__") for kind in ancestors(type(function)))
    return not isinstance(function, type) and any(hasattr(call, "__code__") for call in calls)


def states(found: dict[str, object], limits: tuple[int, int]) -> list[tuple[Any, ...]]:
    """For each subject: its name, its text, its natural repr, its forms, and why it has no text."""
    written, shared = [], Result(limits)
    for name, value in found.items():
        shared.forms = set()
        try:
            written.append((name, shared.text(value), value, shared.forms, ""))
        except NoText as reason:
            written.append((name, "", value, set(), reason.detail or reason.reason))
        except Exception as error:
            written.append((name, "", value, set(), f"reading it raises {type(error).__name__}"))
    rows = []
    for name, text, value, forms, why in written:  # last, as a `__repr__` may change things
        shared.forms = forms
        rows.append((name, text, shared.natural(value, text), sorted(forms), why))
    return rows
