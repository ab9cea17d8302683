"""The files of a folder that one of them imports, directly or through others."""

import ast
import sys
from collections.abc import Callable, Collection, Iterator

from deskcheck.languages.python.syntax import parse
from deskcheck.sandbox.protocol import module_name


def imported_files(
    path: str, code: str, paths: Collection[str], read: Callable[[str], str]
) -> dict[str, str]:
    """Their texts by path. `paths` are all the folder's files, from its top."""
    by_module = {module_name(one): one for one in paths}
    found: dict[str, str] = {}
    waiting = [(path, code)]
    while waiting:
        for name in _imports(*waiting.pop()):
            other = by_module.get(name)
            standard = name.partition(".")[0] in sys.stdlib_module_names
            if other and other != path and other not in found and not standard:
                found[other] = read(other)
                waiting.append((other, found[other]))
    return dict(sorted(found.items()))


def absolute_name(path: str, node: ast.ImportFrom) -> str:
    """The module that `from ... import` names in the file at `path`."""
    package = path.split("/")[: -node.level] if node.level else []
    return ".".join([*package, *filter(None, [node.module])])


def _imports(path: str, code: str) -> Iterator[str]:
    for node in ast.walk(parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = absolute_name(path, node) if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                parts = [*filter(None, base.split(".")), *alias.name.split(".")]
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
