"""The hunts' finds, as the report shows them: each failing call beside its passing one."""

from dataclasses import dataclass

from deskcheck.records import Row
from deskcheck.report.reader import Reader
from deskcheck.report.wording import lines_of, shortened
from deskcheck.sandbox.protocol import SCRIPT

_MOST_SHOWN = 60
_MOST_LINES, _MOST_CHARACTERS, _MOST_OPERATIONS = 60, 300, 3
_HUNTS = "FROM hunts WHERE run = $run ORDER BY dataset, style, model"
# The models take turns. Of each one's finds, the paired, the steadiest and the smallest go first.
_SHOWN = f"""
FROM weaknesses WHERE run = $run
ORDER BY row_number() OVER (
    PARTITION BY model, dataset, style
    ORDER BY passing_input IS NULL, failure_rate DESC, length(code || failing_input), weakness
), dataset, style, model
LIMIT {_MOST_SHOWN}
"""
_TRANSFERS = """
FROM weakness_transfer WHERE run = $run AND weakness IN (SELECT unnest($names)) ORDER BY other_model
"""


@dataclass(frozen=True)
class ShownWeakness:
    row: Row  # of `weaknesses`, with long texts shortened
    lines: list[tuple[str, bool]]  # each with whether only the failing call runs it
    failing_call: str
    passing_call: str | None
    others: list[Row]  # of `weakness_transfer`


def hunted(reader: Reader, run: str) -> tuple[list[Row], list[ShownWeakness]]:
    """The rows of `hunts`, and some of the finds."""
    rows = reader.rows(_SHOWN, run=run)
    transfers = (
        reader.rows(_TRANSFERS, run=run, names=[r["weakness"] for r in rows]) if rows else []
    )
    return reader.rows(_HUNTS, run=run), [_shown(row, transfers) for row in rows]


def _shown(row: Row, transfers: list[Row]) -> ShownWeakness:
    def call(input: str) -> str:
        script = row["entry_point"] == SCRIPT
        text = f"standard input {input}" if script else f"{row['entry_point']}({input})"
        return shortened(text, _MOST_CHARACTERS)

    code = lines_of(row["code"])
    lines = [
        (shortened(text, _MOST_CHARACTERS), n in row["lines"]) for n, text in enumerate(code, 1)
    ]
    if (more := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [(f"[{more:,} more lines]", False)]
    texts = ("expected", "answer", "passing_expected", "setup")
    brief = {name: shortened(row[name] or "", _MOST_CHARACTERS) for name in texts}
    keys = ("model", "dataset", "weakness")
    return ShownWeakness(
        {**row, **brief, "operations": row["operations"][:_MOST_OPERATIONS]},
        lines,
        call(row["failing_input"]),
        None if row["passing_input"] is None else call(row["passing_input"]),
        [other for other in transfers if all(other[key] == row[key] for key in keys)],
    )
