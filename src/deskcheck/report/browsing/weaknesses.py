"""The hunts' finds, as the page shows them: each failing call beside its passing one."""

from deskcheck.records import Row
from deskcheck.report.answers import call_text, lexer_of
from deskcheck.report.browsing.code import highlighted
from deskcheck.report.reader import Reader
from deskcheck.report.wording import shortened

_A_PAGE = 60
_MOST_LINES, _MOST_CHARACTERS, _MOST_OPERATIONS = 60, 300, 3
_HUNTED = "FROM _run_plans WHERE run = $run AND study = ':hunt'"
_HUNTS = "FROM hunts WHERE run = $run ORDER BY dataset, style, model"
# The models take turns. Of each one's finds, the paired, the steadiest and the smallest go first.
_SHOWN = f"""
FROM weaknesses WHERE run = $run
ORDER BY row_number() OVER (
    PARTITION BY model, dataset, style
    ORDER BY passing_input IS NULL, failure_rate DESC, length(code || failing_input), weakness
), dataset, style, model
LIMIT {_A_PAGE} OFFSET $offset
"""
_TRANSFERS = "FROM weakness_transfer WHERE run = $run AND weakness IN $names ORDER BY other_model"


def weaknesses(reader: Reader, run: str, offset: int = 0) -> Row:
    """The rows of `hunts`, and a page of the finds."""
    if not reader.rows(_HUNTED, run=run):
        return {"hunts": [], "finds": [], "size": _A_PAGE}
    rows = reader.rows(_SHOWN, run=run, offset=offset)
    names = [row["weakness"] for row in rows]
    transfers = reader.rows(_TRANSFERS, run=run, names=names) if rows else []
    finds = [_shown(row, transfers) for row in rows]
    return {"hunts": reader.rows(_HUNTS, run=run), "finds": finds, "size": _A_PAGE}


def _shown(row: Row, transfers: list[Row]) -> Row:
    texts = {name: row[name] for name in ("expected", "answer", "passing_expected", "setup")}
    for name in ("failing_input", "passing_input"):
        given = row[name]
        texts[name] = (
            None if given is None else call_text(row["language"], row["entry_point"], given)
        )
    keys = ("model", "dataset", "weakness")
    return {
        **row,
        **{name: text and shortened(text, _MOST_CHARACTERS) for name, text in texts.items()},
        "code": highlighted(row["code"], lexer_of(row["language"]), _MOST_LINES),
        "operations": row["operations"][:_MOST_OPERATIONS],
        "others": [other for other in transfers if all(other[key] == row[key] for key in keys)],
    }
