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


@contextmanager
def drafting(out: Path | None) -> Iterator[Path]:
    """A path to make a file or a folder at, which then becomes `out`, or standard output."""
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
