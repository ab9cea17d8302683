"""Writes rows of `questions` into a folder's splits, and leaves its other splits as they are."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from deskcheck import terminal
from deskcheck.datasets.copies import public
from deskcheck.errors import BadInput
from deskcheck.records import Program, Row
from deskcheck.report.export import folder
from deskcheck.report.export.layouts import LAYOUTS, RowLayout
from deskcheck.report.export.records import require_distinct
from deskcheck.report.export.splits import Kinship, Shares, Sides
from deskcheck.store.atomic import replacing

_BATCH_ROWS = 256
_ROW_GROUP_BYTES = 16 * 1024**2
_HELD_OUT = ("test", "validation", "valid", "val", "dev", "eval")
_IDIOM = 40  # characters, less white space
_BRIDGE = "its family is in one split and its code in another"


@dataclass(frozen=True)
class Order:
    """What is to be written, and where."""

    out: Path
    shares: Shares = Shares()  # noqa: RUF009  # frozen
    layout: RowLayout = LAYOUTS["hf"]
    for_training: bool = False  # whatever its splits are called


@dataclass
class Tally:
    written: Counter[str] = field(default_factory=Counter)  # by split
    kept: list[str] = field(default_factory=list)  # the folder's other splits
    replaced: dict[str, int] = field(default_factory=dict)
    left_out: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # data set, study, why
    public: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # split, data set, set
    overlapping: Counter[tuple[str, str]] = field(default_factory=Counter)  # split, kept split

    def notes(self, order: Order) -> Iterator[str]:
        for split in order.shares.names:
            if not self.written[split]:
                yield f"warning: no program fell to {split}, so there is no {split}.parquet"
        for split, count in self.replaced.items():
            yield f"Replaced an earlier {split}.parquet, which had {count:,}"
        if self.kept:
            yield f"Kept {', '.join(f'{split}.parquet' for split in self.kept)}"
        for (split, other), count in self.overlapping.items():
            yield (
                f"warning: for {count:,} of the questions in {split}.parquet, the family or the "
                f"code is in {other}.parquet too; one command with both names in --split keeps "
                "them apart"
            )
        for (split, dataset, source), count in self.public.items():
            some = f"{count:,} of the questions in {split}.parquet"
            found = f"the public test set {dataset} gave {some}"
            if not dataset.startswith(source):
                found = f"for {some}, {dataset} has the same code as the public test set {source}"
            yield f"warning: {found}; training on them makes a score on that set unfair"


def check_columns(names: Sequence[str]) -> None:
    require_distinct(names)
    if missing := [n for n in (*folder.PARTS, "question_id", "messages") if n not in names]:
        raise BadInput(
            f'a data set is made of rows of `questions`, and these have no "{missing[0]}"; '
            "for other rows, write a .parquet file, which `datasets` loads too"
        )


def write(
    order: Order,
    rows: Iterable[Row],
    view: pa.Schema,
    programs: Iterable[Kinship] = (),
    public_sets: dict[str, str] | None = None,
    generated: Collection[str] = ("vm",),
    excluded: Mapping[tuple[str, str, str], int] | None = None,
) -> Tally:
    """`programs` are all those of the data sets, in order, so that a sample splits as the whole
    does. `public_sets` has the format of each data set that is a public one, and `excluded`
    counts what never became a question."""
    out, names = order.out, order.shares.names
    schema = pa.schema(order.layout.columns) if order.layout.columns else view
    schema = schema.with_metadata({folder.SHARES: str(order.shares)})
    with folder.locked(out), ExitStack() as drafts:
        folder.check(out, schema.names, order.shares)
        tally = Tally(kept=[split for split in folder.splits_in(out) if split not in names])
        tally.left_out.update(excluded)
        sorter = _Sorter(order, tally, public_sets or {}, generated)
        if len(names) > 1:
            sorter.sides.place_all(programs)
        files: dict[str, _SplitFile] = {}
        with ExitStack() as open_files:
            for row in rows:
                if not (split := sorter.split_of(row)):
                    continue
                if split not in files:
                    draft = drafts.enter_context(replacing(folder.file_of(out, split)))
                    files[split] = open_files.enter_context(closing(_SplitFile(draft, schema)))
                files[split].add(order.layout.shaped(row, tally.written[split]))
                tally.written[split] += 1
        if not files:
            causes = "; ".join(f"{why} ({n:,})" for (*_, why), n in tally.left_out.items())
            raise BadInput(
                "there is no question to write, and `datasets` loads no empty data set"
                + f". Left out: {causes}" * bool(causes)
            )
        for split in set(names).intersection(folder.splits_in(out)):
            earlier = folder.file_of(out, split)
            if folder.written_with(earlier) is not None:
                tally.replaced[split] = pq.read_metadata(earlier).num_rows
        held = {split: folder.file_of(out, split) for split in tally.kept}
        held |= {split: file.path for split, file in files.items()}
        folder.write_card(out, dict(sorted(held.items(), key=_train_first)), order.layout)
        for split in set(names) - files.keys():
            folder.file_of(out, split).unlink(missing_ok=True)
    return tally


def _train_first(entry: tuple[str, Path]) -> tuple[bool, bool, str]:
    return entry[0] != "train", entry[0] == "test", entry[0]


class _Sorter:
    """Gives each row its split, and keeps count of what the user must be told."""

    def __init__(
        self,
        order: Order,
        tally: Tally,
        public_sets: dict[str, str],
        generated: Collection[str],
    ) -> None:
        self._order, self._tally = order, tally
        self._public_sets, self._generated = public_sets, generated
        self._copies: dict[tuple[str, str], str] = {}  # by data set and family
        self.sides = Sides(order.shares)
        for split in folder.splits_in(order.out):
            file = folder.file_of(order.out, split)
            # A file that other shares made is being dealt afresh.
            again = len(order.shares.names) > 1 and folder.written_with(file) == str(order.shares)
            if again or split in tally.kept:
                for program in folder.programs_in(file):
                    self.sides.hold(Kinship.of(program), split)

    def split_of(self, row: Row) -> str | None:
        names, program = self._order.shares.names, folder.program_in(row)
        kin = Kinship.of(program) if program else None
        split: str | None = names[0]
        reason = row.get("left_out")
        if len(names) > 1:
            if kin is None:
                raise BadInput("--split needs the column answer_key, or family and code")
            split = self.sides.place(kin, row["dataset"] in self._generated)
            if split not in names:
                reason = f"its family or its code is in {split}.parquet" if split else _BRIDGE
        if reason or not split:
            self._tally.left_out[row["dataset"], row["study"], reason or _BRIDGE] += 1
            return None
        if program and kin:
            self._note(row["dataset"], program, kin, split)
        return split

    def _note(self, dataset: str, program: Program, kin: Kinship, split: str) -> None:
        # A generated family is a place in a stream, which another seed fills with other programs.
        related = kin._replace(family="") if dataset in self._generated else kin
        for other in self.sides.holding(related) - {split}:
            self._tally.overlapping[split, other] += 1
        # Anyone may write `return a + b`, and the starter's programs are all our own.
        could_be_a_copy = len("".join(program.code.split())) >= _IDIOM and dataset != "starter"
        if could_be_a_copy and (known := public(kin.code)):
            self._copies[dataset, kin.family] = known.dataset  # for its rewrites, which follow it
        source = self._public_sets.get(dataset) or self._copies.get((dataset, kin.family))
        if source and (self._order.for_training or split not in _HELD_OUT):
            self._tally.public[split, dataset, source] += 1


class _SplitFile:
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.path, self._schema = path, schema
        self._writer = pq.ParquetWriter(path, schema, compression="zstd")
        self._rows: list[Row] = []
        self._batches: list[pa.RecordBatch] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) == _BATCH_ROWS:
            self._flush(_ROW_GROUP_BYTES)

    def close(self) -> None:
        with self._writer:
            self._flush(0)

    def _flush(self, least_bytes: int) -> None:
        rows, self._rows = self._rows, []
        self._batches += [pa.RecordBatch.from_pylist(rows, self._schema)] if rows else []
        if self._batches and sum(batch.nbytes for batch in self._batches) >= least_bytes:
            self._writer.write_table(pa.Table.from_batches(self._batches))
            self._batches = []


def left_out_table(counts: Counter[tuple[str, str, str]]) -> str:
    rows = [(*key, count) for key, count in sorted(counts.items(), key=lambda e: (e[0][:2], -e[1]))]
    return terminal.table(["dataset", "study", "left out because", "count"], rows)
