"""Puts the report together."""

import base64
import hashlib
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from deskcheck.records import Row
from deskcheck.report.embedding import embedded
from deskcheck.report.failures import sample
from deskcheck.report.figures import FIGURES, Figure
from deskcheck.report.findings import cautions, findings
from deskcheck.report.reader import Reader, only_match
from deskcheck.report.weaknesses import hunted
from deskcheck.sandbox.protocol import Execute
from deskcheck.store.database import despite_compaction
from deskcheck.store.location import Location
from deskcheck.terminal import printable

MOST_BYTES = 24_000_000
FIGURE_BYTES = 12_000_000
_FRAME_BYTES = 500_000  # the markup, the styles and our own scripts
_SCRIPTS = ("dom.js", "charts.js", "answer.js", "failures.js", "figures.js", "main.js")

_LATEST_FIRST = "SELECT run FROM _table('runs') GROUP BY run ORDER BY max(time) DESC"
_RUN = "FROM runs WHERE run = $run"
_PLANS = "SELECT dataset, study FROM _run_plans WHERE run = $run ORDER BY ALL"
_DIAGNOSED = "SELECT 1 FROM _table('diagnoses') LIMIT 1"
_OTHER_LANGUAGES = (
    "SELECT 1 FROM _questions WHERE run = $run AND language NOT IN ('python', 'vm') LIMIT 1"
)
_COSTS = """
SELECT model, round(sum(prompt_tokens))::BIGINT AS prompt_tokens,
       round(sum(completion_tokens))::BIGINT AS completion_tokens, sum(cost) AS cost
FROM costs WHERE run = $run GROUP BY model
"""
_EXCLUSIONS = """
SELECT dataset, study, reason, count(*) AS n FROM exclusions WHERE run = $run
GROUP BY ALL ORDER BY n DESC, dataset, study, reason LIMIT 50
"""


def write_report(location: Location, run: str | None, execute: Execute | None) -> str:
    """The HTML for one run; by default, the one that was worked on last.

    Without `execute`, the failures have no true traces.
    """
    with Reader(location) as reader:
        runs = [row["run"] for row in reader.rows(_LATEST_FIRST)]
        if run is None and not runs:
            return _page("", {"figures": [], "failures": []}, run=None)
        run = runs[0] if run is None else only_match(run, runs, "run", "SELECT run, name FROM runs")
        return _report(reader, run, len(runs) - 1, execute)


def _report(reader: Reader, run: str, other_runs: int, execute: Execute | None) -> str:
    [facts] = reader.rows(_RUN, run=run)
    models = [model["model"] for model in facts["models"] or ()]
    plans = reader.rows(_PLANS, run=run)
    parts = {plan["study"] for plan in plans}
    parts |= {"several models"} if len(models) > 1 else set()
    parts |= {"diagnoses"} if reader.rows(_DIAGNOSED) else set()
    parts |= {"several languages"} if reader.rows(_OTHER_LANGUAGES, run=run) else set()
    tables = _tables(reader, run, parts)
    found = findings(tables)
    warnings = list(cautions(facts, tables.get("ranking", [])))
    for name in _too_large(tables):
        warnings.append(f"The figure “{name}” is left out: it has {len(tables.pop(name)):,} rows.")
    drawn = [figure for figure in FIGURES if figure.name in tables]
    cited = {name: finding.row for name, finding in found.items()}
    figures = [asdict(f) | {"rows": tables[f.name], "cited": cited.get(f.name)} for f in drawn]
    library = _plotly() if drawn else ""
    hunts, weaknesses = hunted(reader, run) if ":hunt" in parts else ([], [])
    room = MOST_BYTES - _FRAME_BYTES - len(library.encode()) - len(embedded(figures))
    room -= 6 * len(repr(weaknesses))  # at most what escaping makes of a character
    failures = despite_compaction(lambda: sample(reader, run, execute, room))
    return _page(
        library,
        {"run": run, "models": models, "figures": figures, "failures": failures.failures},
        run=facts,
        models=models,
        other_runs=other_runs,
        plans=[plan for plan in plans if not plan["study"].startswith(":")],
        findings=found,
        cautions=warnings,
        figures=[(figure, figure.query(run)) for figure in drawn],
        hunts=hunts,
        weaknesses=weaknesses,
        sample=failures,
        costs={row["model"]: row for row in reader.rows(_COSTS, run=run)},
        exclusions=reader.rows(_EXCLUSIONS, run=run),
    )


def _tables(reader: Reader, run: str, parts: set[str]) -> dict[str, list[Row]]:
    """Each figure's rows. Binding a view is slow, so one that must be empty is not asked."""
    rows = cache(reader.rows)
    return {
        figure.name: rows(figure.query(run))
        for figure in FIGURES
        if figure.needs in (None, *parts) and _worth_drawing(figure, rows(figure.query(run)))
    }


def _too_large(tables: dict[str, list[Row]]) -> list[str]:
    """The largest figures, as many as must go. Pairs of models grow with their square."""
    sizes = sorted((len(embedded(rows)), name) for name, rows in tables.items())
    totals = accumulate(size for size, _ in sizes)
    return [name for (_, name), total in zip(sizes, totals, strict=True) if total > FIGURE_BYTES]


def _worth_drawing(figure: Figure, rows: list[Row]) -> bool:
    if figure.chart == "scatter":
        rows = [row for row in rows if row[str(figure.across)] is not None]
    labels = {tuple(row[c] for c in figure.labels) for row in rows if row[figure.value] is not None}
    # With one set of questions, the overview would only repeat the ranking.
    return len(labels) >= (2 if figure.name == "overview" else 1)


def _page(library: str, data: Row, **context: object) -> str:
    ours = "\n".join(map(_asset, _SCRIPTS))
    scripts = [script for script in (library, ours) if script]
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["count"] = lambda number: "" if number is None else f"{number:,}"
    return environment.from_string(_asset("report.html")).render(
        style=_asset("report.css"),
        data=embedded(data),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)),
        **context,
    )


def _asset(name: str) -> str:
    return (files("deskcheck.report") / "page" / name).read_text(encoding="utf-8")


def _plotly() -> str:
    """The JavaScript that the Python package carries, found without importing it."""
    spec = find_spec("plotly")
    if not spec or not spec.origin:
        raise ModuleNotFoundError("No module named 'plotly'")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """The page's content security policy lets only these scripts run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
