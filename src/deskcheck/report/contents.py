"""A run's findings and figures, as data for the page. The report and the viewer both show these.

Each function asks only the views that it needs, so that the viewer can load a figure at a time.
They ask for the same rows again and again, and count on the reader to keep them.
"""

from dataclasses import asdict
from itertools import accumulate

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report import findings
from deskcheck.report.embedding import embedded
from deskcheck.report.figures import ALL_CURVES, FEW, FIGURES, Figure, literal
from deskcheck.report.reader import Reader
from deskcheck.report.runs import one_run

FIGURE_BYTES = 12_000_000

_BY_NAME = {figure.name: figure for figure in (*FIGURES, ALL_CURVES)}
_MODELS = "SELECT model FROM _run_models WHERE run = $run ORDER BY model"
_NAME = "SELECT arg_max(name, time) AS name FROM _table('runs') WHERE run = $run"
_STUDIES = "SELECT DISTINCT study FROM _run_plans WHERE run = $run"
_STEPPED = "SELECT DISTINCT run, series FROM models WHERE step IS NOT NULL"
_HUNTS = "SELECT weaknesses, n FROM hunts WHERE run = $run"
_DIAGNOSED = "SELECT 1 FROM _table('diagnoses') LIMIT 1"
_OTHER_LANGUAGES = (
    "SELECT 1 FROM _questions WHERE run = $run AND language NOT IN ('python', 'vm') LIMIT 1"
)


def outline(reader: Reader, run: str) -> Row:
    """The figures that a run may have. Binding a view is slow, so none of theirs is asked."""
    models = [row["model"] for row in reader.rows(_MODELS, run=run)]
    has = {row["study"]: True for row in reader.rows(_STUDIES, run=run)} | {
        None: True,
        "several models": len(models) > 1,
        "steps": any(row["run"] == run for row in reader.rows(_STEPPED)),
        "diagnoses": bool(reader.rows(_DIAGNOSED)),
        "several languages": bool(reader.rows(_OTHER_LANGUAGES, run=run)),
    }
    figures = [
        {"name": one.name, "title": one.title, "finds": one.name in ("ranking", *findings.WRITERS)}
        for one in FIGURES
        if has.get(one.needs)
    ]
    return {**reader.rows(_NAME, run=run)[0], "models": models, "figures": figures}


def figure(reader: Reader, run: str, name: str) -> Row | None:
    """None if it would have no marks."""
    declared = _declared(name)
    if declared is ALL_CURVES and not reader.rows(_STEPPED):
        return None
    if not (rows := _rows(reader, run, declared)):
        return None
    found = findings.WRITERS[name](rows) if name in findings.WRITERS else None
    opens_at = {column: found.rows[0][column] for column in declared.names} if found else {}
    return {**described(declared, rows), "sql": declared.query(run), "opens_at": opens_at}


def described(declared: Figure, rows: list[Row]) -> Row:
    """All that the page needs to draw rows. `literals` has each name as SQL."""
    names = {row[column] for column in declared.names for row in rows}
    return asdict(declared) | {
        "keys": declared.keys or declared.names,
        "rows": rows,
        "few": FEW,
        "literals": sorted((name, literal(name)) for name in names if isinstance(name, str)),
    }


def finding(reader: Reader, run: str, name: str) -> Row | None:
    """What the figure of this name shows, in words."""
    declared, found = _declared(name), None
    rows, accuracy = (_rows(reader, run, one) for one in (declared, _BY_NAME["ranking"]))
    if rows and name == "ranking":
        several = len(reader.rows(_MODELS, run=run)) > 1
        found = findings.leader(
            rows, _rows(reader, run, _BY_NAME["comparisons"]) if several else []
        )
    elif rows and name in findings.WRITERS:
        found = findings.WRITERS[name](rows)
    if not found:
        return None
    return {
        "claim": found.claim,
        "detail": found.detail,
        "setting": findings.setting(found.rows[0]),
        "caveat": findings.caveat(found, declared.behind.get("study"), accuracy),
        "slice": {column: found.rows[0][column] for column in declared.slices},
    }


def hunt(reader: Reader, run: str) -> Row | None:
    """The finding that has no figure: it leads to the weaknesses."""
    hunted = {"study": ":hunt"} in reader.rows(_STUDIES, run=run)
    hunts = reader.rows(_HUNTS, run=run) if hunted else []
    return asdict(findings.hunted(hunts)) if hunts else None


def cautions(reader: Reader, run: str) -> list[Row]:
    accuracy = _rows(reader, run, _BY_NAME["ranking"])
    return list(map(asdict, findings.cautions(one_run(reader, run), accuracy)))


def everything(reader: Reader, run: str) -> Row:
    """What each function above gives, by its name and then the figure's, for the report."""
    listed, warnings = outline(reader, run), cautions(reader, run)
    drawn = {one["name"]: figure(reader, run, one["name"]) for one in listed["figures"]}
    figures = {name: data for name, data in drawn.items() if data}
    found = {name: finding(reader, run, name) for name in figures}
    for name in _too_large(figures):
        left = figures.pop(name)
        text = (
            f"The figure “{left['title']}” is left out: it has {len(left['rows']):,} rows. "
            "`deskcheck view` shows it."
        )
        warnings.append(asdict(findings.Caution(text)))
    listed = {**listed, "figures": [one for one in listed["figures"] if one["name"] in figures]}
    said = {"cautions": warnings, "finding": found, "hunt": hunt(reader, run)}
    return {"outline": listed, "figure": figures, **said}


def _declared(name: str) -> Figure:
    if name not in _BY_NAME:
        raise BadInput(f'there is no figure "{name}"; the figures are {", ".join(_BY_NAME)}')
    return _BY_NAME[name]


def _rows(reader: Reader, run: str, declared: Figure) -> list[Row]:
    """No rows, unless they are worth drawing."""
    if declared.name == "history":  # the view works out every series, so its rows are shared
        ours = {row["series"] for row in reader.rows(_STEPPED) if row["run"] == run}
        rows = reader.rows(ALL_CURVES.query(run))
        rows = [row for row in rows if row["model"].rpartition("@")[0] in ours]
    else:
        rows = reader.rows(declared.query(run))
    labels = {
        tuple(row[column] for column in declared.labels)
        for row in rows
        if row[declared.value] is not None and row[declared.x or declared.value] is not None
    }
    # With one set of questions, the overview would only repeat the ranking.
    return rows if len(labels) >= (2 if declared.name == "overview" else 1) else []


def _too_large(figures: dict[str, Row]) -> list[str]:
    """The largest figures, as many as must go. Pairs of models grow with their square."""
    sizes = sorted((len(embedded(data)), name) for name, data in figures.items())
    totals = accumulate(size for size, _ in sizes)
    return [name for (_, name), total in zip(sizes, totals, strict=True) if total > FIGURE_BYTES]
