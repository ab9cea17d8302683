"""DuckDB connections with the store's views, and the `deskcheck.duckdb` file."""

import atexit
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from deskcheck.errors import BadInput, suggestion
from deskcheck.store import catalog, scans, view_cache
from deskcheck.store.files import Store, row_groups
from deskcheck.store.glossary import COLUMNS
from deskcheck.store.in_flight import InFlight, interruptibly
from deskcheck.store.location import DATABASE, Location, s3_faults_as_os_errors

Connection = duckdb.DuckDBPyConnection
R = TypeVar("R")

_TRIES = 10
_ROWS_A_PART = 50_000
_MEGABYTES_A_THREAD = (100, 200, 500)
_VANISHED = re.compile(r"No such file|FileNotFoundError|does not exist.*\.parquet")
_SHOW_TABLES = re.compile(r"\s*show\s+tables\s*;?\s*", re.IGNORECASE)
_VIEW_HEAD = re.compile(r"(CREATE OR REPLACE VIEW \w+) AS")
# Clients older than ours cannot read the default storage version.
_FOR_OLD_CLIENTS = "STORAGE_VERSION 'v1.0.0'"
_CATALOGUE_WORDS = {"show", "information_schema", "pragma", "sqlite_master"}

# A daemon thread that is still inside DuckDB when Python ends would abort the process.
_in_flight = InFlight()
atexit.register(_in_flight.stop)


def connect(store: str | Path = "results") -> Connection:
    """A DuckDB connection with every view. It sees new results as a sweep writes them."""
    location = Location.of(store)
    location.require_store()
    connection = bare(location)
    _copy_views(connection, location, into="memory")
    return connection


def connect_to_query(store: str | Path, sql: str) -> Connection:
    """A connection for a user's query: quick, unless it may be about the catalogue itself."""
    location = Location.of(store)
    location.require_store()
    if _SHOW_TABLES.fullmatch(sql):
        connection = bare(location)
        _declare(connection, (d for d in catalog.everything() if d.public))
        return connection
    words = catalog.mentioned(sql)
    if any(word.startswith("duckdb_") for word in words) or words & _CATALOGUE_WORDS:
        return connect(store)
    connection = connect_for(location, sql)
    try:
        unknown = connection.get_table_names(sql) - catalog.definitions().keys()
    except duckdb.Error:
        unknown = set()
    for name in unknown:
        if re.fullmatch(r"\w+", name) and "create" not in words:
            views = {d.name for d in catalog.definitions().values() if d.public}
            raise BadInput(f'there is no view "{name}"; {suggestion(name, views)}')
    return connection


def connect_for(location: Location, sql: str) -> Connection:
    """A connection with just the views that `sql` mentions, which opens much faster."""
    connection = bare(location)
    _declare(connection, catalog.needed_by(sql))
    return connection


def fetch(location: Location, sql: str, **parameters: Any) -> list[dict[str, Any]]:
    """All the rows of a small query."""

    def rows(connection: Connection) -> list[dict[str, Any]]:
        result = connection.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    return _query(location, sql, rows)


def stream(location: Location, sql: str, **parameters: Any) -> Iterator[dict[str, Any]]:
    """The rows of a large query, in bounded memory.

    They go through a temporary file, so that a slow reader holds on to none of the store's files.
    """
    with tempfile.TemporaryFile() as buffer:

        def spill(connection: Connection) -> None:
            reader = connection.sql(sql, params=parameters).to_arrow_reader(1024)
            buffer.seek(0)
            buffer.truncate()
            options = pa.ipc.IpcWriteOptions(compression="lz4")
            with pa.ipc.new_stream(buffer, reader.schema, options=options) as writer:
                for batch in reader:
                    writer.write_batch(batch)

        _query(location, sql, spill)
        buffer.seek(0)
        for batch in pa.ipc.open_stream(buffer):
            yield from batch.to_pylist()


def write_query(
    store: Store,
    table: str,
    stem: str,
    sql: str,
    then: str | None = None,
    each_part: str = "FROM part",
    **parameters: Any,
) -> int:
    """Stores a query's rows as one file, in bounded memory, and says how many `whole` had.

    DuckDB cannot spill all of a query with several wide steps, so they can be taken apart. The rows
    pass through the query `then` as the table `whole`, and through `each_part` a few at a time, as
    the table `part`. A sort belongs in the first, and a join of two wide tables in the second.
    """

    def batches(connection: Connection, rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, rows, _ROWS_A_PART):
            part = f"FROM whole WHERE rowid >= {start} AND rowid < {start + _ROWS_A_PART}"
            yield from connection.sql(f"WITH part AS ({part}) {each_part}").to_arrow_reader(1024)

    def write(connection: Connection) -> int:
        made = connection.execute(f"CREATE OR REPLACE TEMP TABLE whole AS {sql}", parameters)
        if then:
            made = connection.execute(f"CREATE OR REPLACE TEMP TABLE whole AS {then}")
        [(rows,)] = made.fetchall()
        store.write(table, stem, row_groups(table, batches(connection, rows)))
        return int(rows)

    return _query(store.location, f"{sql} {then or ''} {each_part}", write)


@s3_faults_as_os_errors()
def despite_compaction(read: Callable[[], R]) -> R:
    """Runs a query again if a file that it had listed was merged away."""
    for _ in range(_TRIES - 1):
        try:
            return read()
        except (duckdb.Error, OSError) as error:
            if not _VANISHED.search(str(error)):
                raise
            time.sleep(0.2)
    return read()


def frugally(connection: Connection, read: Callable[[], R]) -> R:
    """Keeps the driver's memory flat: DuckDB spills what does not fit, and gets more if it must."""
    [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
    for megabytes in _MEGABYTES_A_THREAD:
        connection.execute(f"SET memory_limit = '{megabytes * threads}MB'")
        try:
            return interruptibly(connection, read)
        except (duckdb.Error, OSError) as error:  # in mid-stream it comes wrapped in another
            if "Out of Memory Error" not in str(error):
                raise
    connection.execute("RESET memory_limit")
    return interruptibly(connection, read)


def _query(location: Location, sql: str, read: Callable[[Connection], R]) -> R:
    def once() -> R:
        with _in_flight.connected(lambda: connect_for(location, sql)) as connection:
            return frugally(connection, lambda: read(connection))

    try:
        return despite_compaction(once)
    except duckdb.IOException as error:
        raise OSError(str(error)) from error


def bare(location: Location) -> Connection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,  # it would fetch them from DuckDB's own host
            "temp_directory": tempfile.mktemp(prefix="deskcheck-"),  # made only if it spills
        }
    )
    connection.execute("SET enable_progress_bar = false")
    location.admit(connection)
    connection.execute(scans.macros(quoted(unglobbed(location.root))))
    return connection


def publish(store: Store) -> None:
    """Replaces `deskcheck.duckdb`. We never open that file: an analyst may hold its lock."""

    def fill(connection: Connection) -> None:
        folder = _folder_of_the_open_file(store.location)
        connection.execute(scans.macros(folder, for_old_clients=True))
        # DuckDB 1 has `if` only as syntax, and so cannot find it in a stored view.
        connection.execute('CREATE MACRO "if"(test, a, b) AS CASE WHEN test THEN a ELSE b END')
        _copy_views(connection, store.location, into="draft")

    store.write_bytes(DATABASE, _database_file(store.location, fill))


def _declare(connection: Connection, definitions: Iterable[catalog.Definition]) -> None:
    """Creates views without binding them, which a query will do anyway."""
    for definition in definitions:
        with _unless_broken(definition):
            connection.execute(_VIEW_HEAD.sub(r"\1 WITH (defer_binding) AS", definition.sql))


@contextmanager
def _unless_broken(definition: catalog.Definition) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if definition.built_in:
            raise
        catalog.leave_out(definition.path, str(error).partition("\n")[0])


def _copy_views(connection: Connection, location: Location, into: str) -> None:
    """Binding and describing every view takes a second. Copying them takes milliseconds."""
    ours = [d for d in catalog.everything() if d.built_in]

    def fill(draft: Connection) -> None:
        draft.execute(scans.macros(quoted(unglobbed(location.root))))
        draft.execute("BEGIN")
        for definition in ours:
            draft.execute(definition.sql)
        _describe(draft, ours)
        draft.execute(f"COMMIT; {scans.DROP}")  # all that knows of this store

    with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
        path = Path(folder, "views.duckdb")
        path.write_bytes(view_cache.kept_or_built(lambda: _database_file(location, fill)))
        connection.execute(f"ATTACH {quoted(path)} AS views (READ_ONLY)")
        connection.execute(f"COPY FROM DATABASE views TO {into} (SCHEMA); DETACH views")
    for definition in catalog.everything():
        if not definition.built_in:
            with _unless_broken(definition):
                connection.execute(definition.sql)
                _describe(connection, [definition])


def _database_file(location: Location, fill: Callable[[Connection], None]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
        path = Path(folder, "draft.duckdb")
        with bare(location) as connection:
            connection.execute(f"ATTACH {quoted(path)} AS draft ({_FOR_OLD_CLIENTS})")
            connection.execute("USE draft")
            fill(connection)
        return path.read_bytes()


def _folder_of_the_open_file(location: Location) -> str:
    """SQL for where the store is now, which may not be where it was written.

    A view cannot ask for its database's path, but DuckDB's default folder for spilling is that
    path plus `.tmp`. Under ATTACH it is not, so the path at the time of writing is the fallback.
    """
    beside = f"(.*){re.escape(DATABASE)}\\.tmp$"
    spill = "current_setting('temp_directory')"
    derived = f"regexp_replace(regexp_extract({spill}, '{beside}', 1), '([*?[])', '[\\1]', 'g')"
    return f"""coalesce(
        getvariable('deskcheck_store'),
        CASE WHEN regexp_matches({spill}, '{beside}')
             THEN coalesce(nullif(rtrim({derived}, '/'), ''), '.') END,
        {quoted(unglobbed(location.root))})"""


def _describe(connection: Connection, definitions: Iterable[catalog.Definition]) -> None:
    public = {d.name: d for d in definitions if d.public}
    columns = connection.execute(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal"
    ).fetchall()
    comments = [f"COMMENT ON VIEW {d.name} IS {quoted(d.description)}" for d in public.values()]
    for view, column in columns:
        if view in public and (text := public[view].columns.get(column) or COLUMNS.get(column)):
            comments.append(f'COMMENT ON COLUMN {view}."{column}" IS {quoted(text)}')
    connection.execute(";".join(comments))


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def unglobbed(path: str) -> str:
    return re.sub(r"([*?[])", r"[\1]", path)
