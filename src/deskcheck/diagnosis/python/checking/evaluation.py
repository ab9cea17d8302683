"""Finds what a claim's subject really is: by looking in the trace, or else in the sandbox."""

import ast
from collections.abc import Iterable, Mapping, Sized
from functools import cache
from importlib.resources import files

from deskcheck.diagnosis.python.checking.run import Execution, Window
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, value_of
from deskcheck.diagnosis.python.reading.terms import is_literal, parse
from deskcheck.languages.python.parsing import names_in
from deskcheck.sandbox.protocol import Execute, Request

Readings = list[tuple[int, object]]
"""The values that an expression has, each with the step from which it has it."""

_State = tuple[tuple[str, int], ...]  # names, each with the number of its value's text
_States = list[tuple[int, _State]]
_Lookup = tuple[str, _State]

_MAX_STATES = 150  # an expression with more in its window is left unchecked
_BATCH_CHARS = 150_000
_MAX_BATCHES = 4


@cache
def _probe() -> str:
    return files(__package__).joinpath("probe.py").read_text()


class Evaluator:
    """`want` each expression, `settle` once, then `readings`. Unwanted ones are only looked up."""

    def __init__(self, run: Execution) -> None:
        self.run = run
        self._texts: dict[str, int] = {}
        self._lookups: dict[_Lookup, str | None] = {}
        self._looked_up: dict[tuple[str, tuple[tuple[int, int], ...]], Readings | None] = {}
        self._states: dict[tuple[frozenset[str], tuple[tuple[int, int], ...]], _States] = {}

    def want(self, expression: str, window: Window = ()) -> None:
        if self._look_up(expression, window) is None:
            for _, state in self._states_for(expression, window):
                self._lookups.setdefault((expression, state), None)

    def readings(self, expression: str, window: Window = ()) -> Readings:
        """Empty where the expression could not be evaluated."""
        if (found := self._look_up(expression, window)) is not None:
            return found
        texts = (
            (step, self._lookups.get((expression, state)))
            for step, state in self._states_for(expression, window)
        )
        return [(step, self.run.value(text)) for step, text in texts if text is not None]

    def settle(self, execute: Execute) -> None:
        batches = list(self._batches())[:_MAX_BATCHES]
        requests = [Request(_probe(), "evaluate", arguments) for _, arguments in batches]
        for (keys, _), outcome in zip(batches, execute(requests) if requests else [], strict=True):
            results = value_of(outcome.value or "")
            if isinstance(results, list) and len(results) == len(keys):
                for key, result in zip(keys, results, strict=True):
                    self._lookups[key] = result if isinstance(result, str) else None

    def _batches(self) -> Iterable[tuple[list[_Lookup], str]]:
        texts, keys, size = list(self._texts), [], 0
        used: dict[int, str] = {}
        for number, key in enumerate(self._lookups, 1):
            fresh = {place: texts[place] for _, place in key[1] if place not in used}
            used |= fresh
            keys.append(key)
            size += len(repr(key)) + sum(map(len, fresh.values()))
            if size > _BATCH_CHARS or number == len(self._lookups):
                yield keys, f"{used!r}, {keys!r}"
                keys, size, used = [], 0, {}

    def _states_for(self, expression: str, window: Window) -> _States:
        node = parse(expression)
        if node is None or names_in(node) & self.run.source.functions.keys():
            return []
        bound = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and _is_stored(n)}
        names = (names_in(node) & self.run.source.variables) - bound
        if not names:
            return [(0, ())]
        key = (names, tuple(window))
        if key not in self._states:
            self._states[key] = self._gather_states(sorted(names), window)
        return self._states[key]

    def _gather_states(self, names: list[str], window: Window) -> _States:
        run = self.run
        states: _States = []
        for first, last in window:
            changes = (step for name in names for step, _ in run.history(name, [(first, last)]))
            steps = sorted({max(step, first) for step in changes})
            if len(states) + len(steps) > _MAX_STATES:
                return []
            for step in steps:
                texts = {name: text for name in names if (text := run.text_at(name, step))}
                places = {n: self._texts.setdefault(t, len(self._texts)) for n, t in texts.items()}
                states.append((step, tuple(places.items())))
        return states

    def _look_up(self, expression: str, window: Window) -> Readings | None:
        key = (expression, tuple(window))
        if key not in self._looked_up:
            node = parse(expression)
            self._looked_up[key] = None if node is None else self._follow(node, window)
        return self._looked_up[key]

    def _follow(self, node: ast.expr, window: Window) -> Readings | None:
        """A literal, a variable, an item or length of one, or a call that the trace holds."""
        run = self.run
        match node:
            case ast.Name(id=name) if name in run.source.variables:
                return [(step, run.value(text)) for step, text in run.history(name, window)]
            case _ if is_literal(node):
                return [(0, _literal(node))]
            case ast.Subscript(value=owner, slice=index) if is_literal(index) and names_in(owner):
                found, key = self._follow(owner, window), _literal(index)
                return found and [(step, _item(value, key)) for step, value in found]
            case ast.Call(func=ast.Name(id="len"), args=[ast.Name() as owner]):
                found = self._follow(owner, window)
                return found and [
                    (step, len(value) if isinstance(value, Sized) else NO_VALUE)
                    for step, value in found
                ]
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in run.source.functions:
                return self._calls(name, arguments)
        return None

    def _calls(self, name: str, arguments: list[ast.expr]) -> Readings:
        run = self.run
        stated = [_literal(one) if is_literal(one) else NO_VALUE for one in arguments]
        return [
            (call.last, run.value(call.value))
            for call in run.calls
            if call.function == name
            and len(call.arguments) >= len(stated)
            and all(
                value is NO_VALUE or agrees(run.value(text), value)
                for text, value in zip(call.arguments.values(), stated, strict=False)
            )
        ]


def _is_stored(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def _literal(node: ast.expr) -> object:
    return node.value if isinstance(node, ast.Constant) else value_of(ast.unparse(node))


def _item(owner: object, key: object) -> object:
    try:
        return owner[key] if isinstance(owner, str | list | tuple | Mapping) else NO_VALUE  # type: ignore[index, call-overload]
    except (LookupError, TypeError):
        return NO_VALUE
