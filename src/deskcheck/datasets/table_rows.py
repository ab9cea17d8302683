"""Rows from CSV and TSV, which DuckDB reads, and from Parquet, which Arrow reads."""

import csv
import io
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from deskcheck.datasets.files import open_bytes, open_text
from deskcheck.datasets.rows import NOT_TEXT, FileRow, Struct, column_name
from deskcheck.errors import BadInput, Unusable

_TITLE_LINES = 100
_SPARE_COLUMNS = 16  # for a row that ends in empty cells
_END = "\x04"  # a last row of our own: DuckDB says nothing when an open quote takes all the rest
# Its sniffer is off: that takes a title for the header, and Python's quotes for the table's.
_READ = """
CREATE TABLE cells AS
FROM read_csv($file, auto_detect = false, header = false, columns = $columns, delim = $delimiter,
              quote = $quote, escape = $quote, nullstr = chr(3), null_padding = true,
              parallel = false, store_rejects = true, max_line_size = 32000000,
              buffer_size = 32000000)
"""
_REJECTED = "SELECT line, min(error_type), min(csv_line) FROM reject_errors GROUP BY line"
_CURE = "quote a cell that holds the delimiter or a quote, and double the quotes in it"
_TOO_MANY = Unusable("the row has more cells than the header", _CURE)
_FAULTS = {
    "TOO MANY COLUMNS": _TOO_MANY,
    "UNQUOTED VALUE": Unusable("the row's quotes do not match", _CURE),
    "INVALID ENCODING": NOT_TEXT,
}
_OPEN_QUOTE = re.compile(r'(^|\t)"([^"\t]|"")*+(\t|$)')
_DOUBLED_QUOTE = re.compile(r'(^|\t)"[^"\t]*""([^"\t]|"")*"(\t|$)')


def read_delimited(path: Path, columns: Collection[str]) -> Iterator[FileRow]:
    import duckdb

    above, delimiter, header = _find_header(path, columns)
    _require(path, header, columns)
    quote = '"' if delimiter != "\t" or _uses_quotes(path, above, header) else ""
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={"temp_directory": folder, "memory_limit": "400MB"}) as database,
    ):
        # DuckDB reads only UTF-8 with one kind of line end, and takes some paths for patterns.
        body = Path(folder, "body.csv")
        with open_text(path) as file, body.open("w", -1, "utf-8", "surrogateescape") as copy:
            aligned = f"{delimiter}  " in next(islice(file, above, None))  # it allows one space
            lines = (re.sub(f'(?<=[{delimiter}]) +(?="[^"])', "", line) for line in file)
            copy.writelines(chain(lines if aligned else file, f"\n{_END}\n"))
        names = {f"c{index}": "VARCHAR" for index in range(len(header) + _SPARE_COLUMNS)}
        try:
            options = {"columns": names, "delimiter": delimiter, "quote": quote}
            database.execute(_READ, {"file": str(body), **options})
        except duckdb.Error as error:
            raise BadInput(f"{path}: not a table: {str(error).splitlines()[0]}") from None
        rejected = {line: rest for line, *rest in database.execute(_REJECTED).fetchall()}
        for line, (kind, text) in sorted(rejected.items()):
            fields = dict(zip(header, text.strip().split(delimiter), strict=False))
            fault = _FAULTS.get(kind, Unusable(kind.lower()))
            yield FileRow(f"{path.name}, row {above + 1 + line}", fields, fault)
        database.execute("FROM cells")
        kept = chain.from_iterable(iter(lambda: database.fetchmany(1024), []))
        for line in (line for line in count(1) if line not in rejected):
            if (cells := next(kept, None)) is None:
                raise BadInput(f"{path}: a quote in row {above + line} is never closed; {_CURE}")
            if cells[0] == _END:
                break
            if row := _row(f"{path.name}, row {above + 1 + line}", header, cells):
                yield row


def _find_header(path: Path, columns: Collection[str]) -> tuple[int, str, list[str]]:
    """The first line, and the delimiter, that give the most of the columns."""
    with open_text(path) as file:
        candidates = [
            (above, delimiter, _names(line[:65536], delimiter))
            for above, line in enumerate(islice(file, _TITLE_LINES))
            for delimiter in ",;\t|"
        ]
    return max(candidates, key=lambda c: (len({*columns} & {*c[2]}), sum(map(bool, c[2])) > 1))


def _names(line: str, delimiter: str) -> list[str]:
    return [*map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))]


def _uses_quotes(path: Path, above: int, header: list[str]) -> bool:
    """Plain TSV has no quoting: there `"12"` is a Python string, and a lone `"` is just text."""
    code = header.index("code") if "code" in header else len(header)
    opened = doubled = ragged = False
    with open_text(path) as file:
        for number, line in enumerate(filter(str.strip, islice(file, above, None))):
            cells = line.split("\t")
            if (number == 0 and '"' in line) or "".join(cells[code : code + 1]).startswith('"'):
                return True
            ragged |= len(cells) != len(header) or (not cells[0] and bool(header[0]))
            opened |= bool(_OPEN_QUOTE.search(line))
            doubled |= bool(_DOUBLED_QUOTE.search(line))
    return ragged if opened else doubled


def _row(where: str, header: list[str], cells: Sequence[str | None]) -> FileRow | None:
    given = [cell for cell in cells if cell is not None]
    if not "".join(given).strip():
        return None
    if all(len(a) < 100 and column_name(a) == b for a, b in zip(given, header, strict=False)):
        return None  # the header again, where files were joined
    fields = {name: cell for name, cell in zip(header, given, strict=False) if name}
    if "".join(given[max(map(header.index, filter(None, header))) + 1 :]).strip():
        return FileRow(where, fields, _TOO_MANY)
    return FileRow(where, fields, typed=False)


def read_parquet(path: Path, columns: Collection[str]) -> Iterator[FileRow]:
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as file:
        try:
            seekable = file if isinstance(file, io.BufferedReader) else io.BytesIO(file.read())
            table = pyarrow.parquet.ParquetFile(seekable)
            header = [column_name(name) for name in table.schema_arrow.names]
            _require(path, header, columns)
            kinds = table.schema_arrow.types
            batches = table.iter_batches(batch_size=1024, use_threads=False)
            records = (r for batch in batches for r in batch.to_pylist(maps_as_pydicts="strict"))
            for number, record in enumerate(records, 1):
                values = list(map(_as_written, record.values(), kinds))
                if any(value is not None for value in values):
                    yield FileRow(
                        f"{path.name}, row {number}", dict(zip(header, values, strict=True))
                    )
        except (pyarrow.ArrowException, UnicodeDecodeError, KeyError) as error:
            raise BadInput(f"{path}: the Parquet file is cut short or damaged ({error})") from None


def _as_written(value: Any, kind: Any) -> Any:
    """Parquet gives each struct the keys of all the others, with nulls for their values."""
    if isinstance(value, list):
        return [_as_written(item, kind.value_type) for item in value]
    if isinstance(value, dict) and hasattr(kind, "fields"):
        whole = {field.name: _as_written(value[field.name], field.type) for field in kind}
        own = {field.name for field in kind if field.type == "null"}  # no other row gave these
        struct = Struct({k: v for k, v in whole.items() if v is not None or k in own})
        struct.with_nulls = whole
        return struct
    return value.decode() if isinstance(value, bytes) else value


def _require(path: Path, header: Sequence[str], columns: Collection[str]) -> None:
    if missing := [column for column in columns if column not in header]:
        found = ", ".join(filter(None, header))[:200]
        raise BadInput(
            f'{path}: no "{missing[0]}" column; it needs {", ".join(columns)} and has {found}'
        )
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise BadInput(f'{path}: two columns are named "{twice[0]}"; remove or rename one')
