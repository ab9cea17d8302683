"""`deskcheck review`: draws diagnoses for a person to check, and takes their corrections back."""

import argparse
from pathlib import Path
from typing import get_args

from deskcheck import terminal
from deskcheck.datasets.files import encoded_as
from deskcheck.diagnosis.records import Category
from deskcheck.errors import BadInput, suggestion
from deskcheck.report.export.destination import drafting
from deskcheck.report.export.records import Csv
from deskcheck.report.reader import Reader, only_match
from deskcheck.report.review.corrections import read_corrections, store_reviews
from deskcheck.report.review.sample import drawn
from deskcheck.store.database import publish
from deskcheck.store.files import Store
from deskcheck.store.location import Location

_SIZE = 50
_DIAGNOSED = """
SELECT run, list(DISTINCT model) AS models
FROM _our_mistakes JOIN (SELECT run, max(time) AS time FROM _table('runs') GROUP BY run) USING (run)
GROUP BY run ORDER BY max(time) DESC
"""
_AUDIT = """
SELECT run, model, aspect, reviewed, n, precision, ci_low, ci_high FROM diagnosis_audit
WHERE reviewer = $reviewer ORDER BY ALL
"""


def run(arguments: argparse.Namespace) -> int:
    drawing = [arguments.out, arguments.size, arguments.seed, arguments.run, arguments.model]
    taking = [arguments.file, arguments.reviewer, arguments.encoding]
    if arguments.out and not any(taking):
        _draw(arguments)
    elif arguments.file and (arguments.reviewer or "").strip() and set(drawing) == {None}:
        _take_back(arguments)
    else:
        raise BadInput(
            "draw a sample with `deskcheck review --out FILE`, or take one back with "
            "`deskcheck review FILE --reviewer NAME`"
        )
    return 0


def _draw(arguments: argparse.Namespace) -> None:
    out: Path = arguments.out.expanduser()
    if out.suffix.lower() not in (".csv", ""):
        raise BadInput(f"{out}: the sample is a CSV file; end its name in .csv")
    if out.is_dir() or (out.is_file() and out.stat().st_size):
        raise BadInput(f"{out} exists, and may hold someone's review; name another file")
    with Reader(Location.of(arguments.store)) as reader:
        runs = {row["run"]: row["models"] for row in reader.rows(_DIAGNOSED)}
        if not runs:
            raise BadInput("the store has no diagnoses; run a sweep with `diagnose: true` first")
        run, listed_by = next(iter(runs)), "SELECT DISTINCT run FROM diagnoses"
        if arguments.run:
            run = only_match(arguments.run, list(runs), "diagnosed run", listed_by)
        if (model := arguments.model) and model not in runs[run]:
            advice = suggestion(model, runs[run])
            raise BadInput(f'run {run} has no diagnosis of a model "{model}"; {advice}')
        rows = drawn(reader, run, model, arguments.size or _SIZE, arguments.seed or 0)
    lines = Csv().lines(list(rows[0]), (list(row.values()) for row in rows))
    with drafting(out) as draft:  # without the mark, Excel would not take it for UTF-8
        draft.write_text("".join(f"{line}\n" for line in lines), "utf-8-sig", newline="")
    terminal.say(
        f"Wrote {len(rows):,} diagnoses of run {run} to {out}.\n"
        f"Under category, write ok or one of {', '.join(get_args(Category))}.\n"
        "Under line, write ok, the right line's number, or none. Then run\n"
        f"  deskcheck review {out} --reviewer NAME --store {arguments.store}"
    )


def _take_back(arguments: argparse.Namespace) -> None:
    location, reviewer = Location.of(arguments.store), arguments.reviewer.strip()
    with Reader(location) as reader:
        with encoded_as(arguments.encoding):
            found = read_corrections(reader, arguments.file.expanduser())
        if not found.reviews:
            raise BadInput(f"{arguments.file}: no row has anything under category or line")
        store = Store(arguments.store)
        store_reviews(store, found.reviews, reviewer)
        publish(store)
        audit = reader.rows(_AUDIT, reviewer=reviewer)
    terminal.say(f"Reviews stored for {reviewer}: {len(found.reviews):,}.")
    if found.partial:
        terminal.say(
            f"Warning: rows with a blank under category or line: {found.partial:,}. A blank is no "
            "agreement, so the figures below are fair only if the rest were not picked."
        )
    if audit:
        print(terminal.table(list(audit[0]), (list(row.values()) for row in audit)))
