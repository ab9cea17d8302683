"""The calls that were recorded, and which of them are fair and worth asking."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from deskcheck.datasets.mining.modules import Modules, SourceStatement
from deskcheck.errors import Unusable
from deskcheck.languages.python.parsing import names_in, parse_module
from deskcheck.languages.python.references import bound_by
from deskcheck.languages.python.syntax import Function, text_of
from deskcheck.languages.python.values.literals import STRING

_FOR_BRANCHES, _MOST_RAISING = 4, 2  # calls of a function: beyond its quota, and within it
_MOST_CALL_CHARACTERS = 600
_MOST_RESULT_CHARACTERS = 500
_MOST_STEPS = 1000
_MOST_LONG_FLOATS = 4  # in the arguments
_LONG_FLOAT = re.compile(r"\d+\.\d{10,}(?:e[-+]\d+)?")
_NOISE = 1e-12  # what rounding leaves of a zero
_EMPTY = re.compile(r"(?:iter\()?(?:\[\]|\(\)|\{\}|''|0|False)\)?")
# Each of these gives the same on every run here, but the code shown does not say what.
_UNKNOWABLE = {
    "it depends on the machine": re.compile(
        r"\bsys\.(?:platform|version|hexversion|implementation|byteorder|argv|path|prefix|executable"
        r"|modules|flags|getsizeof|_getframe)|\bos\.(?:environ|getenv|name|uname|cpu_count)\b"
        r"|(?<![\w.])(?:platform|sysconfig|locale)\.\w+\("
        r"|\btime\.(?:tzname|timezone|altzone|daylight|mktime)\b|\.expanduser\(|\.astimezone\(\)"
    ),
    "it depends on a solver's choice of signs": re.compile(r"linalg\.(?:eig\w*|svd|qr)\("),
    "it needs a hash worked out": re.compile(
        r"\b(?:hashlib|hmac|zlib)\.|\b(?:hash|md5|sha\d+|crc32)\("
    ),
}

Arc = tuple[str, int, int]


@dataclass(frozen=True)
class MinedCall:
    function: SourceStatement
    setup: str
    entry_point: str
    input: str
    result: str  # a value's text, or `raises Class`
    effects: Mapping[str, str]
    given: Sequence[str | None]  # the texts of its receiver and arguments
    direct: bool  # a test made it, and not the repository's own code
    steps: int
    arcs: frozenset[Arc]
    run_lines: frozenset[tuple[str, int]]  # by the set-up lines too
    ran: frozenset[SourceStatement]

    @classmethod
    def of(cls, row: Mapping[str, Any], function: SourceStatement, modules: Modules) -> Self:
        ran = (modules.at(path).at(line) for path, line in row["ran"])
        return cls(
            function,
            _tidied(row["setup"], f"{row['entry_point']}({row['input']})"),
            row["entry_point"],
            row["input"],
            row["result"],
            row["effects"],
            row["given"],
            row["direct"],
            row["steps"],
            frozenset(map(tuple, row["arcs"])),
            frozenset((path, line) for path, _, line in (*row["arcs"], *row["other_arcs"])),
            frozenset([function, *filter(None, ran)]),
        )

    @property
    def text(self) -> str:
        return f"{self.entry_point}({self.input})"

    @property
    def only_effects(self) -> bool:
        return self.result == "None"

    @property
    def outcome(self) -> str:
        return str(self.effects) if self.only_effects else self.result


def _long_floats(text: str) -> list[float]:
    return [float(number) for number in _LONG_FLOAT.findall(re.sub(STRING, "", text))]


def check(call: MinedCall, modules: Modules) -> None:
    """Raises Unusable if it is not worth asking."""
    if len(call.setup) + len(call.text) > _MOST_CALL_CHARACTERS:
        raise Unusable("the arguments are too long")
    if len(call.outcome) > _MOST_RESULT_CHARACTERS:
        raise Unusable("the result is too long")
    if call.steps > _MOST_STEPS:
        raise Unusable("the call runs too long to follow")
    floats = _long_floats(f"{call.setup}\n{call.text}")
    if len(floats) > _MOST_LONG_FLOATS or any(size < _NOISE for size in floats):
        raise Unusable("the arguments are long floats, or rounding noise")
    # What a set or a dict makes of an object's own hash does not show.
    hashing = {(f.module.path, n) for f in call.ran if f.name.endswith("__hash__") for n in f.lines}
    run = "\n".join(modules.at(path).text[line] or "" for path, line in call.run_lines - hashing)
    for reason, signs in _UNKNOWABLE.items():
        if sign := signs.search(f"{run}\n{call.setup}"):
            raise Unusable(reason, sign[0])
    if call.only_effects and not call.effects:
        raise Unusable("it returns None and changes nothing")
    if not call.only_effects and (cause := _triviality(call)):
        raise Unusable("it is trivial", cause)


def _triviality(call: MinedCall) -> str | None:
    node = call.function.node
    assert isinstance(node, Function)
    body = [statement for statement in node.body if text_of(statement) is None]
    if len(body) == 1 and (isinstance(body[0], ast.Raise) or not names_in(body[0])):
        return "it always does the same"
    if not call.given and len(call.arcs) <= 2:
        return "it takes nothing"
    shown = re.search(rf"(?<![\w.]){re.escape(call.result)}(?![\w.])", f"{call.setup}\n{call.text}")
    parameters = {one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)}
    own = not call.function.owner and names_in(*body) <= parameters
    handed_on = len(body) == 1 and _is_plain(body[0]) and (shown or own)
    if handed_on or (call.result in call.given and len(call.arcs) <= 3):
        return "it hands back what it was given"
    if node.name == "__init__" and all(map(_is_plain, body)):
        return "it only stores its arguments"
    return None


def _is_plain(statement: ast.stmt) -> bool:
    """It returns or assigns a value, and works nothing out."""
    plain = (ast.Name, ast.Attribute, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.expr_context)
    value = getattr(statement, "value", None)
    return value is not None and all(isinstance(node, plain) for node in ast.walk(value))


def quota(functions: int) -> int:
    """Calls for each function. A small repository gets more, or its intervals would be wide."""
    return max(4, min(10, 400 // max(functions, 1)))


class Choice:
    """Offers a function's calls, the most telling first, until it has enough of them."""

    def __init__(self, calls: Sequence[MinedCall], quota: int) -> None:
        self._quota = quota
        self.left, self.kept = list(calls), list[MinedCall]()

    def __iter__(self) -> Iterator[MinedCall]:
        """The caller adds to `kept` those that it can use."""
        while len(self.kept) < self._quota + _FOR_BRANCHES:
            covered = {arc for call in self.kept for arc in call.arcs}
            wanted = [call for call in self.left if self._adds(call, covered)]
            if not wanted:
                return
            best = max(wanted, key=lambda call: self._merit(call, covered))
            self.left.remove(best)
            yield best

    def _adds(self, call: MinedCall, covered: set[Arc]) -> bool:
        raising = sum(one.result.startswith("raises ") for one in self.kept)
        if call.result.startswith("raises ") and raising >= _MOST_RAISING:
            return False
        if self._own(call) - covered:
            return True
        repeats = sum(one.outcome == call.outcome for one in self.kept)
        return len(self.kept) < self._quota and repeats < (2 if call.arcs - covered else 1)

    def _merit(self, call: MinedCall, covered: set[Arc]) -> tuple[object, ...]:
        fresh = all(one.outcome != call.outcome for one in self.kept)
        telling = not _EMPTY.fullmatch(call.result) and call.result not in call.given
        new = len(self._own(call) - covered)
        size = len(call.setup) + len(call.text)
        return new > 0, fresh, telling, new, bool(call.arcs - covered), call.direct, -size // 80

    def _own(self, call: MinedCall) -> set[Arc]:
        path, lines = call.function.module.path, call.function.lines
        return {arc for arc in call.arcs if arc[0] == path and arc[2] in lines}


def _tidied(lines: Sequence[str], call: str) -> str:
    """Imports first, and nothing that only a line which was left out had needed."""
    needed = set(names_in(parse_module(call)))
    kept: list[str] = []
    for line in reversed(lines):
        [node] = parse_module(line).body
        bound = set(bound_by(node))
        subject = line.partition(".")[0]
        if bound & needed or (not bound and subject in needed):
            needed |= names_in(node)
            kept.insert(0, line)
    imports = sorted(line for line in kept if line.startswith(("import ", "from ")))
    merged: dict[str, list[str]] = {}
    for line in sorted(imports, key=lambda line: line.startswith("from ")):
        head, _, name = line.partition(" import ")
        merged.setdefault(head, []).append(name)
    heads = [f"{h} import {', '.join(names)}" if names[0] else h for h, names in merged.items()]
    return "\n".join([*heads, *(line for line in kept if line not in imports)])
