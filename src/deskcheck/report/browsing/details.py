"""One answer as the page shows it: the dialogue, the code, and the answers that bear on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from deskcheck.errors import BadInput
from deskcheck.pipeline.rows import read_response
from deskcheck.records import Row
from deskcheck.report.answers import (
    ShownAnswer,
    ShownPassage,
    call_text,
    passages_of,
    with_texts,
)
from deskcheck.report.browsing.code import difference, highlighted, likeness
from deskcheck.report.reader import Reader
from deskcheck.report.wording import shortened, trace_caveat, what_happened
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies.vm.side_by_side import side_by_side


@dataclass(frozen=True)
class Room:
    """How much of an answer is shown."""

    passages: int
    passage_chars: int
    code_lines: int
    value_chars: int
    steps: int  # or as far as the diagnosed step, up to:
    steps_to_a_fault: int
    others: int


IN_A_FILE = Room(40, 16_000, 600, 200, 300, 2000, 20)
SERVED = Room(2000, 2_000_000, 10_000, 2000, 20_000, 100_000, 200)
_LISTED_CHARS = 200  # of an answer that is only listed beside this one

_PARTNERS = """
SELECT id, original_id FROM _robustness_pairs
WHERE run = $run AND id IN $ids AND original_id IS NOT NULL
"""
_BRIEF = """id, model, dataset, study, task, style, problem, variant, perturbed, question_id,
    sample_index, language, entry_point, input, expected, answer, verdict"""
# The same question's other answers, the same model's on the same input, an original for a
# perturbed question that its study does not pair, and the answers that are named.
_RELATED = f"""
WITH near AS MATERIALIZED (
    SELECT {_BRIEF} FROM _answers WHERE run = $run AND problem IN $problems
), ours AS (
    FROM near WHERE id IN $ids
), related AS (
    SELECT ours.id AS related_to, b.*, false AS compared FROM ours JOIN near b USING (question_id)
    UNION ALL
    SELECT ours.id, b.*, ours.perturbed AND NOT b.perturbed AND b.task <> 'probe'
    FROM ours JOIN near b USING (model, dataset, study, style, problem, input, sample_index)
    WHERE study = 'consistency' AND b.question_id <> ours.question_id
    UNION ALL (
        SELECT DISTINCT ON (ours.id) ours.id, b.*, true
        FROM ours JOIN near b USING (model, dataset, problem, task, sample_index)
        WHERE ours.perturbed AND NOT b.perturbed AND ours.study NOT IN ('consistency', 'robustness')
        ORDER BY b.study <> ours.study, b.style <> ours.style, b.study <> 'output', b.id
    ) UNION ALL
    SELECT id, *, true FROM near WHERE id IN $named
), programs AS (
    SELECT DISTINCT question_id, code, true AS compared
    FROM _questions WHERE run = $run AND problem IN $problems
)
FROM related LEFT JOIN programs USING (question_id, compared)
ORDER BY task, model, sample_index, variant, id
"""
_REPAIRS = """
SELECT model, question_id, sample_index, arm, gives_away, verdict, answer, serial, prompt_id, plan
FROM _follow_ups
JOIN (SELECT about AS model, plan FROM _run_plans WHERE run = $run AND study = ':repair')
    USING (model)
WHERE run = $run AND stage = ':repair' AND question_id IN $questions AND model IN $models
"""
_OTHER_SIDE = f"""
SELECT DISTINCT ON (weakness, model, side) {_BRIEF}, code, weakness, side
FROM _hunted WHERE run = $run AND weakness IN $weaknesses
ORDER BY verdict <> if(side = 'failing', 'wrong', 'correct'), sample
"""


def detail(answer: ShownAnswer, room: Room) -> dict[str, Any]:
    """`add_relatives` completes it."""
    row, history = answer.row, answer.question.messages[:-1]
    before = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in history)
    told = ("variant", "input_kind", "perturbed", "sample_index", "read_by", "seconds")
    return {
        "keys": {**answer.names, **{name: row[name] for name in told}},
        "tokens": row["completion_tokens"],
        "facts": [(label, shortened(text, 5 * room.value_chars)) for label, text in answer.facts()],
        "code": highlighted(answer.question.case.program.code, answer.lexer, room.code_lines),
        "history": shortened(before, room.passage_chars),
        "passages": _dialogue(answer.passages(), room),
        "diagnosis": answer.diagnosis,
        "findings": answer.findings(),
        "vm": _both_traces(answer, room) if answer.on_vm else None,
        "partner": None,
        "others": [],
        "same_call": [],
        "repairs": [],
    }


def add_relatives(
    reader: Reader, run: str, details: Sequence[tuple[Row, dict[str, Any]]], room: Room
) -> None:
    """Each detail comes with its `ShownAnswer.row`."""
    _add_answers(reader, run, [pair for pair in details if pair[0]["study"][0] != ":"], room)
    _add_repairs(reader, run, [pair for pair in details if pair[1]["diagnosis"]], room)
    finds = [(row, shown) for row, shown in details if row["weakness"]]
    names = [row["weakness"] for row, _ in finds]
    sides = reader.rows(_OTHER_SIDE, run=run, weaknesses=names) if finds else []
    for row, shown in finds:
        for side in sides:
            if (
                all(side[k] == row[k] for k in ("weakness", "model"))
                and side["side"] != row["side"]
            ):
                shown["partner"] = _partner(side["side"], side, row, room)


def _add_answers(
    reader: Reader, run: str, details: Sequence[tuple[Row, dict[str, Any]]], room: Room
) -> None:
    if not details:
        return
    paired = [row["id"] for row, _ in details if row["perturbed"] and row["study"] == "robustness"]
    pairs = reader.rows(_PARTNERS, run=run, ids=paired) if paired else []
    originals = {pair["id"]: pair["original_id"] for pair in pairs}
    ids, problems = ([row[name] for row, _ in details] for name in ("id", "problem"))
    related = defaultdict(list)
    for other in reader.rows(
        _RELATED, run=run, ids=ids, problems=sorted({*problems}), named=["", *originals.values()]
    ):
        related[other["related_to"]].append(other)
    for row, shown in details:
        near = [other for other in related[row["id"]] if other["id"] != row["id"]]
        same = [other for other in near if other["question_id"] == row["question_id"]]
        shown["others"] = [_brief(other, _LISTED_CHARS) for other in same[: room.others]]
        rest = [other for other in near if other["question_id"] != row["question_id"]]
        if consistency := row["study"] == "consistency":
            shown["same_call"] = [_brief(other, _LISTED_CHARS) for other in rest[: room.others]]
        if row["id"] in originals:
            for original in related[originals[row["id"]]]:
                if original["id"] == originals[row["id"]] and original["compared"]:
                    shown["partner"] = _partner("original", original, row, room)
        elif written := [other for other in rest if other["compared"]]:
            nearest = max(written, key=lambda other: likeness(other["code"], row["code"]))
            shown["partner"] = _partner(
                "nearest" if consistency else "original", nearest, row, room
            )


def _add_repairs(
    reader: Reader, run: str, details: Sequence[tuple[Row, dict[str, Any]]], room: Room
) -> None:
    def key(row: Row) -> tuple[str, str, int]:
        return row["model"], row["question_id"], row["sample_index"]

    def add(attempt: Row, whole: Row) -> None:
        told = {name: attempt[name] for name in ("arm", "gives_away", "verdict")}
        said = _dialogue(passages_of(whole["prompt"], read_response(whole)), room)
        answer = shortened(attempt["answer"] or "", room.value_chars)
        by_key[key(attempt)]["repairs"].append({**told, "answer": answer, "passages": said})

    if not (by_key := {key(row): shown for row, shown in details}):
        return
    models, questions = (sorted({each[place] for each in by_key}) for place in (0, 1))
    attempts = reader.rows(_REPAIRS, run=run, questions=questions, models=models)
    with_texts(reader, [attempt for attempt in attempts if key(attempt) in by_key], add)
    for shown in by_key.values():
        shown["repairs"].sort(key=lambda repair: repair["arm"])


def _brief(row: Row, chars: int) -> dict[str, Any]:
    names = ("id", "model", "study", "style", "task", "variant", "sample_index", "verdict")
    texts = {name: shortened(row[name] or "", chars) for name in ("expected", "answer")}
    return {name: row[name] for name in names} | texts


def _partner(kind: str, other: Row, row: Row, room: Room) -> dict[str, Any]:
    call = call_text(other["language"], other["entry_point"], other["input"])
    return _brief(other, room.value_chars) | {
        "kind": kind,
        "call": shortened(call, 5 * room.value_chars),
        "difference": difference(other["code"], row["code"], room.code_lines),
    }


def true_trace(outcome: Outcome, recorded: Outcome, fault: int | None, room: Room) -> Row:
    """`recorded` is how the call ended when the question was made."""
    most = min(max(room.steps, (fault or 0) + 20), room.steps_to_a_fault)
    steps = [
        [
            step.line,
            step.frame,
            shortened(what_happened(step), room.value_chars),
            [(name, shortened(text, room.value_chars)) for name, text in step.changed.items()],
        ]
        for step in (outcome.trace.steps[:most] if outcome.trace else ())
    ]
    return {"steps": steps, "caveat": trace_caveat(outcome, len(steps), recorded)}


def no_trace(reason: str) -> Row:
    return {"steps": [], "caveat": f"There is no trace: {reason.removesuffix('.')}."}


def _dialogue(passages: list[ShownPassage], room: Room) -> list[Row]:
    if (extra := len(passages) - room.passages) > 0:
        half = room.passages // 2
        passages[half:-half] = [ShownPassage("prompt", f"[…{extra:,} passages…]")]
    return [{"role": each.role, "parts": _parts(each, room.passage_chars)} for each in passages]


def _parts(passage: ShownPassage, most: int) -> list[str]:
    """Before the wrong claim, the claim, and after it; or the whole text."""
    text = passage.text
    if not passage.marked:
        return [shortened(text, most)]
    start, end = passage.marked
    return [shortened(part, most // 2) for part in (text[:start], text[start:end], text[end:])]


def _both_traces(answer: ShownAnswer, room: Room) -> dict[str, Any]:
    try:
        both = side_by_side(answer.question, answer.response)
    except BadInput as error:  # a program that this version's assembler no longer takes
        return {"rows": [], "summary": str(error)}
    first = next((place for place, row in enumerate(both.rows) if row.first), 0)
    rows = both.rows[max(0, first - room.steps // 2) :][: room.steps]
    cut = f"\nShown: {len(rows)} of {len(both.rows):,} steps." if len(rows) < len(both.rows) else ""
    return {"rows": [asdict(row) for row in rows], "summary": both.summary + cut}
