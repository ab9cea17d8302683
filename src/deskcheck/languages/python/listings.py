"""A program of several files is one text, its listing: see `sandbox/runner/listing.py`."""

import re
from collections.abc import Mapping

from deskcheck.errors import Unusable
from deskcheck.sandbox.protocol import heading, sections

_PATH = re.compile(r"(?:[^\W\d]\w*/)*[^\W\d]\w*\.py")


def listing(files: Mapping[str, str]) -> str:
    """The call is made in the last file. An empty `__init__.py` goes without saying."""
    last = list(files)[-1]
    shown = {
        path: text.strip("\n")
        for path, text in files.items()
        if text.strip() or path == last or not path.endswith("/__init__.py")
    }
    if odd := [path for path in files if not _PATH.fullmatch(path)]:
        raise Unusable("a file cannot be imported", f'"{odd[0]:.80}" is not like pkg/module.py')
    text = "\n\n".join(f"{heading(path)}\n{code}".rstrip() for path, code in shown.items())
    if len(sections(text)) != len(shown):
        raise Unusable("a file holds a line that looks like a file's heading")
    return text


def place_of(code: str, line: int | None) -> tuple[str, int] | None:
    """The file that a line of a listing is in, and its number there."""
    found = [(path, line - start) for path, start, _ in sections(code) if line and start < line]
    return found[-1] if found else None
