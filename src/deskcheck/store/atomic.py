"""Makes a local file or folder appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a file or a folder at, which becomes `target` if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".deskcheck-", dir=target.parent) as folder:
        yield (draft := Path(folder, "draft"))
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())  # or a power cut leaves an empty file in its place
        if draft.is_dir() and target.is_dir():
            target.rename(Path(folder, "replaced"))
        draft.replace(target)
