"""How large and intricate a program is, by radon's measures. It is parsed, and never run."""

import ast

from radon.metrics import h_visit_ast, mi_compute
from radon.raw import analyze
from radon.visitors import ComplexityVisitor

from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_module

# radon counts lines in time that grows with the square of a statement's height.
_MOST_SQUARED_LINES = 300**2


def program_metrics(code: str) -> dict[str, float]:
    """Columns of the `programs` table. One that radon cannot give is left out."""
    try:
        tree = parse_module(code)
        halstead = h_visit_ast(tree).total
        complexity = ComplexityVisitor.from_ast(tree).total_complexity
    except PARSE_ERRORS:
        return {}
    return {
        "cyclomatic_complexity": complexity,
        "halstead_volume": halstead.volume,
        "halstead_difficulty": halstead.difficulty,
        "halstead_effort": halstead.effort,
        **_by_lines(code, tree, halstead.volume, complexity),
    }


def _by_lines(code: str, tree: ast.Module, volume: float, complexity: int) -> dict[str, float]:
    heights = (
        (node.end_lineno or node.lineno) - node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and not hasattr(node, "body")
    )
    if sum(height**2 for height in heights) > _MOST_SQUARED_LINES:
        return {}
    try:
        raw = analyze(code)
    except SyntaxError:  # it splits lines at characters where Python does not
        return {}
    comments = 100 * (raw.comments + raw.multi) / raw.sloc if raw.sloc else 0
    return {
        "lines": raw.sloc,
        "maintainability_index": mi_compute(volume, complexity, raw.lloc, comments),
    }
