"""The findings: sentences that restate chosen rows of the figures, with their intervals.

A sentence claims a difference only where a test or the intervals show one.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from deskcheck.records import Row

Rows = list[Row]
_TASKS = {"output": "output prediction", "input": "input prediction", "state": "state prediction"}
_SIGNIFICANT = 0.05
_MANY_LOST = 0.2  # of the answers, cut off or unreadable


@dataclass(frozen=True)
class Headline:
    claim: str
    detail: str
    row: Row  # its figure opens at this row's slice


def findings(figures: Mapping[str, Rows]) -> dict[str, Headline]:
    """By the name of the figure that shows each."""
    if "ranking" not in figures:
        return {}
    found = {"ranking": _leader(figures["ranking"], figures.get("comparisons", []))}
    for name, write in _WRITERS.items():
        if name in figures and (finding := write(figures[name])):
            found[name] = finding
    return found


def cautions(run: Row, accuracy: Rows) -> Iterator[str]:
    """What a reader must know before trusting the numbers."""
    if run["status"] != "finished":
        state = "still going, or was killed" if run["status"] == "started" else run["status"]
        yield f"This run is {state}, so its numbers cover only the answers stored so far."
    if run["failed"]:
        requests = _counted(run["answers"], "request")
        yield f"{run['failed']:,} of {requests} failed; failures count in no rate."
    if unasked := run["unanswered"] - run["failed"]:
        yield f"Not yet answered: {unasked:,} more."
    lossy = [row for row in accuracy if row["n"] and _lost(row) >= _MANY_LOST * row["n"]]
    if worst := max(lossy, key=_lost, default=None):
        yield (
            f"Counted as incorrect: {worst['truncated']:,} cut off and {worst['unparsed']:,} "
            f"unreadable, of {worst['model']}'s {_counted(worst['n'], 'answer')} "
            f"in {_where(worst)}."
        )


def _lost(row: Row) -> int:
    return int(row["truncated"] + row["unparsed"])


def _leader(accuracy: Rows, comparisons: Rows) -> Headline:
    """In the first slice, whose rows come best first."""
    keys = ("dataset", "study", "task", "style", "perturbed")
    answered = [row for row in accuracy if row["n"]]
    best, *others = [row for row in answered if _values(row, keys) == _values(answered[0], keys)]
    if not others:
        answers = _counted(best["n"], "answer")
        claim = f"{best['model']} is right in {_rate(best, 'accuracy')} of {answers}"
        return Headline(claim, f"in {_where(best)}.", best)
    second = others[0]
    pair = (*_values(best, keys), best["model"], second["model"])
    tests = {_values(row, (*keys, "model", "other_model")): row for row in comparisons}
    test = tests.get(pair)
    detail = (
        f"They get {_rate(best, 'accuracy')} and {_rate(second, 'accuracy')} in {_where(best)}."
    )
    verb = "is not shown to be ahead of"
    if test and test["p_value"] is not None and test["ci_low"] is not None:
        p = "p < 0.001" if test["p_value"] < 0.001 else f"p = {test['p_value']:.3f}"
        detail += f" On the same questions: {_change(test, 'delta')}, corrected {p}."
        if test["p_value"] < _SIGNIFICANT and test["delta"] > 0:
            verb = "leads"
    return Headline(f"{best['model']} {verb} {second['model']}.", detail, best)


def _robustness(rows: Rows) -> Headline | None:
    if not (tested := _with_intervals(rows)):
        return None
    drops = [row for row in tested if row["ci_high"] < 0]
    row = min(drops or tested, key=lambda row: row["delta"])
    change = (
        f"from {row['original']:.1%} to {row['after']:.1%} in {_where(row)}: "
        f"{_change(row, 'delta')}."
    )
    if not drops:
        worst = f"At worst, “{row['perturbation']}” takes {row['model']} {change}"
        return Headline("No perturbation is shown to cost accuracy.", worst, row)
    claim = f"The largest clear drop is {row['model']}'s, under “{row['perturbation']}”."
    return Headline(claim, f"It goes {change} {_among(drops, tested, 'below')}", row)


def _tiers(rows: Rows) -> Headline | None:
    if not (pairs := _paired(rows, "input_kind", "regular")):
        return None
    apart = [(usual, odd) for usual, odd in pairs if odd["ci_high"] < usual["ci_low"]]
    usual, odd = min(apart or pairs, key=lambda pair: pair[1]["accuracy"] - pair[0]["accuracy"])
    rates = (
        f"{_rate(odd, 'accuracy')} on {odd['input_kind']} inputs and {_rate(usual, 'accuracy')} "
        f"on regular ones, in {_where(odd)}."
    )
    if apart:
        claim = f"{odd['model']} does worse on {odd['input_kind']} inputs."
        return Headline(claim, f"It gets {rates}", odd)
    claim = "Edge and invalid inputs are not shown to be harder."
    return Headline(claim, f"At worst, {odd['model']} gets {rates}", odd)


def _remedies(rows: Rows) -> Headline | None:
    if not (pairs := _paired(rows, "call", "returns")):
        return None
    returns, raises = min(pairs, key=lambda pair: pair[1]["accuracy"])
    return Headline(
        f"At worst, {raises['model']} foresees {_rate(raises, 'accuracy')} of exceptions.",
        f"On the matched calls that return it gets {_rate(returns, 'accuracy')}, "
        f"in {_where(raises)}.",
        raises,
    )


def _consistency(rows: Rows) -> Headline:
    row = max((row for row in rows if row["i"] is not None), key=lambda row: row["i"])
    probes = "" if row["w_s"] is None else f", and {row['w_s']:.1%} of the probes of their state"
    return Headline(
        f"At best, {row['model']} gets every output right in {_rate(row, 'i')} of problems.",
        f"It gets {row['i_s']:.1%} of single outputs{probes}, over "
        f"{_counted(row['problems'], 'problem')} of {row['dataset']} ({row['style']}).",
        row,
    )


def _vm(rows: Rows) -> Headline:
    row = min((row for row in rows if row["n"]), key=lambda row: (row["accuracy"], -row["n"]))
    return Headline(
        f"As a machine, {row['model']} gets as little as {_rate(row, 'accuracy')}",
        f"on the “{row['tier']}” tier, with {_counted(row['n'], 'answer')} in {_where(row)}.",
        row,
    )


def _categories(rows: Rows) -> Headline:
    named = [row for row in rows if row["category"] != "unknown"]
    if not named:
        claim = "No wrong answer could be traced to a fault."
        return Headline(claim, "Each diagnosis is “unknown”, with its reason.", rows[0])
    row = max(named, key=lambda row: row["mistakes"])
    return Headline(
        f"The first fault is “{row['category']}” in {row['mistakes']:,} of {row['model']}'s "
        f"{_counted(row['n'], 'wrong answer')}.",
        f"That is {_rate(row, 'share')}, in {_where(row)}. No named kind has a higher count, "
        f"and {row['unknown_share']:.0%} are “unknown”.",
        row,
    )


def _repairs(rows: Rows) -> Headline | None:
    if not (tested := _with_intervals(rows)):
        return None
    gains = [row for row in tested if row["ci_low"] > 0]
    if not gains:
        claim = "No repair is shown to do better than asking again."
        return Headline(claim, "No paired interval lies above zero.", tested[0])
    row = max(gains, key=lambda row: row["ci_low"])
    return Headline(
        f"The surest repair is “{row['arm']}”, on {row['model']}'s “{row['category']}” faults.",
        f"Over asking again it gains {_change(row, 'gain')}, in {_where(row)}. "
        f"{_among(gains, tested, 'above')}",
        row,
    )


_WRITERS: dict[str, Callable[[Rows], Headline | None]] = {
    "robustness": _robustness,
    "tiers": _tiers,
    "remedies": _remedies,
    "consistency": _consistency,
    "vm": _vm,
    "categories": _categories,
    "repairs": _repairs,
}


def _values(row: Row, columns: tuple[str, ...]) -> tuple[object, ...]:
    return tuple(row[column] for column in columns)


def _paired(rows: Rows, column: str, usual: str) -> list[tuple[Row, Row]]:
    """Each other row of a model's slice, after the slice's usual one."""
    keys = ("model", "dataset", "task", "style")
    base = {_values(row, keys): row for row in rows if row["n"] and row[column] == usual}
    others = [row for row in rows if row["n"] and row[column] != usual]
    return [(base[_values(row, keys)], row) for row in others if _values(row, keys) in base]


def _with_intervals(rows: Rows) -> Rows:
    return [row for row in rows if row["ci_low"] is not None]


def _among(clear: Rows, tested: Rows, side: str) -> str:
    if len(tested) == 1:
        return ""
    return (
        f"Intervals {side} zero: {len(clear)} of {len(tested)}, where chance gives up to 1 in 40."
    )


def _where(row: Row) -> str:
    notes = [row["style"]]
    if row.get("study") not in (None, "vm", row["task"]):
        notes.insert(0, f"{row['study']} study")
    if row.get("perturbed"):
        notes.append("perturbed")
    return f"{_TASKS.get(row['task'], row['task'])} on {row['dataset']} ({', '.join(notes)})"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rate(row: Row, column: str) -> str:
    return f"{row[column]:.1%} [{100 * row['ci_low']:.1f},\xa0{100 * row['ci_high']:.1f}]"


def _change(row: Row, column: str) -> str:
    value, low, high = (f"{100 * row[name]:+.1f}" for name in (column, "ci_low", "ci_high"))
    return f"{value} points [{low},\xa0{high}]".replace("-", "−")
