"""Values of a program's own types. Its declarations say which member goes into which field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.building import empty
from deskcheck.languages.native.fitting import fitted
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.reading import ValueReader
from deskcheck.languages.native.syntax import Source, Syntax, ancestors, members
from deskcheck.languages.native.values import NULL, SCALARS, Type, Value, bare_name

_PATH = re.compile(r"\w+(?:(?:::|\.)\w+)*")
_TYPE_NAME = re.compile(r"[\w:. ]*")
_ASSIGNS = re.compile(r"(?:this(?:\.|->))?(\w+)\s*=(?!=)\s*([^;]+);?")
_INITIALISES = re.compile(r"(\w+)[({](.*)[)}]")


@dataclass(frozen=True)
class _Constructor:
    parameters: Mapping[str, str]  # their types, by name
    sets: Mapping[str, str] | None  # the text given to each field; None if it does more than that


@dataclass(frozen=True)
class _Declaration:
    fields: Mapping[str, str]  # their types, by name
    initial: Mapping[str, str]
    constructors: Sequence[_Constructor]


class OwnTypes:
    def __init__(self, syntax: Syntax, notation: Notation, code: str) -> None:
        source = syntax.parse(code)
        self._code, self._notation = code, notation
        self._declared = {
            source.field(n, "name"): _declaration(source, n) for n in source["record"]
        }
        self._aliases = {**syntax.aliases(source), **dict.fromkeys(self._declared, "")}

    def type(self, text: str) -> Type:
        return self._notation.read_type(text, self._aliases)

    def reader(self, text: str) -> ValueReader:
        return ValueReader(text, self._notation, self._aliases)

    def check(self, value: Value) -> None:
        """Every name in it must be a mere name, and a record's must be the program's own. So no
        word of prose is a value, and nothing in an argument has to be run."""
        for part in value.walk():
            unknown = (one.name for one in part.type.walk() if one.kind == "any")
            words = [*unknown, *(part.fields if self._notation.typed else ())]
            if not all(map(_TYPE_NAME.fullmatch, words)):
                raise Unreadable("a type or a field is more than a name")
            if part.kind == "record" and not self._owns(part.type.name):
                raise Unreadable(f"{part.type.name:.60} is no type of the program's")

    def as_result(self, value: Value) -> Value:
        """With a name for each member of each record, as its constructor would have set them."""
        if value.kind in SCALARS:
            return value
        value = value.holding(tuple(map(self.as_result, value.data)))
        if value.fields or not (declared := self._declaration_of(value)):
            return value
        constructor = self._constructor_for(value, declared)
        if constructor.sets is None:
            raise Unreadable(f"the constructor of {value.type.name} would have to be run")
        given = dict(zip(constructor.parameters, value.data, strict=True))
        texts = {**dict.fromkeys(declared.fields, ""), **declared.initial, **constructor.sets}
        held = [
            given.get(text) or self._constant(text, declared.fields.get(name, ""))
            for name, text in texts.items()
        ]
        return Value(value.type, tuple(held), tuple(texts))

    def as_argument(self, value: Value) -> Value:
        """With each record's members in the order and of the types that its constructor takes."""
        if value.kind in SCALARS or not self._notation.typed:
            return value
        if declared := self._declaration_of(value):
            constructor = self._constructor_for(value, declared)
            fields, held = _fields_set(constructor), value.data
            if value.fields:
                held = [value.data[value.fields.index(name)] for name in fields]
            types = map(self.type, constructor.parameters.values())
            typed = (fitted(*both, self._notation) for both in zip(held, types, strict=True))
            value = Value(value.type, tuple(typed), fields)
        return value.holding(tuple(map(self.as_argument, value.data)))

    def _declaration_of(self, value: Value) -> _Declaration | None:
        name = bare_name(value.type.name) if value.kind == "record" else ""
        found = self._declared.get(name)
        return found if found and found.constructors else None

    def _constructor_for(self, value: Value, declared: _Declaration) -> _Constructor:
        fitting = [
            one
            for one in declared.constructors
            if len(one.parameters) == len(value.data)
            and (not value.fields or sorted(_fields_set(one)) == sorted(value.fields))
        ]
        if not fitting:
            raise Unreadable(f"no constructor of {value.type.name} takes just these members")
        return fitting[0] if len(fitting) == 1 else _Constructor(_untyped(value), None)

    def _constant(self, text: str, type_text: str) -> Value:
        if text:
            return self.reader(text).value()
        type_ = self.type(type_text)
        return NULL if self._notation.is_nullable(type_) else empty(type_)

    def _owns(self, name: str) -> bool:
        first = re.escape(re.split(r"\.|::", name)[0])
        defines = rf"\b(?:class|struct|enum|record|function)\s+{first}\b"
        named = re.search(defines, self._code) or is_enum_member(first, self._code)
        return name in ("Ok", "Err") or bool(named and _PATH.fullmatch(name))


own_types = lru_cache(maxsize=256)(OwnTypes)


def is_enum_member(name: str, code: str) -> bool:
    return bool(re.search(rf"\benum\s+\w+[^{{]*\{{(?:[^{{}}]|\{{[^{{}}]*\}})*?\b{name}\b", code))


def _untyped(value: Value) -> dict[str, str]:
    """For overloads of one length, among which only the compiler can choose."""
    if value.fields:
        raise Unreadable(f"several constructors of {value.type.name} take these members")
    return {str(at): "" for at in range(len(value.data))}


def _fields_set(constructor: _Constructor) -> tuple[str, ...]:
    """The field that each parameter goes into. Empty unless each goes into one."""
    into = {text: name for name, text in (constructor.sets or {}).items()}
    plain = into.keys() >= constructor.parameters.keys()
    return tuple(into[name] for name in constructor.parameters) if plain else ()


def _declaration(source: Source, record: Node) -> _Declaration:
    def own(capture: str) -> list[Node]:
        records = source["record"]
        owners = (
            (n, next((a for a in ancestors(n) if a in records), None)) for n in source[capture]
        )
        return [node for node, owner in owners if owner == record]

    fields, initial = {}, {}
    for name in own("field"):
        near = [*ancestors(name)][:3]
        declaration = next((node for node in near if source.field(node, "type")), near[0])
        if "static" not in source.between(declaration.start_byte, name.start_byte).split():
            suffix = "*" * (near[0].type in ("pointer_declarator", "array_declarator"))
            fields[source.text(name)] = source.field(declaration, "type") + suffix
            if text := source.field(near[0], "value") or source.field(near[0], "default_value"):
                initial[source.text(name)] = text
    constructors = [_constructor(source, node) for node in own("constructor")]
    if fields and (not constructors or record.child_by_field_name("parameters")):
        constructors.append(_Constructor(fields, {name: name for name in fields}))
    return _Declaration(fields, initial, constructors)


def _constructor(source: Source, node: Node) -> _Constructor:
    head = node.child_by_field_name("declarator") or node
    parameters = {}
    for parameter in members(head.child_by_field_name("parameters")):
        text = source.text(parameter).partition("=")[0].strip()
        name = re.findall(r"\w*", text)[-2]
        parameters[name] = text.removesuffix(name)
    lists = [child for child in node.children if child.type == "field_initializer_list"]
    found = [_INITIALISES.fullmatch(source.text(one)) for part in lists for one in members(part)]
    found += [_ASSIGNS.fullmatch(source.text(s)) for s in members(node.child_by_field_name("body"))]
    sets = {one[1]: one[2].strip() for one in found if one}
    return _Constructor(parameters, sets if all(found) else None)
