"""Finds the Python expressions in a stream of tokens. They are parsed here, never run."""

import ast
from collections.abc import Set
from dataclasses import dataclass

from deskcheck.diagnosis.python.outline import parse
from deskcheck.diagnosis.python.reading.tokens import Token
from deskcheck.languages.python.parsing import names_in

FUNCTIONS = frozenset(
    """abs all any bin bool chr dict divmod enumerate filter float frozenset hex int len list map
    max min oct ord pow range repr reversed round set sorted str sum isinstance type tuple zip
    Counter deque ceil floor sqrt gcd factorial""".split()  # noqa: SIM905
)
CONSTANTS = frozenset({"True", "False", "None", "inf", "nan", "math"})
COMPARATORS = frozenset({"==", "!=", "<", ">", "<=", ">="})
_KEYWORDS = frozenset({"and", "or", "not", "in", "if", "else", "for", "is", "lambda"})
_ARGUMENT_NAMES = frozenset({"key", "reverse", "start", "default"})
_SPOKEN_OPERATORS = {
    ("plus",): "+",
    ("minus",): "-",
    ("times",): "*",
    ("mod",): "%",
    ("modulo",): "%",
    ("AND",): "&",
    ("XOR",): "^",
    ("divided", "by"): "/",
    ("multiplied", "by"): "*",
}


@dataclass(frozen=True)
class Term:
    source: str  # in Python's spelling
    node: ast.expr | None  # None if it has a symbol that the program lacks, or does not parse
    names: frozenset[str]  # the program's own, which make it depend on the state
    first: int  # index of its first token
    stop: int  # index just past its last token

    @property
    def literal(self) -> bool:
        return self.node is not None and not self.names and is_literal(self.node)

    @property
    def is_test(self) -> bool:
        match self.node:
            case (
                ast.Compare()
                | ast.BoolOp()
                | ast.UnaryOp(op=ast.Not())
                | ast.Call(func=ast.Name(id="isinstance"))
            ):
                return True
            case ast.Call(func=ast.Attribute(attr=name)):
                return name.startswith("is") or name.endswith("swith")
        return False


def is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant() | ast.Name(id="inf" | "nan"):
            return True
        case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=ast.Constant() | ast.Name(id="inf")):
            return True
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return all(map(is_literal, items))
        case ast.Dict(keys=keys, values=values):
            return all(item is not None and is_literal(item) for item in (*keys, *values))
        case ast.Call(func=ast.Name(id="set"), args=[]):
            return True
        case ast.Call(func=ast.Name(id="deque" | "Counter"), args=[ast.List() | ast.Dict() as a]):
            return is_literal(a)
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant("inf" | "-inf" | "nan")]):
            return True
    return False


class Scanner:
    """Reads the longest expression at a token. `names` are the program's own."""

    def __init__(self, tokens: list[Token], names: Set[str]) -> None:
        self.tokens = [*tokens, *[Token("mark", "\n", 0, 0)] * 6]  # so that looking ahead is safe
        self.names = names

    def term_at(self, first: int, tests: bool = True) -> Term | None:
        """With `tests` off, the expression stops short of a comparison."""
        parts: list[str] = []
        stop = self._comparison(first, parts, tests)
        if stop is None:
            return None
        while tests and self.tokens[stop].text in ("and", "or") and self._tests(parts):
            more: list[str] = []
            end = self._comparison(stop + 1, more, True)
            if end is None or not self._tests(more):
                break
            parts += [self.tokens[stop].text, *more]
            stop = end
        source = " ".join(parts).replace(" . ", ".")
        node = None if "?" in parts else parse(source)
        found = names_in(node) if node else frozenset()
        return Term(source, node, frozenset(found & self.names), first, stop)

    @staticmethod
    def _tests(parts: list[str]) -> bool:
        return parts[0] in ("not", "True", "False") or not {*COMPARATORS, "in"}.isdisjoint(parts)

    def _comparison(self, at: int, parts: list[str], tests: bool) -> int | None:
        if tests and self.tokens[at].text == "not":
            parts.append("not")
            at += 1
        stop = self._operand(at, parts)
        while stop is not None:
            operator, after = self._operator(stop, tests)
            if operator is None:
                break
            more: list[str] = []
            end = self._operand(after, more)
            if end is None:
                if self.tokens[stop].kind == "operator" and not self._is_dash(stop):
                    parts.append("?")  # "3 * total cost": the rest is words, so 3 is not the value
                break
            parts += [operator, *more]
            stop = end
        return stop

    def _is_dash(self, at: int) -> bool:
        return self.tokens[at].text in ("-", "|")

    def _operator(self, at: int, tests: bool) -> tuple[str | None, int]:
        token, before, after = self.tokens[at], self.tokens[at - 1], self.tokens[at + 1]
        if token.kind == "operator":
            return (token.text if tests or token.text not in COMPARATORS else None), at + 1
        touches = before.end == token.start and before.kind in ("number", "close")
        if touches and token.text == "(":
            return "*", at
        if token.text == "x" and before.kind == "number" and after.kind == "number":
            return "*", at + 1
        for words in ((token.text,), (token.text, after.text)):
            if words in _SPOKEN_OPERATORS:
                return _SPOKEN_OPERATORS[words], at + len(words)
        if tests and token.text == "in":
            return "in", at + 1
        if tests and (token.text, after.text) == ("not", "in"):
            return "not in", at + 2
        return None, at

    def _operand(self, at: int, parts: list[str]) -> int | None:
        tokens = self.tokens
        if tokens[at].text in ("-", "+", "~") and tokens[at].end == tokens[at + 1].start:
            parts.append(tokens[at].text)
            at += 1
        token, after = tokens[at], tokens[at + 1]
        touches = token.end == after.start
        if token.kind == "open":
            stop = self._group(at, parts)
        elif token.kind in ("number", "string"):
            # 2k, 5th and 4! are not the numbers they start with.
            symbolic = touches and (after.kind == "word" or after.text == "!")
            parts.append("?" if symbolic and token.kind == "number" else token.text)
            stop = at + 1 + (symbolic and token.kind == "number")
        elif token.text in self.names and self._is_annotated(at):
            parts += [t.text for t in tokens[at + 2 : after.partner]]
            stop = after.partner + 1
        elif token.kind == "word" and self._is_known(at):
            parts.append(token.text)
            stop = at + 1
        elif token.kind == "word" and touches and after.kind == "open" and after.partner > 0:
            parts.append("?")
            stop = after.partner + 1
        elif token.kind == "word" and len(token.text) == 1 and token.text not in "aAI":
            parts.append("?")
            stop = at + 1
        else:
            return None
        return None if stop is None else self._trailers(stop, parts)

    def _is_known(self, at: int) -> bool:
        word = self.tokens[at].text
        called = self.tokens[at + 1].text == "("
        return word in self.names or word in CONSTANTS or (called and word in FUNCTIONS)

    def _is_annotated(self, at: int) -> bool:
        """`x (100) > y (7)`: a name with its value beside it."""
        name, bracket, value, closer = self.tokens[at : at + 4]
        spaced = bracket.text == "(" and bracket.start > name.end
        return spaced and value.kind in ("number", "string") and closer.text == ")"

    def _trailers(self, at: int, parts: list[str]) -> int:
        tokens = self.tokens
        while True:
            token, before = tokens[at], tokens[at - 1]
            if before.end != token.start or before.kind == "number":
                return at
            if token.text == "[" or (token.text == "(" and before.kind == "word"):
                stop = self._group(at, parts)
                if stop is None:
                    parts.append("?")
                    return at
                at = stop
            elif token.text == "." and tokens[at + 1].start == token.end:
                if tokens[at + 1].kind != "word":
                    return at
                parts += [".", tokens[at + 1].text]
                at += 2
            else:
                return at

    def _group(self, at: int, parts: list[str]) -> int | None:
        """A bracket and all inside it, unless that is prose."""
        tokens, last = self.tokens, self.tokens[at].partner
        if last < 0:
            return None
        words = []
        for index in range(at, last + 1):
            token = tokens[index]
            if token.kind == "word":
                named = token.text in _KEYWORDS or token.text in _ARGUMENT_NAMES
                named = named or token.text in FUNCTIONS or tokens[index - 1].text == "."
                if not (named or token.text == "mod" or self._is_known(index)):
                    return None
            elif token.kind == "equals":
                if tokens[index - 1].text not in _ARGUMENT_NAMES:
                    return None
            elif token.kind == "arrow" or (token.kind == "mark" and token.text not in ",:."):
                return None
            words.append("%" if token.text == "mod" else token.text)
        parts += words
        return last + 1
