"""Where an export goes. It appears whole or not at all, and what was there stays until then."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from deskcheck.errors import BadInput
from deskcheck.store.atomic import replacing
from deskcheck.store.location import Location


def local_path(given: str, store: Location | None) -> Path:
    if "://" in given:
        raise BadInput("--out is a path on this machine; copy the file on from there")
    out = Path(given).expanduser()
    own = [os.path.realpath(f"{store}/{name}") for name in ("tables", "store.json")]
    if store and store.local and any(map(Path(os.path.realpath(out)).is_relative_to, own)):
        raise BadInput(f"{out} is part of the store; write the export somewhere else")
    return out


@contextmanager
def drafting(out: Path | None) -> Iterator[Path]:
    """A path to make a file at, which then becomes `out`, or standard output."""
    if out is None or out.is_fifo() or out.is_char_device():
        with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
            yield (draft := Path(folder, "draft"))
            _pour(draft, out)
        return
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(replacing(Path(os.path.realpath(out))))
        except OSError as error:
            raise BadInput(f"cannot write {out}: {error.strerror}") from None
        yield draft


def _pour(draft: Path, out: Path | None) -> None:
    with ExitStack() as files:
        sink = files.enter_context(out.open("wb")) if out else sys.stdout.buffer
        shutil.copyfileobj(files.enter_context(draft.open("rb")), sink)
