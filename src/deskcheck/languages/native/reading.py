"""Reads a value without running it.

Models write values as source text, as JSON, as a debugger prints them, and as mixtures of these.
No language's grammar takes all that, so this reader is our own, and one serves every language.
"""

import math
import re
from collections.abc import Mapping
from functools import partial

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native import building, literals
from deskcheck.languages.native.fitting import fitted
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import (
    ANY,
    BOOL,
    NULL,
    OBJECT,
    SCALARS,
    STRING,
    UNDEFINED,
    Type,
    Value,
    pair,
)

_SPACE = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_NAME = r"[A-Za-z_$][\w$]*+"
_PATH = re.compile(rf"{_NAME}(?:(?:::|\.){_NAME})*+")
_GENERIC = re.compile(r"(?:::|\.| )?<")
_AFTER_GENERIC = re.compile(rf"(?:::|(?<=>)){_NAME}|(?:\s*\[\])++(?=\s*\{{)")
_CAST = re.compile(r"\(\s*([A-Za-z][\w:. ]*+(?:<[^(){}\"]*>)?(?:\[\])*+)\s*\)(?=\s*[-\w\"'({])")
_BARE_KEY = re.compile(r"(?![\"'`\d-])([\w$][\w$ -]*?)\s*(?::(?!:)|=(?![=>]))|\.(\w+)\s*=")
_LINK = re.compile(r"=>|->|:|=")
_SIGN = re.compile(r"[\s(]*+[-+]")
_HOLES = re.compile(r"<(\d{1,5}) empty items?>")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OF_A_MATCH = ("index", "input", "groups")  # what JavaScript hangs on the array of a match
_FLOAT = Type("float", bits=64)
_WORDS = {
    **dict.fromkeys(("true", "True"), Value(BOOL, True)),
    **dict.fromkeys(("false", "False"), Value(BOOL, False)),
    **dict.fromkeys(("null", "None"), NULL),
    **dict.fromkeys(("NaN", "nan"), Value(_FLOAT, math.nan)),
    **dict.fromkeys(("Infinity", "inf"), Value(_FLOAT, math.inf)),
}
_DEEPEST = 100


class ValueReader:
    def __init__(
        self, text: str, notation: Notation, aliases: Mapping[str, str] | None = None
    ) -> None:
        self._text, self._notation = text, notation
        self._type = partial(notation.read_type, aliases=aliases)
        self._at = self._depth = 0
        self.computed = False  # it took arithmetic, repetition or a conversion

    def values(self) -> list[Value]:
        """All of the text, as values between commas. Raises Unreadable."""
        try:
            keys, members = self._members("")
        except RecursionError:
            raise Unreadable("it is nested too deeply") from None
        if any(keys):
            raise Unreadable("a key stands outside braces")
        if self._notation.typed:
            return members
        return [fitted(member, ANY, self._notation) for member in members]

    def value(self) -> Value:
        if len(found := self.values()) != 1:
            raise Unreadable("it is not one value")
        return found[0]

    def _take(self, wanted: str) -> bool:
        if found := self._text.startswith(wanted, self._skip()):
            self._at += len(wanted)
        return found

    def _match(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self._text, self._skip()):
            self._at = found.end()
        return found

    def _skip(self) -> int:
        self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
        return self._at

    def _closes(self, closer: str) -> bool:
        return self._take(closer) if closer else self._skip() == len(self._text)

    def _members(self, closer: str) -> tuple[list[Value | None], list[Value]]:
        """Up to the closing bracket, each with its key if it has one."""
        keys: list[Value | None] = []
        members: list[Value] = []
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unreadable("it is nested too deeply")
        while not self._closes(closer):
            if members and not self._take(","):
                raise Unreadable(f"{self._text[self._at :]!r:.40} is no part of a value")
            if members and self._closes(closer):
                break
            if holes := self._match(_HOLES):
                members += [UNDEFINED] * int(holes[1])
                keys += [None] * int(holes[1])
                continue
            key, member = self._keyed()
            if closer == "]" and not members and self._take(";"):
                count = self._sum()
                if count.kind != "int" or not self._take("]"):
                    raise Unreadable("a repetition has no count")
                members = [*building.repeated(Value(Type("list"), (member,)), count.data).data]
                keys, self.computed = [None] * len(members), True
                break
            keys.append(key)
            members.append(member)
        self._depth -= 1
        return keys, members

    def _keyed(self) -> tuple[Value | None, Value]:
        if bare := self._match(_BARE_KEY):
            return Value(STRING, bare[1] or bare[2]), self._sum()
        first = self._sum()
        return (first, self._sum()) if self._match(_LINK) else (None, first)

    def _sum(self) -> Value:
        value = self._product()
        while sign := self._match(r"\+|-(?!>)"):
            value = building.operated(sign[0], value, self._product(), self._notation)
            self.computed = True
        return value

    def _product(self) -> Value:
        value = self._signed()
        while self._take("*"):
            value = building.operated("*", value, self._signed(), self._notation)
            self.computed = True
        return value

    def _signed(self) -> Value:
        if reference := self._match(r"&(mut\b)?"):
            return building.referenced(self._signed(), "&mut " if reference[1] else "&")
        cast = _CAST.match(self._text, self._skip())
        if cast and cast[1] not in _WORDS and self._notation.typed:
            self._at, type_ = cast.end(), self._type(cast[1])
            return self._cast(self._signed(), type_)
        sign = self._match("[-+]")
        self.computed |= bool(sign and _SIGN.match(self._text, self._at))
        value = self._signed() if sign else self._with_methods(self._atom())
        if sign and value.kind not in ("int", "float"):
            raise Unreadable("only a number has a sign")
        value = value.holding(-value.data) if sign and sign[0] == "-" else value
        while cast := self._match(r"as (\w+)"):
            value = self._cast(value, self._type(cast[1]))
        return value

    def _cast(self, value: Value, type_: Type) -> Value:
        made = building.converted(value, type_, self._notation)
        self.computed |= (value.kind, made.kind) == ("int", "char") and made.data.isprintable()
        return made

    def _with_methods(self, value: Value) -> Value:
        while called := self._match(r"\.(\w+)(?:::<[^()]*>)?\("):
            value = building.method(value, called[1], self._members(")")[1], self._notation)
            self.computed |= called[1] == "repeat"
        return value

    def _atom(self) -> Value:
        self._match(r"\[Object: null prototype\]|new\b")
        if found := self._match(literals.QUOTED):
            self.computed |= literals.spells_by_number(found)
            return literals.quoted(found, self._notation)
        if found := self._match(literals.NUMBER):
            self.computed |= bool(found["radix"])
            return literals.number(found, self._notation)
        if opener := self._match(r"[(\[{]"):
            return self._bracketed(opener[0])
        head = self._head()
        if constant := self._notation.constants.get(head.removeprefix("std::")) or _WORDS.get(head):
            self._match(r"\(\)")
            return constant
        if head == "vec" and "Vec" in self._notation.types and self._take("!["):
            return Value(self._notation.types["Vec"], tuple(self._members("]")[1]))
        type_ = self._type(head)
        if type_.kind in SCALARS and (size := self._match(r"\[(\d{1,5})\](?!\s*[\[{])")):
            return building.repeated(
                Value(Type("list", "[]", (type_,)), (building.empty(type_),)), int(size[1])
            )
        self._match(r"\(\d+\)(?= [\[{])")  # the size, as Node prints it
        opener = self._match(r"[(\[{]")
        return self._constructed(head, opener[0]) if opener else building.record(head)

    def _head(self) -> str:
        """A name, with its packages, its type arguments and the brackets of an array's type."""
        start = self._skip()
        if not self._match(_PATH):
            raise Unreadable(f"{self._text[start:]!r:.40} is no value")
        if _GENERIC.match(self._text, self._at):
            depth = 0
            for sign in re.finditer(r"<|>", self._text[self._at : self._at + 2000]):
                if not (depth := depth + (1 if sign[0] == "<" else -1)):
                    self._at += sign.end()
                    break
        if rest := _AFTER_GENERIC.match(self._text, self._at):
            self._at = rest.end()
        return self._text[start : self._at]

    def _bracketed(self, opener: str) -> Value:
        start = self._at
        keys, members = self._members(_CLOSERS[opener])
        if (
            opener == "("
            and keys == [None]
            and not self._text[start : self._at - 1].rstrip().endswith(",")
        ):
            return members[0]
        if opener == "{" and keys and all(keys):
            return self._map(_pairs(keys, members))
        if opener == "[" and tuple(key.data for key in keys if key) == _OF_A_MATCH:
            members = members[: -len(_OF_A_MATCH)]
        elif any(keys):
            raise Unreadable("only some members have keys")
        return Value(Type("group", opener), tuple(members))

    def _map(self, members: list[Value]) -> Value:
        if self._notation.typed:
            return Value(Type("map"), tuple(members))
        named = []
        for key, held in (member.data for member in members):
            name = key.data if key.kind == "string" else self._notation.write(key)
            named.append(pair(Value(STRING, name), held))
        return Value(OBJECT, tuple(named))

    def _constructed(self, head: str, opener: str) -> Value:
        keys, members = self._members(_CLOSERS[opener])
        type_ = self._type(head)
        if (
            type_.kind in ("any", "record")
            and keys
            and all(key and key.kind == "string" for key in keys)
        ):
            return building.record(head, members, [key.data for key in keys if key])
        if keys and all(keys):
            members = _pairs(keys, members)
        elif any(keys):
            raise Unreadable("only some members have keys")
        if opener != "(" and type_.kind not in (*SCALARS, "any", "record", "option", "variant"):
            members = [Value(Type("group", "{"), tuple(members))]
        self.computed |= (
            opener == "("
            and len(members) == 2
            and type_.kind in ("list", "string")
            and members[0].kind == "int"
        )
        value = building.called(head, members, self._notation, self._type)
        if value.kind == "set" and len(members) == 1 and members[0].kind in ("list", "group"):
            self.computed |= len(value.data) < len(members[0].data)
        return (
            self._filled(value)
            if value.kind in ("list", "set", "map") and self._match(r"\{\s*\{")
            else value
        )

    def _filled(self, value: Value) -> Value:
        """Java's `new HashMap<>() {{ put(1, 2); }}`."""
        members = list(value.data)
        while not self._match(r"\}\s*\}"):
            if not self._match(r"put\(" if value.kind == "map" else r"add\("):
                raise Unreadable("an initializer would have to be run")
            given = self._members(")")[1]
            if len(given) != 1 + (value.kind == "map") or not self._take(";"):
                raise Unreadable("an initializer would have to be run")
            members.append(pair(*given) if value.kind == "map" else given[0])
        return fitted(value.holding(tuple(members)), value.type, self._notation)


def _pairs(keys: list[Value | None], members: list[Value]) -> list[Value]:
    return [pair(key, member) for key, member in zip(keys, members, strict=True) if key]
