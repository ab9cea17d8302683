"""Writes views.md from the descriptions that DuckDB shows: python docs/write_views.py"""

import tempfile
from pathlib import Path

import deskcheck
from deskcheck.store import catalog
from deskcheck.store.files import Store

PAGE = Path(__file__).with_name("views.md")
OPENING = """\
# Views

<!-- Written by write_views.py from the opening comment of each .sql file. Edit those. -->

Every metric is a DuckDB view over the store, and this page lists each view's columns. You can query
them with `deskcheck sql`, and [the cookbook](cookbook.md) has examples. The descriptions are also
in the database itself, in `duckdb_views()` and `duckdb_columns()`:

```console
$ deskcheck sql --format csv "SELECT comment FROM duckdb_views() WHERE view_name = 'accuracy'"
comment
How often is each model right?
```

[Statistics](statistics.md) explains the intervals and tests, and the
[glossary](architecture.md#glossary) defines terms such as *family*. Views whose names start with
`_` are internal and may change.

The file `results/deskcheck.duckdb` contains the same views, and works without deskcheck installed.
Every view opens in DuckDB 1.2.2, 1.3.2, 1.4.5, 1.5.6 and 2.0. DuckDB 1.1.3 cannot read the file,
and 1.4.1 fails on most views. Creating the views takes a second, so deskcheck caches their
definitions in `~/.cache/deskcheck/views`. That cache holds no results.
"""


def page():
    public = sorted({d.name for d in catalog.definitions().values() if d.public})
    parts = [OPENING, contents(public)]
    with tempfile.TemporaryDirectory() as folder:
        Store(folder)
        with deskcheck.connect(folder) as connection:
            parts += [section(connection, name) for name in public]
    return "\n".join(parts)


def contents(views):
    links = {"General": []}
    for view in sorted(views, key=topic):
        links.setdefault(topic(view), []).append(f"[{view}](#{view})")
    rows = [f"| {name} | {', '.join(some)} |\n" for name, some in links.items()]
    return "".join(["| Topic | Views |\n|---|---|\n", *rows])


def topic(view):
    """The study or the diagnosis that the view's file lies beside, if any."""
    path = catalog.definitions()[view].path.relative_to(Path(deskcheck.__file__).parent)
    layer, package = path.parts[:2]
    if layer not in ("studies", "diagnosis"):
        return "General"
    page = package if layer == "studies" else layer
    return f"[{page}]({page}.md)"


def section(connection, view):
    [(description,)] = connection.execute(
        "SELECT comment FROM duckdb_views() WHERE view_name = ?", [view]
    ).fetchall()
    columns = connection.execute(
        """SELECT column_name, data_type, comment FROM duckdb_columns()
           WHERE table_name = ? ORDER BY column_index""",
        [view],
    ).fetchall()
    lines = [f"## {view}", "", description, "", "| Column | Type | Meaning |", "|---|---|---|"]
    for name, kind, meaning in columns:
        short = "list" if kind.endswith("[]") else kind.partition("(")[0].split()[0].lower()
        escaped = meaning.replace("|", "\\|").replace("__", "\\_\\_")
        lines.append(f"| `{name}` | {short} | {escaped} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
