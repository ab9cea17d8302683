"""What a run found, as the terminal and Prefect's UI show it. The views do the sums."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from deskcheck import terminal
from deskcheck.pipeline.budget import dollars
from deskcheck.pipeline.replies import ending_of
from deskcheck.store.database import fetch
from deskcheck.store.location import Location

_ACCURACY = """
SELECT model, dataset, study, task, style, perturbed, accuracy, ci_low, ci_high, n,
       unparsed, truncated, failed, unanswered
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
_ALL_THINKING = """
SELECT model FROM results WHERE run = $run AND verdict = 'unparsed'
GROUP BY model HAVING avg((trim(response) = '' AND trim(reasoning) <> '')::INT) > 0.5
"""
_WITH_TOOLS = """
SELECT 1 FROM _table('questions') JOIN _run_plans USING (plan)
WHERE run = $run AND contains(dialogue, '"tools"') LIMIT 1
"""
_TOOL_USE = "FROM tool_use WHERE run = $run ORDER BY dataset, study, task, style, perturbed, model"
_HUNTED = "SELECT 1 FROM _run_plans WHERE run = $run AND study = ':hunt' LIMIT 1"
_HUNTS = """
SELECT model, dataset, style, programs, weak_programs AS "with a find", unfinished, weaknesses,
       n AS questions, unparsed, truncated
FROM hunts WHERE run = $run ORDER BY dataset, style, model
"""
_PRICED = """
SELECT count(*) > 0 AS priced FROM _run_models
WHERE run = $run AND (coalesce(prompt_price, completion_price) IS NOT NULL OR engine LIKE '%-api')
"""
_COSTS = """
SELECT model, sum(prompt_tokens)::BIGINT AS "prompt tokens", sum(cached_tokens)::BIGINT AS cached,
       sum(completion_tokens)::BIGINT AS "completion tokens",
       sum(thinking_tokens)::BIGINT AS thinking, sum(cost) AS cost,
       sum(estimated)::BIGINT AS estimated
FROM costs WHERE run = $run GROUP BY model ORDER BY model
"""
_OMITTED = """
SELECT model, what, count(DISTINCT serial) AS n
FROM (SELECT model, serial, unnest(list_append(omitted, finish_reason)) AS what
      FROM _table('responses') JOIN _run_models USING (model_id)
      WHERE run = $run AND finish <> 'failed')
WHERE what IN $known GROUP BY ALL ORDER BY model, what
"""
_DEPARTURES = {
    "temperature": "the server refused our default temperature, and used its own",
    "seed": "the server refused a seed",
    "max_tokens": "our default max_tokens was too large for it, so a smaller one was sent",
    "tools": "tools were offered through text tags, as it has no tool calls of its own",
    "out_of_context": "the dialogue outgrew the context, which counts as truncated",
    "out_of_rounds": "it still called tools after its last round, which counts as truncated",
}
_MOST_REASONS = 8
_MOST_UNREAD = 0.1  # of a slice's answers, before the table is qualified
_SLICE = ["dataset", "study", "task", "style"]
_CURES = {
    "cut off": "Most hit the token limit: raise the model's `max_tokens`.",
    "thinking": "Most are all thinking and no answer. A server does that when it puts the whole "
    "reply in `reasoning_content`: start it with this model's reasoning parser, or with none.",
    "unmarked": "Read a few with `deskcheck show`. If the model has a marker of its own, name it "
    "with `answer_pattern`; if it has none, set `restate: true` or use a few-shot style.",
}


def summary(location: Location, run: str) -> str:
    """Markdown that also reads well as it is."""
    with ThreadPoolExecutor() as threads:
        notes = [threads.submit(note, location, run) for note in _NOTES]
        rows = fetch(location, _ACCURACY, run=run)
        parts = [_accuracy(rows, run), _unread(rows, location, run)]
    parts += [note.result() for note in notes]
    return "\n\n".join(filter(None, parts))


def _accuracy(rows: list[dict[str, Any]], run: str) -> str:
    if not rows:
        return f"Run {run} has no answers that count in an accuracy."
    labels = ["model", *_SLICE]
    if any(row["perturbed"] for row in rows):
        labels.append("perturbed")
    counts = ["n", "unparsed", "truncated", "failed"]
    if any(row["unanswered"] > row["failed"] for row in rows):
        counts.append("unanswered")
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


def _unread(rows: list[dict[str, Any]], location: Location, run: str) -> str:
    """A warning for each model and cause, where a score says more of form than of reasoning."""
    rows = [row for row in rows if row["unparsed"] + row["truncated"] > _MOST_UNREAD * row["n"]]
    any_unparsed = any(row["unparsed"] > row["truncated"] for row in rows)
    thinking = fetch(location, _ALL_THINKING, run=run) if any_unparsed else []
    slices: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        cause = "thinking" if {"model": row["model"]} in thinking else "unmarked"
        cause = cause if row["unparsed"] > row["truncated"] else "cut off"
        name = "/".join(dict.fromkeys(row[column] for column in _SLICE))
        share = (row["unparsed"] + row["truncated"]) / row["n"]
        slices.setdefault((row["model"], cause), []).append(
            f"{share:.0%} in {name}{' perturbed' * bool(row['perturbed'])}"
        )
    return "\n\n".join(
        terminal.printable(
            f"Warning: many of {model}'s answers are unreadable or cut off, and count as "
            f"incorrect: {', '.join(shares)}. {_CURES[cause]}"
        )
        for (model, cause), shares in slices.items()
    )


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


def _costs(location: Location, run: str) -> str:
    if not fetch(location, _PRICED, run=run)[0]["priced"]:
        return ""
    rows = fetch(location, _COSTS, run=run)
    names = ["prompt tokens", "cached", "completion tokens", "thinking"]
    cells = [
        [
            row["model"],
            *("" if row[name] is None else row[name] for name in names),
            "" if row["cost"] is None else "about " * bool(row["estimated"]) + dollars(row["cost"]),
        ]
        for row in rows
    ]
    notes = [
        f"\n\nThe tokens of {row['estimated']:,} of {row['model']}'s replies are estimated, as the "
        "server did not count them."
        for row in rows
        if row["estimated"]
    ]
    table = terminal.table(["model", *names, "cost"], cells) if rows else ""
    return table + terminal.printable("".join(notes))


def _tool_use(location: Location, run: str) -> str:
    if not fetch(location, _WITH_TOOLS, run=run):
        return ""
    shares = ["gain", "harm", "called", "ran_program", "contradicted"]
    rows = fetch(location, _TOOL_USE, run=run)
    labels = ["model", *_SLICE, *["perturbed"] * any(row["perturbed"] for row in rows)]
    cells = [
        [*(row[k] for k in labels), *("" if row[k] is None else f"{row[k]:.1%}" for k in shares)]
        for row in rows
    ]
    return terminal.table([*labels, *shares], cells) if rows else ""


def _hunts(location: Location, run: str) -> str:
    rows = fetch(location, _HUNTS, run=run) if fetch(location, _HUNTED, run=run) else []
    if not rows:
        return ""
    table = terminal.table(list(rows[0]), [list(row.values()) for row in rows])
    return f"The hunt's finds are in the `weaknesses` view.\n\n{table}"


def _departures(location: Location, run: str) -> str:
    """Where a model was asked otherwise than the sweep's defaults say."""
    lines = [
        f"Note: for {row['n']:,} of {row['model']}'s responses, {_DEPARTURES[row['what']]}."
        for row in fetch(location, _OMITTED, run=run, known=list(_DEPARTURES))
    ]
    return terminal.printable("\n".join(lines))


_NOTES = (_hunts, _tool_use, _costs, _departures, _unknown_endings, _exclusions)
