"""Python source that someone else wrote: parsed and split as Python does it, and never run."""

import ast
import gc
import os
import re
import symtable
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Besides bad syntax: a NUL, a huge number, or nesting that is too deep for the parser.
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
MAX_PARSED_CHARS = 10_000  # a syntax tree takes some hundred times the room of its text

_LINE_END = re.compile(r"\r\n?|\n")
_FUTURE = re.compile(r"^from __future__ ", re.MULTILINE)
_PARSER = threading.RLock()
os.register_at_fork(
    before=_PARSER.acquire, after_in_parent=_PARSER.release, after_in_child=_PARSER.release
)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Makes Python's parser give the same result in any thread, under any warning filters.

    A warning, as about an odd escape, is not ours to print, and `-W error` would make it a syntax
    error. The filters belong to the whole process, so only one thread at a time may swap them.

    Python 3.11.7 keeps one count of depth for all parses, and raises SystemError if two overlap.
    Another library's parse can get in only while the collector runs, so the collector waits.
    """
    with _PARSER, warnings.catch_warnings(action="ignore"):
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if collecting:
                gc.enable()


def parse_module(code: str) -> ast.Module:
    """Raises one of `PARSE_ERRORS`."""
    with _undisturbed():
        return ast.parse(code)


def require_expression(text: str) -> ast.expr:
    """Raises one of `PARSE_ERRORS`."""
    with _undisturbed():
        return ast.parse(text, mode="eval").body


def parse_expression(text: str) -> ast.expr | None:
    try:
        return require_expression(text)
    except PARSE_ERRORS:
        return None


def parse_call(arguments: str) -> ast.Call | None:
    """A call with these arguments, or None where the text is not an argument list."""
    call = parse_expression(f"f({arguments}\n)")
    return call if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) else None


def symbols_of(code: str) -> symtable.SymbolTable:
    """Raises one of `PARSE_ERRORS`."""
    with _undisturbed():
        # In a listing each file may have its own, where the compiler allows none.
        return symtable.symtable(_FUTURE.sub("from future ", code), "<program>", "exec")


def names_in(*trees: ast.AST) -> frozenset[str]:
    return frozenset(n.id for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Name))


def split_lines(code: str) -> list[str]:
    """Lines as Python counts them: `splitlines` also breaks at form feeds and the like."""
    return _LINE_END.split(code)


def with_unix_line_ends(text: str) -> str:
    return _LINE_END.sub("\n", text)


def squeezed(code: str) -> str:
    """Without the differences of spacing and quoting that copying brings."""
    return "".join(code.split()).replace('"', "'")
