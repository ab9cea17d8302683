"""How one language spells its types and values."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from deskcheck.languages.native.values import ANY, Kind, Type, Value, bare_name

_QUALIFIER = re.compile(r"\b(?:const|final|static|inline|constexpr|extends)\b|'\w+,?|\?|@\w+")
_REFERENCE = re.compile(r"&\s*(mut\s+)?")
_SHORT_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\\": "\\\\"}
_ARITY = {"list": 1, "set": 1, "option": 1, "map": 2}  # the rest are allocators and hashers


class Notation(ABC):
    types: Mapping[str, Type]  # by name, without its package
    makers: Mapping[str, Type] = {}  # functions whose arguments are the members, as `List.of`
    constants: Mapping[str, Value] = {}
    suffixes: Mapping[str, Type] = {}  # of numbers, in lower case
    whole, fraction = Type("int"), Type("float", bits=64)  # the types of numbers with no suffix
    text: Literal["utf-16", "utf-8", "code points"]  # what a string is made of
    typed = True  # False where only a value's own spelling tells its type

    @abstractmethod
    def write(self, value: Value, argument: bool = False) -> str:
        """As source text. An `argument` must build just this; a result must only tell its type."""

    def write_all(self, values: Sequence[Value], argument: bool = False) -> str:
        return ", ".join(self.write(value, argument) for value in values)

    def is_nullable(self, type_: Type) -> bool:
        return False

    def untyped(self, kind: Kind) -> Type:
        """The type of brackets whose place names none."""
        return Type(kind)

    def named(self, name: str) -> Type | None:
        return self.types.get(bare_name(name))

    def read_type(self, text: str, aliases: Mapping[str, str] | None = None) -> Type:
        """One that it does not know is of the kind `any`, and has its text for a name.

        An alias that stands for nothing is a record of the program's own.
        """
        text = " ".join(_QUALIFIER.sub(" ", text).split()).rstrip("& ")
        others = {name: meaning for name, meaning in (aliases or {}).items() if name != text}

        def each(inner: str) -> tuple[Type, ...]:
            return tuple(self.read_type(part, aliases) for part in _split(inner))

        if aliases and text in aliases:
            return self.read_type(aliases[text], others) if aliases[text] else Type("record", text)
        if reference := _REFERENCE.match(text):
            inner = self.read_type(text[reference.end() :], aliases)
            return replace(inner, reference="&mut " if reference[1] else f"&{inner.reference}")
        if array := re.fullmatch(r"(.+?) ?(?:\[ ?\]|\.\.\.)|\[(.+?)(?:; ?(\d+))?\]", text):
            length = int(array[3]) if array[3] else None
            return Type("list", "[]", each(array[1] or array[2]), length=length)
        if text.startswith("(") and text.endswith(")"):
            return Type("tuple", "()", each(text[1:-1]))
        generic = re.fullmatch(r"([^<]*?)(?:::)? ?(?:<(.*)>)?", text)
        known = self.named(generic[1]) if generic else None
        if known is None or generic is None:
            return replace(ANY, name=text)
        args = each(generic[2] or "") if known.kind in (*_ARITY, "tuple", "variant") else ()
        length = int(args[1].name) if len(args) > 1 and args[1].name.isdigit() else None
        return replace(known, args=args[: _ARITY.get(known.kind)] or known.args, length=length)

    def units(self, text: str) -> Sequence[int]:
        """What the language counts in a string."""
        if self.text == "utf-8":
            return text.encode(errors="surrogateescape")
        if self.text == "utf-16":
            return memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("H").tolist()
        return list(map(ord, text))

    def quoted(self, text: str, quote: str = '"') -> str:
        def escaped(character: str) -> str:
            if character == quote or character in _SHORT_ESCAPES:
                return _SHORT_ESCAPES.get(character, f"\\{quote}")
            if character.isprintable():
                return character
            form = {"utf-8": "\\{:03o}", "utf-16": "\\u{:04x}"}.get(self.text, "\\u{{{:x}}}")
            return "".join(map(form.format, self.units(character)))

        return quote + "".join(map(escaped, text)) + quote


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<([") - (character in ">)]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part for part in parts if part.strip()]
