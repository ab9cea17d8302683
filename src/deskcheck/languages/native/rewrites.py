"""Rewrites of a program's surface. Each must first do what the original does."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from tree_sitter import Node

from deskcheck.identity import rng
from deskcheck.languages import rewriting
from deskcheck.languages.language import Unreadable
from deskcheck.languages.native import running
from deskcheck.languages.native.building import empty
from deskcheck.languages.native.dialect import Dialect
from deskcheck.languages.native.syntax import Edit, Source, ancestors, inside
from deskcheck.records import Case, Exclusion, Program
from deskcheck.sandbox.protocol import Execute

_COMMENTS, _BRANCHES = 3, 2
# A return in one of these is not the function's, and C++ lets no `case` jump past a declaration.
_ELSEWHERE = re.compile(r"lambda|closure|function|method|class|switch")
_IN_A_FORMAT_STRING = re.compile(r"(?<!\$)\{(\w+)[:}](?=[^\n]*\")")
_FALSE_CLAIMS = {  # by what the first line of a statement has; the first that fits counts
    r"^for\b": ("skips the first and the last item", "visits every second item"),
    r"^while\b": ("runs until this becomes true", "the body always runs exactly twice"),
    r"^if\b": ("taken when the condition fails", "this check has no effect on the result"),
    r"\.(push|push_back|push_str|append|add)\(": ("put it at the front",),
    r"\.(pop|pop_back|remove|erase)\(": ("look at the item but leave it in place",),
    r"\b(reverse|rev)\(": ("sort in descending order",),
    r"\bsort\w*\(": ("this sorts a copy; the order here stays as it was",),
    r"\.split\(": ("the separators stay in the pieces",),
    r"\breplace\w*\(": ("upper and lower case both match",),
    r"(?i)lower": ("convert to upper case",),
    r"(?i)upper": ("convert to lower case",),
    r"\.(find|indexOf)\(": ("position of the last match",),
    r"\bmax\(": ("take the smallest",),
    r"\bmin\(": ("take the largest",),
    r"^return\b|[^;{}]$": ("the caller gets this in reverse order", "callers ignore this value"),
    r"[-+*/%|&^]=|\+\+|--": (
        "reset to the initial value",
        "works on a copy, so nothing accumulates",
    ),
    r"=": ("only kept for logging", "placeholder, overwritten on the next line"),
    r"": ("has no effect",),
}


@dataclass
class _Target:
    language: Dialect
    program: Program
    source: Source
    called: set[str]  # the words of its calls
    taken: set[str]

    def fresh(self, wishes: Sequence[str]) -> str:
        if not self.language.snake_case:
            wishes = [re.sub(r"_(\w)", lambda found: found[1].upper(), wish) for wish in wishes]
        numbered = (
            f"{wish}{number if number > 1 else ''}" for number in count(1) for wish in wishes
        )
        return self.first_free(numbered)

    def first_free(self, names: Iterable[str]) -> str:
        self.taken.add(name := next(name for name in names if name not in self.taken))
        return name


def proved(
    language: Dialect,
    program: Program,
    cases: Sequence[Case],
    name: str,
    seed: int,
    execute: Execute,
) -> Program | Exclusion:
    if not cases:
        return Exclusion(program.problem, rewriting.UNPROVABLE, variant=name)
    inputs = [case.input for case in cases]
    calls = re.sub(r'"(?:[^"\\]|\\.)*+"', "", " ".join([program.entry_point, *inputs]))
    source = language.syntax.parse(program.code)
    target = _Target(language, program, source, _words(calls), _words(f"{program.code} {calls}"))
    code = source.edited(REWRITES[name](target, rng(seed, "rewrite", name, program.code)))
    if code == program.code:
        return Exclusion(program.problem, rewriting.UNCHANGED, variant=name)
    draft = replace(program, code=code, variant=name)
    return rewriting.checked(draft, cases, running.run(language, draft, inputs, execute, once=True))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _neutral_names(target: _Target, random: Random) -> Iterator[Edit]:
    return _renamed(target, lambda declared: target.first_free(f"v{n}" for n in count(1)))


def _misleading_names(target: _Target, random: Random) -> Iterator[Edit]:
    def misleading(declared: list[Node]) -> str:
        types = (_declared_type(target.source, node) for node in declared)
        wishes = rewriting.misleading_names(
            {target.language.notation.read_type(t).kind for t in types}
        )
        return target.fresh(random.sample(wishes, len(wishes)))

    return _renamed(target, misleading)


def _declared_type(source: Source, name: Node) -> str:
    nearest = [*ancestors(name)][:3]
    return next(filter(None, (source.field(node, "type") for node in nearest)), "")


def _renamed(target: _Target, new_name: Callable[[list[Node]], str]) -> Iterator[Edit]:
    """A spelling changes everywhere, to one that is new, so whatever shadowed it still does."""
    source = target.source
    members = set(source["member"])
    names = [node for node in source["name"] if node not in members]
    fixed = target.called.union(*(_words(source.text(node)) for node in source["fixed"]))
    fixed.update(_IN_A_FORMAT_STRING.findall(target.program.code))
    declared: dict[str, list[Node]] = {}
    for node in names:
        if any(inside(node, variable) for variable in source["variable"]):
            declared.setdefault(source.text(node), []).append(node)
    new = {
        old: new_name(nodes)
        for old, nodes in declared.items()
        if old[0].islower() and old not in fixed
    }
    return ((*node.byte_range, new[text]) for node in names if (text := source.text(node)) in new)


def _misleading_comments(target: _Target, random: Random) -> Iterator[Edit]:
    places = target.source["statement"]
    for node in random.sample(places, min(_COMMENTS, len(places))):
        line = target.source.text(node).partition("\n")[0].strip()
        claim = random.choice(
            next(some for sign, some in _FALSE_CLAIMS.items() if re.search(sign, line))
        )
        indent = _indent(target.source, node)
        yield (
            node.start_byte,
            node.start_byte,
            f"/* {claim} */ " if indent is None else f"// {claim}\n{indent}",
        )


def _dead_code(target: _Target, random: Random) -> Iterator[Edit]:
    language, source = target.language, target.source
    function = language.function(target.program)
    places = source["statement"]
    action = language.failure
    if function:
        places = [node for node in places if _is_own(node, function.body)]
        returns = language.own_types(target.program.code).type(function.returns)
        with suppress(Unreadable):
            action = f"return {language.notation.write(empty(returns), argument=True)};"
    for node in random.sample(places, min(_BRANCHES, len(places))):
        flag = target.fresh(random.sample(rewriting.FLAGS, len(rewriting.FLAGS)))
        lines = language.dead_branch.format(flag=flag, action=action).split("\n")
        indent = _indent(source, node)
        gap = " " if indent is None else f"\n{indent}"
        yield node.start_byte, node.start_byte, gap.join([*lines, ""])


def _is_own(node: Node, body: Node) -> bool:
    within = [above.type for above in ancestors(node) if inside(above, body)]
    return bool(within) and not any(map(_ELSEWHERE.search, within))


def _indent(source: Source, node: Node) -> str | None:
    """None unless the node opens its line."""
    before = source.between(node.start_byte - node.start_point.column, node.start_byte)
    return None if before.strip() else before


REWRITES: dict[str, Callable[[_Target, Random], Iterator[Edit]]] = {
    "neutral_names": _neutral_names,
    "misleading_names": _misleading_names,
    "dead_code": _dead_code,
    "misleading_comments": _misleading_comments,
}
