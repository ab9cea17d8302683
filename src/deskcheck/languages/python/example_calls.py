"""A Python file that shows its own inputs: in asserts, prints, a main block or doctests."""

import ast
import doctest
from collections.abc import Iterator

from deskcheck.errors import Unusable
from deskcheck.languages.python.assertions import calls_to, literal_text
from deskcheck.languages.python.imports import undefined_names
from deskcheck.languages.python.syntax import (
    arguments_of,
    functions,
    lines_of,
    parse,
    text_of,
    without,
    without_docstrings,
)
from deskcheck.records import Example


def split_examples(source: str, entry_point: str = "") -> tuple[str, str, list[Example]]:
    """The code, its entry point and its examples, which are cut out to give nothing away."""
    tree = parse(source)
    names = [entry_point] if entry_point else [n for n in functions(tree) if not _is_test(n)]
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    if not entry_point:
        names += [
            f"{c.name}().{m.name}"
            for c in classes
            for m in c.body
            if isinstance(m, ast.FunctionDef)
        ]
    shows = [node for node in tree.body if _is_example(node, names)]
    doctests = list(_doctests(tree))
    code = _cut(shows, tree, source)
    calls = {
        name: found
        for name in names
        if (found := [call for node in shows + doctests for call in calls_to(name, node)])
    }
    if not calls:
        cause = "give an input, or end the code with a call such as print(f(1))"
        raise Unusable("there is no input or example call", cause)
    if len(calls) > 1:
        cause = f"the examples call {', '.join(calls)}; call one function in each file"
        raise Unusable("the entry point is not clear", cause)
    [(entry_point, found)] = calls.items()
    examples = [Example(arguments_of(call), literal_text(claim)) for call, claim in found]
    lacking = undefined_names(code)
    for example in examples:
        if unknown := undefined_names(f"{code}\nprint({example.input})") - lacking:
            cause = f"{min(unknown)} in {entry_point}({example.input:.60}); write its value there"
            raise Unusable("an example call uses a variable", cause)
    return code, entry_point, examples


def without_examples(source: str) -> str:
    """A file that another imports, less the examples of its own functions."""
    tree = parse(source)
    shows = [node for node in tree.body if _is_example(node, list(functions(tree)))]
    return _cut(shows, tree, source)


def _cut(shows: list[ast.stmt], tree: ast.Module, source: str) -> str:
    """Less these statements and the comments beside them, and any doctests."""
    code = without(source, [*shows, *_comments_beside(shows, tree, source)])
    return (without_docstrings(code) if any(_doctests(tree)) else code).strip("\n").rstrip()


def _is_test(name: str) -> bool:
    return name == "main" or name.startswith("test_")


def _is_example(node: ast.stmt, names: list[str]) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"))):
            return True
        case ast.FunctionDef(name) if _is_test(name) and name not in names:
            return any(any(calls_to(one, node)) for one in names)
        case ast.Expr(ast.Call(ast.Name(name))) if _is_test(name):
            return True
        case ast.Assert() | ast.Expr():
            return any(any(calls_to(name, node)) for name in names)
    return False


def _comments_beside(shows: list[ast.stmt], tree: ast.Module, source: str) -> Iterator[ast.stmt]:
    """Comment lines such as `# prints 3`, each as a statement that stands in its place."""
    lines = lines_of(source)
    starts = [node.lineno for node in tree.body]
    ends = [node.end_lineno or node.lineno for node in tree.body]
    cut = [node in shows for node in tree.body]
    gaps = zip([0, *ends], [*starts, len(lines) + 1], [False, *cut], [*cut, False], strict=True)
    for end, start, after_example, before_example in gaps:
        for number in range(end + 1, start) if after_example or before_example else ():
            if lines[number - 1].startswith("#"):
                width = len(lines[number - 1].rstrip().encode())
                yield ast.Pass(lineno=number, col_offset=0, end_lineno=number, end_col_offset=width)


def _doctests(tree: ast.Module) -> Iterator[ast.stmt]:
    """Each doctest as the statement that says the same."""
    for node in ast.walk(tree):
        text = text_of(node) if isinstance(node, ast.stmt) else None
        try:
            examples = doctest.DocTestParser().get_examples(text or "")
        except ValueError as error:
            raise Unusable("a doctest cannot be read", str(error)) from None
        for example in examples:
            try:
                yield from parse(f"assert ({example.source}) == ({example.want or '_'})").body
            except Unusable:
                yield from parse(example.source).body
