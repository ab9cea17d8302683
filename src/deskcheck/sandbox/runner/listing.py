"""A program of several files, as the one text that a model is shown.

Each file follows a heading line. Lines are counted through the whole listing, so a line's number
names its file too, and whatever reads a program of one file can read a listing.
"""

from __future__ import annotations

import builtins
import sys
from _frozen_importlib import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_OPENING, _CLOSING = "# ---- file: ", " ----"  # views/_place.sql knows them too


def heading(path: str) -> str:
    return f"{_OPENING}{path}{_CLOSING}"


def sections(code: str) -> list[tuple[str, int, str]]:
    """Each file's path, the line of its heading, and its text. Empty if `code` is no listing."""
    found: list[tuple[str, int, list[str]]] = []
    for number, line in enumerate(code.split("\n") if code.startswith(_OPENING) else (), 1):
        if line.startswith(_OPENING) and line.endswith(f".py{_CLOSING}"):
            found.append((line[len(_OPENING) : -len(_CLOSING)], number, []))
        elif found:
            found[-1][2].append(line)
        else:
            break
    return [(path, number, "\n".join(lines)) for path, number, lines in found]


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class Importer:
    """Owns the listing's packages whole: an installed copy never supplies what is not shown."""

    def __init__(self, compiled: dict[str, Any]) -> None:
        self.code = {module_name(path): code for path, code in compiled.items()}
        self.packages = {
            ".".join(parts[:end])
            for parts in (path.split("/") for path in compiled)
            for end in range(1, len(parts))
        }
        self.tops = {name.partition(".")[0] for name in self.code}

    def install(self) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] in self.tops]:
            del sys.modules[name]
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name in self.code or name in self.packages:
            return ModuleSpec(name, self, is_package=name in self.packages)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = builtins
        if module.__name__ in self.code:
            exec(self.code[module.__name__], vars(module))  # noqa: S102
