"""`deskcheck export`: writes a view or a query as a file, or a run's questions as a data set."""

import argparse
import os
import re
import sys
from pathlib import Path

import duckdb

from deskcheck.errors import BadInput, suggestion
from deskcheck.report.export.destination import drafting
from deskcheck.report.export.writing import SUFFIXES, Written, write
from deskcheck.store import catalog
from deskcheck.store.database import Connection, connect_to_query, despite_compaction, fetch
from deskcheck.store.location import Location
from deskcheck.terminal import printable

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
    # Runs share questions, and a question answered twice would be scored as two samples.
    chosen = _run(location, arguments.run) if arguments.run or view == "questions" else None
    query = f"FROM {view}" if view else source
    if view and format_ in ("markdown", "latex"):  # for people to read; a view has no order
        query += " ORDER BY ALL"

    def once(draft: Path) -> Written:
        with connect_to_query(arguments.store, query) as connection:
            selected = _of_run(connection, query, chosen)
            if format_ == "dataset" and out:
                from deskcheck.report.export import dataset

                dataset.check(connection.sql(selected).columns, out)
            return write(connection, selected, format_, draft, arguments.verbatim)

    try:
        with drafting(out) as draft:
            written = despite_compaction(lambda: once(draft))
    except duckdb.Error as error:
        raise BadInput(str(error)) from None
    rows = f"{written.rows:,} row{'s' * (written.rows != 1)}"
    if out or chosen:
        _say(f"Wrote {rows}" + f" of run {chosen}" * bool(chosen) + f" to {out}" * bool(out))
    for note in written.notes:
        _say(note)
    return 0


def _out(given: str | None, store: Location) -> Path | None:
    if given is None or given in ("-", "/dev/stdout"):  # which may be a file opened to append
        return None
    if "://" in given:
        raise BadInput("--out is a path on this machine; copy the file on from there")
    out = Path(given).expanduser()
    own = [os.path.realpath(f"{store}/{name}") for name in ("tables", "store.json")]
    if store.local and any(map(Path(os.path.realpath(out)).is_relative_to, own)):
        raise BadInput(f"{out} is part of the store; write the export somewhere else")
    return out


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


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
