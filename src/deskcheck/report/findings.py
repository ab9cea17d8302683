"""The findings: sentences that restate chosen rows of the figures, with their intervals.

A sentence claims a difference only where a test or the intervals show one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from deskcheck.records import Row
from deskcheck.report.figures import FEW, SLICE
from deskcheck.report.terms import explained, meaning

Rows = list[Row]
_SIGNIFICANT = 0.05
_STATES = {"started": "is still going, or was killed", "interrupted": "was interrupted"}


@dataclass(frozen=True)
class Headline:
    claim: str
    detail: str
    rows: tuple[Row, ...]  # those that it restates. Its figure opens at the first one's slice


@dataclass(frozen=True)
class Caution:
    text: str
    items: tuple[str, ...] = ()


def cautions(run: Row, accuracy: Rows) -> Iterator[Caution]:
    """What a reader must know before trusting the numbers."""
    gaps = []
    if run["status"] != "finished":
        state = _STATES.get(run["status"], f"is {run['status']}")
        gaps.append(f"This run {state}, so its numbers cover only the answers stored so far.")
    if run["failed"]:
        requests = _counted(run["answers"], "request")
        gaps.append(f"{run['failed']:,} of {requests} failed. They count in no score.")
    if unasked := run["unanswered"] - run["failed"]:
        gaps.append(f"The run still lacks {_counted(unasked, 'answer')}.")
    if gaps:
        yield Caution(" ".join(gaps))
    if lossy := list(filter(_many_lost, accuracy)):
        yield Caution(
            "In each case below, at least a fifth of the responses were cut off at the token "
            "limit, or held no answer that could be read. Those count as incorrect, so the score "
            "may say more about the format of the responses than about their reasoning.",
            tuple(
                f"{row['model']} on {_slice_name(row)}: {row['truncated']:,} cut off and "
                f"{row['unparsed']:,} unreadable, of {row['n']:,}"
                for row in lossy
            ),
        )


def caveat(finding: Headline, study: object, accuracy: Rows) -> str:
    """Where a finding rests on answers of which many were lost. `study` is that of its figure."""
    worst: dict[str, float] = {}
    for cited in finding.rows:
        known = {"study": study, **cited}
        wanted = {name: known[name] for name in ("model", *SLICE) if name in known}
        around = [row for row in accuracy if wanted.items() <= row.items()]
        for row in filter(_many_lost, [cited, *around]):
            worst[row["model"]] = max(worst.get(row["model"], 0), _lost(row) / row["n"])
    shares = " and ".join(f"{share:.0%} of {model}'s" for model, share in worst.items())
    return shares and (
        f"Take care: up to {shares} responses here were cut off or unreadable, and count as "
        "incorrect."
    )


def setting(row: Row) -> str:
    """Which questions a row is about."""
    parts = [f"The data set is “{row['dataset']}”"]
    if "task" in row:
        task = meaning("task", row["task"])
        parts.append(f"the task is to {task}" if task else f"the task is “{row['task']}”")
    parts.append(f"and the prompt style is {explained('style', row['style'])}.")
    sentences = [", ".join(parts)]
    if row.get("study") not in (None, "vm", row.get("task")):
        sentences.append(f"The study is {explained('study', row['study'])}.")
    if row.get("perturbed"):
        sentences.append("These questions have rewritten code or a changed input.")
    return " ".join(sentences)


def leader(accuracy: Rows, comparisons: Rows) -> Headline:
    """In the first slice, whose rows come best first."""
    answered = [row for row in accuracy if row["n"]]
    first = _values(answered[0], SLICE)
    best, *others = [row for row in answered if _values(row, SLICE) == first]
    if not others:
        answers = _counted(best["n"], "answer")
        claim = f"{best['model']} gets {best['accuracy']:.1%} of {answers} right."
        return Headline(claim, f"The {_rate_interval(best)}.", (best,))
    second = others[0]
    names = best["model"], second["model"]
    tests = {_values(row, (*SLICE, "model", "other_model")): row for row in comparisons}
    test = tests.get((*first, *names))
    claim = "This run does not show that {} is more accurate than {}.".format(*names)
    detail = (
        f"{names[0]} has the highest accuracy, {_rate(best, 'accuracy')}, and {names[1]} comes "
        f"next, with {_rate(second, 'accuracy')}."
    )
    if _ties(best, [best, second], "accuracy"):
        detail = (
            f"They are tied for the highest accuracy: {names[0]} has {_rate(best, 'accuracy')}, "
            f"and {names[1]} has {_rate(second, 'accuracy')}."
        )
    if test and test["p_value"] is not None and test["ci_low"] is not None:
        p = "p < 0.001" if test["p_value"] < 0.001 else f"p = {test['p_value']:.3f}"
        detail += (
            f" On the {_counted(test['n'], 'question')} that both answered, the difference is "
            f"{_change(test, 'delta')}, with {p} after allowing for the number of models compared."
        )
        if test["p_value"] < _SIGNIFICANT and test["delta"] > 0:
            claim = "{} is more accurate than {}.".format(*names)
    return Headline(claim, detail, (best, second))


def hunted(hunts: Rows) -> Headline:
    found, asked = (sum(row[column] for row in hunts) for column in ("weaknesses", "n"))
    return Headline(
        f"The hunt confirmed {found:,} weakness{'es' * (found != 1)}.",
        "A weakness is an input on which a model keeps failing, made as small as possible. The "
        f"search for them took {_counted(asked, 'answer')}, which count in no accuracy.",
        (),
    )


def _history(rows: Rows) -> Headline | None:
    """Of the curve that has got furthest, in the first slice that has a paired change."""
    ends = {
        _values(row, (*SLICE, "series")): row  # the rows come by step, so the last one stays
        for row in rows
        if row["delta_low"] is not None and row["model"] != row["baseline"]
    }
    if not (latest := list(ends.values())):
        return None
    first = _values(latest[0], SLICE)
    row = max((row for row in latest if _values(row, SLICE) == first), key=lambda row: row["step"])
    verdict = "not shown to differ in accuracy from"
    if row["delta_low"] > 0 or row["delta_high"] < 0:
        verdict = f"{'more' if row['delta'] > 0 else 'less'} accurate than"
    claim = f"{row['model']} is {verdict} its baseline, {row['baseline']}."
    change = _change(row, "delta", ends="delta")
    detail = (
        f"It is the latest checkpoint, at training step {row['step']:,}, and its accuracy is "
        f"{_rate(row, 'accuracy')}. On the same questions, the change from the baseline "
        f"is {change}."
    )
    if len(latest) > 1:
        above = sum(end["delta_low"] > 0 for end in latest)
        below = sum(end["delta_high"] < 0 for end in latest)
        detail += (
            f" There are {len(latest):,} curves, one for each series and set of questions. The "
            f"last checkpoint is clearly above its baseline in {above:,}, and clearly below in "
            f"{below:,}."
        )
    base = [one for one in rows if _values(one, (*SLICE, "model")) == (*first, row["baseline"])]
    return Headline(claim, detail, (row, *base))


def _robustness(rows: Rows) -> Headline | None:
    if not (tested := _with_intervals(rows)):
        return None
    drops = [row for row in tested if row["ci_high"] < 0]
    row = min(drops or tested, key=lambda row: (row["families"] < FEW, row["delta"]))
    change = (
        f"from {row['original']:.1%} to {row['after']:.1%} over {_counted(row['n'], 'pair')} of "
        f"answers, a change of {_change(row, 'delta')}."
    )
    name = explained("perturbation", row["perturbation"])
    if not drops:
        claim = "No rewrite of the code or change of input is shown to cost accuracy."
        return Headline(claim, f"At worst, {name} takes {row['model']} {change}", (row,))
    passed_over = any(other["delta"] < row["delta"] for other in drops)
    largest = "largest clear loss" + f" that rests on {FEW} programs or more" * passed_over
    rivals = [other for other in drops if other["families"] >= FEW or not passed_over]
    return Headline(
        f"{row['model']} loses accuracy under {name}.",
        f"That is the {largest}{_ties(row, rivals, 'delta')}. It goes {change}"
        f"{_among(drops, tested, 'loss')}",
        (row,),
    )


def _tiers(rows: Rows) -> Headline | None:
    if not (pairs := _paired(rows, "input_kind", "regular")):
        return None
    apart = [(usual, odd) for usual, odd in pairs if odd["ci_high"] < usual["ci_low"]]
    usual, odd = min(apart or pairs, key=lambda pair: pair[1]["accuracy"] - pair[0]["accuracy"])
    kind = f"{odd['input_kind']} inputs ({meaning('input_kind', odd['input_kind'])})"
    rates = (
        f"is right on {_rate(odd, 'accuracy')} of {'them' if apart else kind}, and on "
        f"{_rate(usual, 'accuracy')} of ordinary ones."
    )
    if apart:
        claim = f"{odd['model']} does worse on {kind}."
        return Headline(claim, f"It {rates}", (odd, usual))
    claim = "Boundary values and invalid inputs are not shown to be harder than ordinary ones."
    return Headline(claim, f"At worst, {odd['model']} {rates}", (odd, usual))


def _remedies(rows: Rows) -> Headline | None:
    if not (pairs := _paired(rows, "call", "returns")):
        return None
    returns, raises = min(pairs, key=lambda pair: pair[1]["accuracy"])
    tied = _ties(raises, [other for _, other in pairs], "accuracy")
    return Headline(
        f"When a call raises an exception, {raises['model']} names it in "
        f"{raises['accuracy']:.1%} of its answers.",
        f"That is the lowest of any model and prompt{tied}, and its {_rate_interval(raises)}. On "
        f"similar calls that return a value, its accuracy is {_rate(returns, 'accuracy')}.",
        (raises, returns),
    )


def _consistency(rows: Rows) -> Headline:
    scored = [row for row in rows if row["i"] is not None]
    row = max(scored, key=lambda row: row["i"])
    probes = ""
    if row["w_s"] is not None:
        probes = f", and {row['w_s']:.1%} of the questions about the middle of a run"
    return Headline(
        f"{row['model']} predicts every output of every implementation in {row['i']:.1%} of "
        f"{_counted(row['problems'], 'problem')}.",
        f"That is the highest of any model and prompt{_ties(row, scored, 'i')}, and its "
        f"{_rate_interval(row)}. Counted one by one, it gets {row['i_s']:.1%} of the outputs "
        f"right{probes}.",
        (row,),
    )


def _vm(rows: Rows) -> Headline:
    scored = [row for row in rows if row["n"]]
    row = min(scored, key=lambda row: (row["accuracy"], -row["n"]))
    return Headline(
        f"The lowest score at running a small virtual machine is {row['model']}'s "
        f"{row['accuracy']:.1%}{_ties(row, scored, 'accuracy')}.",
        f"It comes from {_counted(row['n'], 'answer')} about programs of the kind "
        f"{explained('tier', row['tier'])}, and its {_rate_interval(row)}.",
        (row,),
    )


def _categories(rows: Rows) -> Headline:
    named = [row for row in rows if row["category"] != "unknown"]
    if not named:
        claim = "No wrong answer could be traced to a false step in its reasoning."
        return Headline(claim, "Each answer's diagnosis says why not.", (rows[0],))
    row = max(named, key=lambda row: row["mistakes"])
    kind = explained("category", row["category"])
    keys = ("model", "dataset", "study", "task", "style")
    rivals = [other for other in named if _values(other, keys) == _values(row, keys)]
    return Headline(
        f"The commonest first mistake of {row['model']} is {kind}{_ties(row, rivals, 'mistakes')}.",
        f"It accounts for {row['mistakes']:,} of its {_counted(row['n'], 'wrong answer')}, or "
        f"{_rate(row, 'share')}. In another {row['unknown_share']:.0%}, no false step was found.",
        (row,),
    )


def _repairs(rows: Rows) -> Headline | None:
    if not (tested := _with_intervals(rows)):
        return None
    gains = [row for row in tested if row["ci_low"] > 0]
    if not gains:
        claim = "No kind of help is shown to mend more wrong answers than simply asking again."
        return Headline(
            claim, "The 95% interval of every gain reaches zero or below.", (tested[0],)
        )
    row = max(gains, key=lambda row: row["ci_low"])
    return Headline(
        f"{row['model']} mends more wrong answers when it is given "
        f"{meaning('arm', row['arm']) or row['arm']}.",
        f"This help is called “{row['arm']}”. On mistakes of the kind "
        f"{explained('category', row['category'])}, its gain over simply asking again is "
        f"{_change(row, 'gain')}.{_among(gains, tested, 'gain')}",
        (row,),
    )


# By the name of the figure whose rows each is given. The ranking's needs two: see `leader`.
WRITERS: dict[str, Callable[[Rows], Headline | None]] = {
    "history": _history,
    "robustness": _robustness,
    "tiers": _tiers,
    "remedies": _remedies,
    "consistency": _consistency,
    "vm": _vm,
    "categories": _categories,
    "repairs": _repairs,
}


def _lost(row: Row) -> int:
    return int(row.get("truncated", 0) + row.get("unparsed", 0))


def _many_lost(row: Row) -> bool:
    return bool(0 < row["n"] <= 5 * _lost(row))


def _slice_name(row: Row) -> str:
    parts = [f"{name} {row[name]}" for name in ("study", "task", "style")]
    parts = parts[row["study"] == row["task"] :] + ["perturbed"] * bool(row["perturbed"])
    return f"{row['dataset']} ({', '.join(parts)})"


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


def _ties(row: Row, rivals: Rows, column: str) -> str:
    """What follows a superlative that `row` shares with some of its rivals."""
    tied = sum(other is not row and math.isclose(other[column], row[column]) for other in rivals)
    return f", tied with {_counted(tied, 'other')}" if tied else ""


def _among(clear: Rows, tested: Rows, what: str) -> str:
    if len(tested) == 1:
        return ""
    return (
        f" A clear {what} shows in {len(clear):,} of the {len(tested):,} comparisons made, where "
        "chance alone would give up to 1 in 40."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rate_interval(row: Row) -> str:
    return f"95% interval is {row['ci_low']:.1%} to {row['ci_high']:.1%}"


def _rate(row: Row, column: str) -> str:
    return f"{row[column]:.1%} (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})"


def _change(row: Row, column: str, ends: str = "ci") -> str:
    value, low, high = (
        f"{100 * row[name]:+.1f}" for name in (column, f"{ends}_low", f"{ends}_high")
    )
    return f"{value} percentage points (95% interval {low} to {high})".replace("-", "−")
