"""The filter for challenge and diversity."""

import ast
import copy
import io
import tokenize
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from radon.visitors import ComplexityVisitor

from deskcheck.errors import Unusable
from deskcheck.languages.python.syntax import parse, text_of
from deskcheck.records import Exclusion
from deskcheck.studies.consistency.families import Implementation
from deskcheck.studies.consistency.options import Options

TOO_SIMPLE = "the implementation is too simple"
TOO_SIMILAR = "too similar to a kept implementation"
RENAMED = "the same as a kept implementation but for its names"
UNREADABLE = "the implementation cannot be read"
_SEARCHED = 12  # up to this many, every subset is tried
_LAYOUT = (tokenize.COMMENT, tokenize.INDENT)


@dataclass(frozen=True)
class Measured:
    implementation: Implementation
    tokens: frozenset[str]
    skeleton: str


def complexity(code: str) -> int:
    """McCabe's number for the whole program: one, plus the decisions in all of its functions."""

    def decisions(block: Any) -> int:
        if hasattr(block, "methods"):
            return sum(map(decisions, [*block.methods, *block.inner_classes]))
        return int(block.complexity) - 1 + sum(map(decisions, block.closures))

    module = ComplexityVisitor.from_ast(parse(code))
    return int(module.complexity) + sum(map(decisions, [*module.functions, *module.classes]))


def tokens(code: str) -> frozenset[str]:
    """Names, keywords, operators and literals. Comments and layout are not tokens."""
    found = tokenize.generate_tokens(io.StringIO(code).readline)
    return frozenset(t.string for t in found if t.type not in _LAYOUT and t.string.strip())


def similarity(a: frozenset[str], b: frozenset[str]) -> float:
    return len(a & b) / len(a | b) if a or b else 1.0


def measured(candidate: Implementation, options: Options) -> Measured | Exclusion:
    code = candidate.program.code
    try:
        if (number := complexity(code)) < options.min_complexity:
            detail = f"its cyclomatic complexity is {number}; at least {options.min_complexity}"
            return candidate.dropped(TOO_SIMPLE, f"{detail} is wanted")
        return Measured(candidate, tokens(code), _skeleton(code))
    except (Unusable, tokenize.TokenError, SyntaxError, RecursionError, ValueError) as error:
        return candidate.dropped(UNREADABLE, f"{error!s:.200}")


def clash(new: Measured, kept: Iterable[Measured], options: Options) -> Exclusion | None:
    for old in kept:
        name = old.implementation.program.variant
        if (share := similarity(new.tokens, old.tokens)) > options.max_similarity:
            detail = f"its token similarity to {name} is {share:.3f}"
            return new.implementation.dropped(TOO_SIMILAR, detail)
        if new.skeleton == old.skeleton:
            return new.implementation.dropped(RENAMED, f"it is {name}")
    return None


def diverse(
    candidates: Sequence[Measured], options: Options
) -> tuple[list[Measured], list[Exclusion]]:
    """The most that can be kept together. Of equally many, the earlier candidates."""
    searched = range(min(len(candidates), _SEARCHED))
    clashing = {
        (a, b)
        for a, b in combinations(searched, 2)
        if clash(candidates[b], [candidates[a]], options)
    }
    subsets = (s for size in range(len(searched), -1, -1) for s in combinations(searched, size))
    best = next(subset for subset in subsets if clashing.isdisjoint(combinations(subset, 2)))
    kept, dropped = [candidates[index] for index in best], []
    for candidate in (c for index, c in enumerate(candidates) if index not in best):
        if exclusion := clash(candidate, kept, options):
            dropped.append(exclusion)
        else:
            kept.append(candidate)
    return kept, dropped


def _skeleton(code: str) -> str:
    """The syntax tree less its imports, docstrings and type hints, with its own names blanked."""
    tree = _Bare().visit(copy.deepcopy(parse(code)))
    places = [
        (node, field)
        for node in ast.walk(tree)
        for field in ("id", "arg", "name", "attr")
        if isinstance(getattr(node, field, None), str)
    ]
    own = {
        getattr(node, field)
        for node, field in places
        if not isinstance(getattr(node, "ctx", None), ast.Load) and type(node) is not ast.keyword
    }
    for node, field in places:
        if getattr(node, field) in own:
            # One blank for all: a renaming may split a name that two scopes share.
            setattr(node, field, "_")
    return ast.dump(tree)


class _Bare(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Global | ast.Nonlocal):
            return None
        if isinstance(node, ast.stmt) and text_of(node) is not None:
            return None
        if isinstance(node, ast.AnnAssign):
            node = ast.Assign([node.target], node.value or ast.Constant(None))
        for hint in ("annotation", "returns"):
            if hasattr(node, hint):
                setattr(node, hint, None)
        return self.generic_visit(node)
