"""A folder that Hugging Face `datasets` loads: a Parquet file for each split, and a card."""

import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from deskcheck.errors import BadInput
from deskcheck.records import Program, Row
from deskcheck.report.export.layouts import RowLayout
from deskcheck.report.export.markup import markdown_lines
from deskcheck.report.export.splits import Shares
from deskcheck.store import catalog
from deskcheck.store.atomic import replacing
from deskcheck.store.glossary import COLUMNS

PARTS = ("dataset", "study", "task", "style")
SHARES = b"deskcheck.split"  # in a file's metadata: the `--split` that it was written with

_CARD = "README.md"
_NESTED = {"answer_key": "reward_model.ground_truth"}
_OPENING = """\
---
task_categories: [text-generation]
tags: [code, deskcheck]
configs:
  - config_name: default
"""
_BODY = """\
    data_files: {files}
---

# Questions about what code does when it runs

Made by deskcheck, which found each `expected` answer by running the code. The programs come from
the data sets below, whose licences and credit still apply.

{contents}

{use} Show a model only the conversation: other columns give the answer away.

{columns}
"""


def file_of(folder: Path, split: str) -> Path:
    return folder / f"{split}.parquet"


def splits_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("[!.]*.parquet"))


def check(folder: Path, columns: Sequence[str] | None, shares: Shares) -> None:
    """Refuses a folder in which something would be lost, or which would no longer load."""
    if not folder.exists():
        return
    if not folder.is_dir() or not _is_ours(folder):
        raise BadInput(f"{folder} holds something other than an export; name a new folder")
    for split in splits_in(folder):
        try:
            names = pq.read_schema(file := file_of(folder, split)).names
        except pa.ArrowInvalid:
            if split in shares.names:
                continue
            raise BadInput(
                f"{file} is not a Parquet file; remove it or name a new folder"
            ) from None
        if columns is not None and split not in shares.names and names != list(columns):
            raise BadInput(
                f"{file} has another layout, and `datasets` loads only splits that have the same "
                "columns; name a new folder"
            )


def _is_ours(folder: Path) -> bool:
    """Hidden files, such as a Git clone's, are let be."""
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if names - {f"{split}.parquet" for split in splits_in(folder)} != {_CARD}:
        return not names
    return (folder / _CARD).read_bytes().startswith(_OPENING.encode())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two commands may each write a split at once. A folder that stays empty is not left behind."""
    made = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror}") from None
    try:
        with suppress(OSError):  # some network file systems lock no folder
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        with suppress(OSError):
            if made:
                folder.rmdir()
        os.close(handle)


def written_with(file: Path) -> str | None:
    with suppress(pa.ArrowInvalid):
        return bytes((pq.read_schema(file).metadata or {}).get(SHARES, b"")).decode()
    return None


def program_in(row: Row) -> Program | None:
    """None if a query of the user's own selected too little to tell."""
    known = json.loads(row["answer_key"]) if row.get("answer_key") else row
    if "code" not in known or "family" not in known:
        return None
    language = "vm" if known.get("study") == "vm" else known.get("language", "python")
    return Program(known.get("problem", ""), known["code"], "", known["family"], language=language)


def programs_in(file: Path) -> Iterator[Program]:
    rows = _rows(file, ("answer_key", "study", "problem", "family", "code"))
    return filter(None, map(program_in, rows))


def _rows(file: Path, wanted: Sequence[str]) -> Iterator[Row]:
    """Under the names of the view, in any layout."""
    with pq.ParquetFile(file) as opened:
        there = {column.path for column in opened.schema}
        places = {
            place: name
            for name in wanted
            for place in (name, _NESTED.get(name, f"extra_info.{name}"))
            if place in there
        }
        for batch in opened.iter_batches(1024, columns=list(places), use_threads=False):
            table = pa.table(batch).flatten()
            yield from table.rename_columns([places[n] for n in table.column_names]).to_pylist()


def write_card(folder: Path, files: Mapping[str, Path], layout: RowLayout) -> None:
    """`files` has each split that the folder is about to hold."""
    counts = Counter(
        (split, *(row[name] for name in PARTS))
        for split, file in files.items()
        for row in _rows(file, PARTS)
    )
    names = pq.read_schema(next(iter(files.values()))).names
    meanings = {**COLUMNS, **catalog.definitions()["questions"].columns, **(layout.meanings or {})}
    contents = markdown_lines(
        ["split", *PARTS, "questions"],
        [False, *(False for _ in PARTS), True],
        [(*part, count) for part, count in counts.items()],
    )
    columns = markdown_lines(
        ["column", "meaning"],
        [False, False],
        [(name, meanings.get(name, "").replace("`", "")) for name in names],
    )
    body = _BODY.format(
        files=json.dumps([{"split": name, "path": file_of(folder, name).name} for name in files]),
        contents="\n".join(contents),
        use=layout.use,
        columns="\n".join(columns),
    )
    with replacing(folder / _CARD) as draft:
        draft.write_text(_OPENING + body, encoding="utf-8")
