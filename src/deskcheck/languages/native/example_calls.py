"""The calls that a program's tests make, each with the result that its assertion states."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tree_sitter import Node

from deskcheck.errors import Unusable
from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.languages.native.syntax import Source, ancestors, inside, members
from deskcheck.records import Example, Program
from deskcheck.sandbox.protocol import SCRIPT

_COMPARES = re.compile(r"(?i)(?:equals?|issame|assert_eq!)\Z")
_STRINGIFIED = re.compile(r"JSON\.stringify\((.*)\)\Z", re.DOTALL)
_DOUBTS = ("if_statement", "if_expression", "unary_expression", "ternary_expression")


@dataclass(frozen=True)
class ExampleCall:
    name: str
    arguments: str
    filled_in: str  # with the values of the test's variables
    claim: str | None


def split_examples(
    language: NativeLanguage, text: str, named: str = "", tests: str = ""
) -> tuple[str, str, list[Example]]:
    """The code, its entry point and its examples, which are cut out to give nothing away.

    `tests` is a file of them that stands apart. The function that it calls most often counts.
    """
    syntax = language.syntax
    source = syntax.parse(text)
    functions = syntax.named(source, named) if named else syntax.functions(source)
    own_tests = syntax.tests(source, [one.name for one in functions] if named else ())
    names = {
        one.name: one.entry_point for one in functions if not source.within(one.node, own_tests)
    }
    own_tests = syntax.tests(source, names)
    where = syntax.parse(tests) if tests else source
    calls = list(_example_calls(where, names, [where.root] if tests else own_tests))
    reads = syntax.reads_input(source)
    if named == SCRIPT or (not (named or tests) and (reads or not names)):
        return text, SCRIPT, [] if reads else [Example('""')]
    if not calls:
        raise Unusable(
            "there is no input or example call",
            "give an input, or call the function in `main` or a test",
        )
    called = Counter(call.name for call in calls)
    if len(called) > 1 and not tests:
        raise Unusable(
            "the entry point is not clear",
            f"the examples call {', '.join(called)}; call one function in each file",
        )
    name = called.most_common(1)[0][0]
    code = source.without_tests(own_tests, name)
    program = Program("", code, names[name], "")
    examples = [_example(language, program, call) for call in calls if call.name == name]
    return code, names[name], examples


def _example(language: NativeLanguage, program: Program, call: ExampleCall) -> Example:
    if call.filled_in != call.arguments:
        with suppress(Unreadable):
            return Example(language.checked_input(program, call.filled_in), call.claim)
    return Example(call.arguments, call.claim)


def _filled_in(source: Source, argument: Node) -> str:
    """The value that a variable was declared with, if nothing has named it since."""
    text = source.text(argument)
    name = re.sub(r"\A&(?:mut )?|\.clone\(\)\Z", "", text)
    earlier = [n for n in source["name"] if n.end_byte <= argument.start_byte]
    last = next((node for node in reversed(earlier) if source.text(node) == name), None)
    declares = last and last.parent and source.within(last, source["variable"])
    return (last and last.parent and declares and source.field(last.parent, "value")) or text


def _example_calls(
    source: Source, names: Collection[str], within: list[Node]
) -> Iterator[ExampleCall]:
    for call in source["call"]:
        given = call.child_by_field_name("arguments")
        name = re.split(r"\.|::|->", _callee(source, call))[-1]
        if given and name in names and source.within(call, within):
            comments = [node for node in source["comment"] if inside(node, given)]
            edges = [at for node in comments for at in node.byte_range]
            edges = [given.start_byte + 1, *edges, given.end_byte - 1]
            text = "".join(map(source.between, edges[::2], edges[1::2]))
            values = [_filled_in(source, argument) for argument in members(given)]
            plain = values == list(map(source.text, members(given)))
            filled = text.strip() if plain else ", ".join(values)
            yield ExampleCall(name, text.strip(), filled, _claim(source, call))


def _callee(source: Source, call: Node) -> str:
    given = call.child_by_field_name("arguments") or call
    return source.between(call.start_byte, given.start_byte).strip()


def _claim(source: Source, node: Node) -> str | None:
    for parent in ancestors(node):
        outer = parent.parent
        if parent.type == "parenthesized_expression":
            others = []
        elif parent.type == "binary_expression" and source.field(parent, "operator") in (
            "==",
            "===",
        ):
            others = [side for side in members(parent) if side != node]
        elif (
            parent.child_by_field_name("object") == node
            and source.field(parent, "name") == "equals"
        ):
            others = members(parent.child_by_field_name("arguments"))
        elif outer and outer.child_by_field_name("arguments") == parent:
            if (callee := _callee(source, outer)) == "JSON.stringify":
                return _claim(source, outer)
            compares = _COMPARES.search(callee) and "not" not in callee.lower()
            if not (compares and (others := [one for one in members(parent)[:2] if one != node])):
                return None
        else:
            return None
        if others:
            doubted = any(above.type in _DOUBTS for above in ancestors(parent))
            return None if doubted else _STRINGIFIED.sub(r"\1", source.text(others[0]))
        node = parent
    return None
