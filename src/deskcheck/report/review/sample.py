"""Draws a seeded sample of a run's diagnoses, as the rows of a reviewer's file."""

from deskcheck.diagnosis.records import excerpt, written
from deskcheck.records import Row
from deskcheck.report.answers import ShownAnswer, read_answers
from deskcheck.report.reader import Reader
from deskcheck.report.review import FILLED_IN, ID_PREFIX
from deskcheck.report.wording import lines_of, shortened

_CELL_CHARS = 30_000  # Excel takes 32,767
# A larger sample with the same seed begins with the smaller one.
_DRAWN = """
SELECT id, category, line, evidence, span_start, span_end
FROM (SELECT *, md5($seed || id) AS lot FROM _our_mistakes
      WHERE run = $run AND model = coalesce($model, model))
QUALIFY row_number() OVER (PARTITION BY model ORDER BY lot) <= $size
ORDER BY lot
"""


def drawn(reader: Reader, run: str, model: str | None, size: int, seed: int) -> list[Row]:
    """`size` of each model's. They show our own diagnoses, whatever earlier reviewers said."""
    ours = {
        r["id"]: r for r in reader.rows(_DRAWN, run=run, model=model, size=size, seed=str(seed))
    }

    def row(answer: ShownAnswer) -> tuple[str, Row]:
        return answer.names["id"], _row(answer, ours[answer.names["id"]])

    rows = dict(read_answers(reader, run, list(ours), row)) if ours else {}
    return [rows[name] for name in ours if name in rows]


def _row(answer: ShownAnswer, ours: Row) -> Row:
    text, span = written(answer.response), None
    if ours["span_start"] is not None:
        start, end = span = ours["span_start"], ours["span_end"]
        text = f"{text[:start]}>>{text[start:end]}<<{text[end:]}"
    lines = enumerate(lines_of(answer.question.case.program.code), 1)
    shown = {
        "code": "\n".join(f"{number:>3}  {line}" for number, line in lines),
        "question": "\n".join(f"{label}: {fact}" for label, fact in answer.facts()),
        "reasoning": excerpt(text, span),
    }
    return {
        "id": ID_PREFIX + ours["id"],
        **{name: answer.names[name] for name in ("model", "problem")},
        **{name: shortened(cell, _CELL_CHARS) for name, cell in shown.items()},
        "evidence": ours["evidence"],
        "our_category": ours["category"],
        "our_line": ours["line"],
        **dict.fromkeys(FILLED_IN),
    }
