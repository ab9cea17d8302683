"""Questions as a folder that Hugging Face `datasets` loads: one Parquet file and a card."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from deskcheck.errors import BadInput
from deskcheck.report.export.markup import markdown_lines
from deskcheck.store import catalog
from deskcheck.store.glossary import COLUMNS

DATA, _CARD = "test.parquet", "README.md"
_PARTS = ("dataset", "study", "task", "style")
_OPENING = f"""\
---
task_categories: [text-generation]
tags: [code, deskcheck]
configs:
  - config_name: default
    data_files: [{{split: test, path: {DATA}}}]
---

# Questions about what code does when it runs
"""
_BODY = """
Made by deskcheck, which found each `expected` answer by running the code. The programs come from
the data sets below, whose licences and credit still apply.

{contents}

Send a model `messages`, and then each of `follow_ups`. `deskcheck.grade(response, row)` grades one
response. `deskcheck score` takes rows of `question_id` and `response` into the store that these
questions came from. Show a model no other column: several give the answer away.

{columns}
"""


def check(names: Sequence[str], out: Path) -> None:
    if missing := [name for name in (*_PARTS, "question_id", "messages") if name not in names]:
        raise BadInput(
            f'a data set is made of rows of `questions`, and these have no "{missing[0]}"; '
            "for other rows, write a .parquet file, which `datasets` loads too"
        )
    if out.exists() and not _replaceable(out):
        raise BadInput(f"{out} holds something other than an export; name a new folder")


def write_card(folder: Path) -> int:
    """Describes the data that is in `folder`, and says how many of its rows repeat a question."""
    counts: Counter[tuple[str, ...]] = Counter()
    ids = set()
    with pq.ParquetFile(folder / DATA) as file:
        names = file.schema_arrow.names
        for batch in file.iter_batches(columns=[*_PARTS, "question_id"]):
            counts.update(zip(*(batch[name].to_pylist() for name in _PARTS), strict=True))
            ids.update(batch["question_id"].to_pylist())
    meanings = COLUMNS | catalog.definitions()["questions"].columns
    contents = markdown_lines(
        [*_PARTS, "questions"],
        [*(False for _ in _PARTS), True],
        [(*part, count) for part, count in counts.items()],
    )
    columns = markdown_lines(
        ["column", "meaning"],
        [False, False],
        [(name, meanings.get(name, "").replace("`", "")) for name in names],
    )
    body = _BODY.format(contents="\n".join(contents), columns="\n".join(columns))
    (folder / _CARD).write_text(_OPENING + body, encoding="utf-8")
    return counts.total() - len(ids)


def _replaceable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    if names != {DATA, _CARD}:
        return not names
    return (folder / _CARD).read_bytes().startswith(_OPENING.encode())
