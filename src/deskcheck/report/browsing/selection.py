"""Which answers a filter means. A figure's mark is such a filter, and so is a list's address.

`listed` has a row for each answer, with columns named as in the views. A pairing sets each answer
beside another, and adds the columns `flip` and `other`, and one that names the partner.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from deskcheck.errors import BadInput, suggestion
from deskcheck.report.embedding import readings

# All that a figure's mark may filter on.
GROUPS = (
    *("model", "dataset", "study", "task", "style", "perturbed", "language", "input_kind"),
    *("perturbation", "raises", "call", "predicted", "author", "tier", "whole"),
    *("diagnosed", "category", "statement_kind", "verdict"),
)
COLUMNS = (*GROUPS, "problem", "variant", "reviewed")
_OF_DIAGNOSES = {"diagnosed", "reviewed", "category", "statement_kind", "arm"}
BEFORE_REVIEW = {"category": "our_category", "statement_kind": "our_statement_kind"}
_YES_OR_NO = ("perturbed", "whole", "diagnosed", "reviewed")
SHOWN = """id, model, dataset, study, task, style, problem, variant, input_kind, perturbation,
    input, expected, answer, verdict, category, reviewed, tokens"""
PERTURBATION = "CASE WHEN perturbed THEN if(input_kind = 'mutated', 'inputs', variant) END"

_WHOLE = """(run, model, dataset, study, style, problem, sample_index) IN (
    SELECT (run, model, dataset, study, style, problem, sample_index) FROM _consistency_answers
    WHERE run = $run GROUP BY run, model, dataset, study, style, problem, sample_index
    HAVING count(correct) = any_value(outputs_asked + probes_asked))"""


def listed(whole: bool, diagnoses: bool | str = True) -> str:
    """Of the runs `$run` and `$other_run`.

    Two kinds of column are costly: `whole`, and those of the diagnoses, which may be a condition.
    """
    return f"""
    SELECT id, run, model, dataset, study, task, style, perturbed, language, family, problem,
           variant, plan, question_id, call_id, input_kind, raises, sample_index, serial,
           left(input, 80) AS input, left(expected, 80) AS expected, left(answer, 80) AS answer,
           verdict, correct, completion_tokens AS tokens, {PERTURBATION} AS perturbation,
           if(raises IS NULL, 'returns', 'raises') AS call,
           CASE WHEN study = 'exceptions' THEN coalesce(grade_details ->> 'predicted',
                if(verdict IN ('correct', 'wrong'), 'returns', 'no answer')) END AS predicted,
           CASE WHEN study = 'consistency' AND NOT perturbed
                THEN question_details ->> 'author' END AS author,
           CASE WHEN study = 'vm' THEN question_details ->> 'tier' END AS tier,
           {_WHOLE if whole else "NULL::BOOLEAN"} AS whole,
           category IS NOT NULL AS diagnosed, reviewer IS NOT NULL AS reviewed,
           category, statement_kind
    FROM (FROM _answers WHERE run IN ($run, $other_run))
    LEFT JOIN (SELECT id, category, statement_kind, reviewer
               FROM _mistakes WHERE run IN ($run, $other_run) AND {diagnoses}) USING (id)"""


@dataclass(frozen=True)
class Pairing:
    """It holds the pairs that its view counts."""

    key: str  # the filter that asks for it
    value: str | None  # if the filter's value must be just this
    sql: str
    groups: tuple[str, ...]  # what its figure's marks filter on


def _flip(ours: str, theirs: str) -> str:
    return f"""CASE WHEN {ours} > {theirs} THEN 'gained' WHEN {ours} < {theirs} THEN 'lost'
                    ELSE 'same' END AS flip"""


_SLICE = ("model", "dataset", "study", "task", "style", "perturbed")
_OURS = "FROM listed WHERE run = $run AND correct IS NOT NULL"
_SCORED = f"SELECT *, avg(correct::INT) OVER (PARTITION BY model, question_id) AS score {_OURS}"
_THEIRS = """avg(correct::INT) AS other_score,
    arg_min({id: id, answer: answer, verdict: verdict}, sample_index) AS other"""
_TWINS = "model, study, task, style, perturbed, family, variant, call_id"

PAIRINGS = (
    Pairing(  # as in `comparisons`
        "other_model",
        None,
        f"""SELECT *, {_flip("score", "other_score")} FROM ({_SCORED})
        JOIN (SELECT model AS other_model, question_id, {_THEIRS} FROM listed
              WHERE run = $other_run AND correct IS NOT NULL GROUP BY ALL) USING (question_id)
        WHERE model <> other_model OR $run <> $other_run""",
        _SLICE,
    ),
    Pairing(  # as in `robustness`
        "against",
        "original",
        f"""SELECT *, 'original' AS against, {_flip("correct", "original_correct")} FROM ({_OURS})
        JOIN (SELECT id, original_correct,
                     {{id: original_id, answer: left(original_answer, 80),
                       verdict: if(original_correct, 'correct', 'incorrect')}} AS other
              FROM _robustness_pairs WHERE run = $run AND original_correct IS NOT NULL) USING (id)
        """,
        (*_SLICE, "perturbation"),
    ),
    Pairing(  # as in `languages`
        "against",
        "python",
        f"""SELECT *, 'python' AS against, {_flip("score", "other_score")}
        FROM ({_SCORED} AND language <> 'python')
        JOIN (SELECT {_TWINS}, {_THEIRS} {_OURS} AND language = 'python' AND study <> 'vm'
              GROUP BY ALL) USING ({_TWINS})""",
        (*_SLICE, "language"),
    ),
    Pairing(  # as in `repairs`
        "arm",
        None,
        f"""SELECT *, {_flip("mended", "by_chance")} FROM ({_OURS} AND diagnosed)
        JOIN (SELECT model, question_id, sample_index, arm, correct AS mended,
                     {{id: NULL::VARCHAR, answer: left(answer, 80), verdict: verdict}} AS other
              FROM _follow_ups WHERE run = $run AND stage = ':repair' AND NOT gives_away
                                 AND correct IS NOT NULL) USING (model, question_id, sample_index)
        LEFT JOIN (SELECT model, question_id, sample_index, max(correct) AS by_chance
                   FROM _follow_ups WHERE run = $run AND stage = ':repair' AND arm = 'retry'
                   GROUP BY ALL) USING (model, question_id, sample_index)""",
        (*_SLICE, "category", "verdict", "diagnosed"),
    ),
)


@dataclass(frozen=True)
class AnswerQuery:
    """The answers of all tabs. A tab is a verdict or, among pairs, a flip."""

    pairing: Pairing | None
    source: str  # a WITH clause and a FROM clause with its WHERE
    in_tab: str  # the condition that narrows them to the chosen tab
    parameters: dict[str, object]

    @property
    def tab(self) -> str:
        return "flip" if self.pairing else "verdict"


def select(
    run: str, filters: Mapping[str, str], condition: str = "true", diagnoses: bool = False
) -> AnswerQuery:
    """An empty value means NULL. Failed requests are left out unless the verdict asks for them.

    The diagnoses' columns are filled if a filter or `diagnoses` asks for them.
    """
    wanted = dict(filters)
    parameters: dict[str, object] = {"run": run, "other_run": wanted.pop("other_run", run)}
    pairing = next(
        (p for p in PAIRINGS if p.key in wanted and p.value in (None, wanted[p.key])), None
    )
    automatic = {name: column for column, name in BEFORE_REVIEW.items()}
    known = (*COLUMNS, *automatic, *((pairing.key, "flip") if pairing else ()))
    conditions = {"verdict": "verdict <> 'failed'"}
    for name, value in wanted.items():
        if name not in known:
            raise BadInput(f'there is no filter "{name}={value}" here; {suggestion(name, known)}')
        if name in _YES_OR_NO and value not in ("true", "false"):
            raise BadInput(f'{name} is true or false, not "{value}"')
        column = automatic.get(name, name)
        if (name, value) == ("verdict", "incorrect"):
            test = "NOT correct"
        elif value:
            test = f"{column} IN ${name}"
            parameters[name] = [value == "true"] if name in _YES_OR_NO else readings(value)
        else:
            test = f"{column} IS NULL"
        if name in automatic:
            test = f"id IN (SELECT id FROM _our_mistakes WHERE run = $run AND {test})"
        conditions[name] = test
    in_tab = conditions.pop("flip" if pairing else "verdict", "true")
    every = listed("whole" in wanted, diagnoses or bool(wanted.keys() & _OF_DIAGNOSES))
    source = f"""
        WITH listed AS NOT MATERIALIZED ({every})
        FROM ({pairing.sql if pairing else "FROM listed WHERE run = $run"})
        WHERE {" AND ".join([f"({condition})", *conditions.values()])}"""
    return AnswerQuery(pairing, source, in_tab, parameters)
