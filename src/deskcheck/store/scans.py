"""The macros through which all SQL reads the tables' files."""

from functools import cache

import pyarrow as pa

from deskcheck.store.schema import DEFAULTS, TABLES

_TYPES = {
    pa.string(): "VARCHAR",
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.timestamp("us", tz="UTC"): "TIMESTAMPTZ",
}
# A store that no writer of today has opened lacks the newer tables. One that lacks these is gone.
_ALWAYS_THERE = "('questions', 'responses', 'grades', 'runs', 'run_models', 'run_plans')"

# DuckDB holds the smaller side of a join in memory, and would guess a table's size from its first
# file. These figures only rank the tables, by margins that outlast its guesses about filters.
_ROWS = """CASE WHEN name IN ('responses', 'settled') THEN 1e13 WHEN name = 'grades' THEN 1e9
    WHEN name IN ('settled_ids', 'diagnoses', 'traces') THEN 1e8
    WHEN name IN ('questions', 'programs', 'case_steps', 'retakes') THEN 1e6 ELSE 100 END"""
_NO_ROWS = "_files('runs', stem := 'empty')"  # DuckDB needs some file, even to find no rows
DROP = "DROP MACRO TABLE _table; DROP MACRO _columns; DROP MACRO _files"


def macros(folder_sql: str, for_old_clients: bool = False) -> str:
    """`_table(name)` is a table as it was written, and `_table(name, stem := ...)` one file of it.

    Hive partitioning is off, or a folder named `model=x` above the store would become a column.
    """
    options = "schema = _columns(name), hive_partitioning = false, filename = true"
    options += f", explicit_cardinality = ({_ROWS})::UBIGINT"
    files, more = "_files(name, stem := stem)", ""
    if not for_old_clients:  # whose file is written only once every table is there
        files = f"CASE WHEN name IN {_ALWAYS_THERE} THEN [{files}] ELSE [{files}, {_NO_ROWS}] END"
        more = f", allow_empty = name NOT IN {_ALWAYS_THERE}"
    return f"""
        CREATE MACRO _files(name, stem := '*') AS
        {folder_sql} || '/tables/' || name || '/' || stem || '.parquet';
        CREATE MACRO _columns(name) AS {_columns()};
        CREATE MACRO _table(name, stem := '*') AS TABLE
        FROM read_parquet({files}, {options}{more})"""


def numbered(table: str, files_sql: str) -> str:
    """A query of a list of one table's files, in which each row says where it stands."""
    return f"""FROM read_parquet({files_sql}, schema = _columns('{table}'),
        hive_partitioning = false, filename = true, file_row_number = true)"""


@cache
def _columns() -> str:
    """Today's columns by name, so that older files may lack some. As text, which binds fastest."""

    def column(field: pa.Field) -> str:
        default = f'"{DEFAULTS[field.name]}"' if field.name in DEFAULTS else "NULL"
        kind = _sql_type(field.type)
        return f'{field.name}={{name: {field.name}, type: "{kind}", default_value: {default}}}'

    cases = (f"WHEN '{name}' THEN '{{{', '.join(map(column, s))}}}'" for name, s in TABLES.items())
    described = "MAP(VARCHAR, STRUCT(name VARCHAR, type VARCHAR, default_value VARCHAR))"
    return f"(CASE name {' '.join(cases)} END)::{described}"


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_map(kind):
        return f"MAP({_sql_type(kind.key_type)}, {_sql_type(kind.item_type)})"
    return f"{_sql_type(kind.value_type)}[]" if pa.types.is_list(kind) else _TYPES[kind]
