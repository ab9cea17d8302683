"""What a run found, as the terminal and Prefect's UI show it. The views do the sums."""

from deskcheck import terminal
from deskcheck.replies import ending_of
from deskcheck.store.database import fetch
from deskcheck.store.location import Location

_ACCURACY = """
SELECT model, dataset, study, task, style, perturbed, accuracy, ci_low, ci_high, n,
       unparsed, truncated, failed
FROM accuracy WHERE run = $run ORDER BY dataset, study, task, style, perturbed, model
"""
_EXCLUSIONS = """
SELECT dataset, study, reason, count(*) AS n FROM exclusions WHERE run = $run
GROUP BY ALL ORDER BY n DESC, dataset, study, reason
"""
_FINISH_REASONS = """
SELECT model, finish_reason, count(DISTINCT serial) AS n
FROM _table('responses') JOIN _run_models USING (model_id)
WHERE run = $run AND finish = 'stop' AND finish_reason IS NOT NULL
GROUP BY ALL ORDER BY n DESC, model, finish_reason
"""
_MOST_REASONS = 8


def summary(location: Location, run: str) -> str:
    """Markdown that also reads well as it is."""
    parts = (_accuracy, _unknown_endings, _exclusions)
    return "\n\n".join(filter(None, (part(location, run) for part in parts)))


def _accuracy(location: Location, run: str) -> str:
    rows = fetch(location, _ACCURACY, run=run)
    if not rows:
        return f"Run {run} has no answers."
    labels = ["model", "dataset", "study", "task", "style"]
    if any(row["perturbed"] for row in rows):
        labels.append("perturbed")
    counts = ["n", "unparsed", "truncated", "failed"]
    cells = [
        [
            *(row[name] for name in labels),
            f"{row['accuracy']:.1%}".rjust(8) if row["n"] else "",
            f"{row['ci_low']:.1%} to {row['ci_high']:.1%}" if row["n"] else "",
            *(row[name] for name in counts),
        ]
        for row in rows
    ]
    return f"Run {run}\n\n" + terminal.table([*labels, "accuracy", "95% interval", *counts], cells)


def _unknown_endings(location: Location, run: str) -> str:
    rows = fetch(location, _FINISH_REASONS, run=run)
    lines = [
        f"Warning: {row['n']:,} of {row['model']}'s responses ended with the unknown finish reason "
        f"{row['finish_reason']!r:.60}, and are graded as if they were whole."
        for row in rows
        if ending_of(row["finish_reason"]) is None
    ]
    return terminal.printable("\n".join(lines[:_MOST_REASONS]))


def _exclusions(location: Location, run: str) -> str:
    rows = fetch(location, _EXCLUSIONS, run=run)
    if not rows:
        return ""
    total = sum(row["n"] for row in rows)
    lines = [f"Excluded: {total:,}, each listed in the `exclusions` view.", ""]
    lines += [
        terminal.printable(f"- {row['n']:,} in {row['study']} on {row['dataset']}: {row['reason']}")
        for row in rows[:_MOST_REASONS]
    ]
    if rest := rows[_MOST_REASONS:]:
        lines.append(f"- {sum(row['n'] for row in rest):,} for other reasons")
    return "\n".join(lines)
