"""`deskcheck export`: writes a view or a query as a file, or a run's questions as a data set."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

import duckdb

from deskcheck.errors import BadInput, suggestion
from deskcheck.report.export.destination import drafting, local_path
from deskcheck.report.export.writing import SUFFIXES, Written, write
from deskcheck.store import catalog
from deskcheck.store.database import Connection, connect_to_query, despite_compaction, fetch, stream
from deskcheck.store.in_flight import interruptibly
from deskcheck.store.location import Location
from deskcheck.terminal import say

_LATEST_FIRST = """
SELECT run, arg_max(name, time) AS name FROM _table('runs') GROUP BY run ORDER BY max(time) DESC
"""


def run(arguments: argparse.Namespace) -> int:
    source = arguments.source.strip()
    view = source.lower() if re.fullmatch(r"[\w.-]+", source) else None
    if view and view not in catalog.definitions():
        views = {d.name for d in catalog.definitions().values() if d.public}
        raise BadInput(f'there is no view "{source}"; {suggestion(view, views)}')
    location = Location.of(arguments.store)
    location.require_store()
    out = _out(arguments.out, location)
    format_ = _format(arguments.format, out, view)
    if arguments.verbatim and format_ != "csv":
        raise BadInput("--verbatim is for CSV; Parquet and JSON Lines are always exact")
    if arguments.split and format_ != "dataset":
        raise BadInput("--split is for questions as a data set; give a folder as --out")
    # Runs share questions, and a question answered twice would be scored as two samples.
    chosen = _run(location, arguments.run) if arguments.run or view == "questions" else None
    query = f"FROM {view}" if view else source
    if view and format_ in ("markdown", "latex"):  # for people to read; a view has no order
        query += " ORDER BY ALL"

    def once(draft: Path) -> Written:
        with connect_to_query(arguments.store, query) as connection:
            selected = _of_run(connection, query, chosen)
            return interruptibly(
                connection, lambda: write(connection, selected, format_, draft, arguments.verbatim)
            )

    try:
        if format_ == "dataset" and out:
            written = _dataset(location, query, chosen, out, arguments.split)
        else:
            with drafting(out) as draft:
                written = despite_compaction(lambda: once(draft))
    except duckdb.Error as error:
        raise BadInput(str(error)) from None
    rows = f"{written.rows:,} row{'s' * (written.rows != 1)}"
    if out or chosen:
        say(f"Wrote {rows}" + f" of run {chosen}" * bool(chosen) + f" to {out}" * bool(out))
    for note in written.notes:
        say(note)
    return 0


def _dataset(store: Location, query: str, run: str | None, out: Path, split: str | None) -> Written:
    from deskcheck.report.export import dataset, splits  # slow to import

    order = dataset.Order(out, splits.Shares.read(split))

    def described() -> tuple[str, Any]:
        with connect_to_query(store.root, query) as connection:
            relation = connection.sql(selected := _of_run(connection, query, run))
            dataset.check_columns(relation.columns)
            repeats = relation.aggregate("count(*) - count(DISTINCT question_id)")
            if interruptibly(connection, repeats.fetchall) != [(0,)]:
                raise BadInput(
                    "a question comes twice, as where runs share it; choose one with --run"
                )
            return selected, relation.limit(0).to_arrow_reader().schema

    selected, schema = despite_compaction(described)
    tally = dataset.write(order, stream(store, selected), schema)
    notes = [f"{name}.parquet has {count:,}" for name, count in tally.written.most_common()]
    notes = notes if split else []
    notes += [dataset.left_out_table(tally.left_out)] if tally.left_out else []
    return Written(tally.written.total(), [*notes, *tally.notes(order)])


def _out(given: str | None, store: Location) -> Path | None:
    if given is None or given in ("-", "/dev/stdout"):  # which may be a file opened to append
        return None
    return local_path(given, store)


def _format(given: str | None, out: Path | None, view: str | None) -> str:
    if out is None:
        if given == "dataset" or (given == "parquet" and sys.stdout.isatty()):
            raise BadInput(f"--format {given} needs --out")
        return given or "csv"
    folder = "dataset" if view == "questions" and not out.suffix else None
    format_ = given or SUFFIXES.get(out.suffix.lower(), folder)
    if out.is_dir() and format_ != "dataset":
        raise BadInput(f"{out} is a folder; name a file in it, or give --format dataset")
    if format_ is None:
        raise BadInput(f"{out}: end the name in one of {', '.join(SUFFIXES)}, or give --format")
    return format_


def _run(location: Location, beginning: str | None) -> str | None:
    """By default, the one that was worked on last."""
    runs: dict[str, str] = {row["run"]: row["name"] for row in fetch(location, _LATEST_FIRST)}
    if not beginning:
        return next(iter(runs), None)
    found = [run for run in runs if run.startswith(beginning)]
    if len(found) != 1:
        latest = ", ".join(f"{run} ({runs[run]})" for run in (found or list(runs))[:10])
        fault = "several runs begin" if found else "no run begins"
        raise BadInput(f'{fault} with "{beginning}"; the store has {latest or "none"}')
    return found[0]


def _of_run(connection: Connection, query: str, run: str | None) -> str:
    if not connection.extract_statements(query):
        raise BadInput("the query is empty")
    if run is None:
        return query
    query = f"FROM ({query.rstrip(';')}\n)"
    if "run" not in connection.sql(query).columns:
        raise BadInput("--run needs a `run` column; select it, or filter in the query itself")
    return f"{query} WHERE run = {duckdb.ConstantExpression(run)}"
