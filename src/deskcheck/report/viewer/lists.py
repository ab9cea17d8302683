"""The viewer's lists: of answers, of programs, and of one program's questions."""

from collections.abc import Mapping

from deskcheck.errors import BadInput, suggestion
from deskcheck.records import Row
from deskcheck.report.answers import call_text, lexer_of
from deskcheck.report.browsing.code import highlighted
from deskcheck.report.browsing.details import SERVED
from deskcheck.report.browsing.selection import BEFORE_REVIEW, PERTURBATION, SHOWN, listed, select
from deskcheck.report.embedding import readings
from deskcheck.report.reader import Reader
from deskcheck.report.viewer.index import BY_NAME
from deskcheck.report.viewer.search import Matches
from deskcheck.report.wording import shortened

_A_PAGE = 50
_MOST_QUESTIONS = 2000
_PLACES = "LEFT JOIN held_places USING (plan, question_id)"
_ORDERS = {
    "program": ("place", "model"),
    "model": ("model", "place"),
    "verdict": ("verdict", "category"),
    "tokens": ("tokens",),
    "time": ("serial",),
    "random": (),  # an id is a hash
}
_OFFERED = ("model", "dataset", "study", "task", "style", "language", "input_kind")
_CHOICES = f"""
SELECT (SELECT list(model ORDER BY model) FROM _run_models WHERE run = $run) AS model,
       {", ".join(f"list(DISTINCT {name} ORDER BY {name}) AS {name}" for name in _OFFERED[1:])},
       list(DISTINCT perturbation ORDER BY perturbation) FILTER (perturbed) AS perturbation,
       (SELECT list(DISTINCT category ORDER BY category) FROM _mistakes WHERE run = $run)
           AS category
FROM (SELECT DISTINCT {", ".join(_OFFERED[1:])}, perturbed, {PERTURBATION} AS perturbation
      FROM _questions WHERE run = $run)
"""
_SHOWN = f"SELECT {SHOWN} FROM ({listed(False, 'id IN $ids')}) WHERE id IN $ids"
_PROGRAM_ORDERS = {"program": BY_NAME, "right": ("share", "-n", *BY_NAME), "answers": ("n",)}
_QUESTIONS = f"""
SELECT study, task, style, variant, input_kind, language, entry_point, input, expected,
       list({{id: id, model: model, verdict: verdict, answer: left(answer, 80)}}
            ORDER BY sample_index) AS answers, count(*) OVER () AS questions
FROM _answers WHERE run = $run AND dataset IN $dataset AND problem IN $problem
GROUP BY question_id, study, task, style, variant, input_kind, language, entry_point, input,
         expected
ORDER BY study <> 'output', study, task, style, min(position) LIMIT {_MOST_QUESTIONS}
"""
_CODE = """
SELECT code, variant, if(study = 'vm', 'vm', language) AS language FROM _questions
WHERE run = $run AND dataset IN $dataset AND problem IN $problem
ORDER BY variant <> 'original', perturbed, position LIMIT 1
"""


def choices(reader: Reader, run: str) -> Row:
    """The values that each filter may take."""
    return reader.rows(_CHOICES, run=run)[0]


def answers(
    reader: Reader, run: str, filters: Mapping[str, str], found: Matches, sort: str, offset: int
) -> Row:
    """A page of them, and how many each tab has. By default, pairs that differ come first."""
    chosen = select(run, filters, found.condition, diagnoses=sort.endswith("verdict"))
    given = chosen.parameters | found.parameters
    order = [*_order(sort or "program", _ORDERS), "id"]
    if chosen.pairing and not sort:
        order.insert(0, "flip = 'same'")
    tabs = reader.rows(
        f"""SELECT {chosen.tab} AS tab, count(*) AS n, count(*) FILTER ({chosen.in_tab}) AS chosen
            FROM ({chosen.source}) GROUP BY ALL ORDER BY ALL""",
        **given,
    )
    page = reader.rows(
        f"""SELECT id{", flip, other" if chosen.pairing else ""} FROM ({chosen.source})
            {_PLACES if any(key.startswith("place") for key in order) else ""}
            WHERE {chosen.in_tab} ORDER BY {", ".join(order)} LIMIT {_A_PAGE} OFFSET {offset}""",
        **given,
    )
    ids = [row["id"] for row in page]
    shown = (
        {r["id"]: r for r in reader.rows(_SHOWN, run=run, other_run=run, ids=ids)} if ids else {}
    )
    rows = [{**shown[row["id"]], **row} for row in page if row["id"] in shown]
    total = sum(tab["chosen"] for tab in tabs)
    diagnosed = any(row["category"] for row in rows)
    if not diagnosed and total > len(rows):
        others = select(run, filters, found.condition, diagnoses=True)
        sql = f"SELECT 1 FROM ({others.source}) WHERE {others.in_tab} AND diagnosed LIMIT 1"
        diagnosed = bool(reader.rows(sql, **given))
    return {
        "rows": rows,
        "size": _A_PAGE,
        "total": total,
        "diagnosed": diagnosed,  # some are, on this page or another
        "tabs": {tab["tab"]: tab["n"] for tab in tabs},
        "program": found.program,
        "searched": found.searched,
    }


def unreviewed(
    reader: Reader, run: str, filters: Mapping[str, str], found: Matches, after: str
) -> Row:
    """The next diagnosis to review, in an order that is as good as random, and the counts.

    The queue has `filters` of its own, which no review changes the outcome of.
    """
    steady = {
        BEFORE_REVIEW.get(name, name): value
        for name, value in filters.items()
        if (name, value) != ("reviewed", "false")
    }
    chosen = select(run, {**steady, "diagnosed": "true"}, found.condition)
    sql = f"""
        SELECT coalesce(min(id) FILTER (waits AND id > $after), min(id) FILTER (waits)) AS id,
               count(*) FILTER (reviewed) AS reviewed, count(*) AS total
        FROM (SELECT *, NOT reviewed AND id <> $after AS waits FROM ({chosen.source}))
        WHERE {chosen.in_tab}"""
    [counts] = reader.rows(sql, after=after, **chosen.parameters, **found.parameters)
    return {**counts, "filters": steady}


def programs(
    reader: Reader, run: str, filters: Mapping[str, str], text: str, sort: str, offset: int
) -> Row:
    """Each with every model's count of right answers. By default the hardest come first."""
    if unknown := filters.keys() - {*_OFFERED}:
        raise BadInput(f'programs have no filter "{min(unknown)}"')
    wanted = " AND ".join(["run = $run", *(f"{name} IN ${name}" for name in filters)])
    order = ", ".join([*_order(sort or "right", _PROGRAM_ORDERS), "problem", "dataset"])
    sql = f"""
        WITH counted AS NOT MATERIALIZED (
            FROM _answers WHERE {wanted} AND correct IS NOT NULL
                            AND contains(lower(problem), lower($text))
        ), page AS MATERIALIZED (
            SELECT dataset, problem, count(*) AS n, avg(correct::INT) AS share,
                   count(*) OVER () AS total, lower(problem) <> lower($text) AS inexact
            FROM counted GROUP BY dataset, problem
            ORDER BY inexact, {order} LIMIT {_A_PAGE} OFFSET {offset}
        )
        FROM page JOIN (
            SELECT dataset, problem,
                   list({{model: model, hits: hits, n: n}} ORDER BY model) AS models
            FROM (SELECT dataset, problem, model, count(*) FILTER (correct) AS hits, count(*) AS n
                  FROM counted SEMI JOIN page USING (dataset, problem) GROUP BY ALL)
            GROUP BY ALL) USING (dataset, problem)
        ORDER BY inexact, {order}"""
    given = {name: readings(value) for name, value in filters.items()}
    rows = reader.rows(sql, run=run, text=text.strip(), **given)
    return {"rows": rows, "size": _A_PAGE, "total": rows[0]["total"] if rows else 0}


def program(reader: Reader, run: str, dataset: str, problem: str) -> Row:
    names = {"run": run, "dataset": readings(dataset), "problem": readings(problem)}
    if not (codes := reader.rows(_CODE, **names)):
        raise BadInput(f'run {run} has no program "{problem}" in the data set "{dataset}"')
    rows = reader.rows(_QUESTIONS, **names)
    return {
        "code": highlighted(codes[0]["code"], lexer_of(codes[0]["language"]), SERVED.code_lines),
        "variant": codes[0]["variant"],
        "total": rows[0]["questions"] if rows else 0,
        "questions": [
            {
                **row,
                "input": shortened(
                    call_text(row["language"], row["entry_point"], row["input"]), 99
                ),
                "expected": shortened(row["expected"], 99),
            }
            for row in rows
        ],
    }


def _order(sort: str, orders: Mapping[str, tuple[str, ...]]) -> list[str]:
    """A minus sign before the name reverses it."""
    if (name := sort.removeprefix("-")) not in orders:
        raise BadInput(f'there is no order "{name}"; {suggestion(name, orders)}')
    return [f"{key} {'ASC' if name == sort else 'DESC'} NULLS LAST" for key in orders[name]]
