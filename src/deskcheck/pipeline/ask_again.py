"""Names the stored answers that an earlier release spoiled, and has a run ask them again.

Nothing is deleted. The responses to replace are listed in `retakes`, which hides them from this
run's `_answered`. Each counts until its successor is stored, as the later response always counts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from shlex import quote
from typing import Any
from uuid import uuid4

from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.store.database import fetch, write_query

# From a model's identity and some of its replies: why all of them are spoiled, or None.
Garbled = Callable[[Mapping[str, Any], Iterable[str]], str | None]

_THEIRS = "FROM _table('responses') WHERE model_id = $model AND finish <> 'failed'"
# Release 0.1.0 stored no finish reason.
_FROM_THE_RELEASE = """
SELECT DISTINCT model_id FROM _table('responses') WHERE finish <> 'failed' AND finish_reason IS NULL
"""
_REPLIES = (
    f"SELECT concat(reasoning, response) AS text {_THEIRS} AND finish_reason IS NULL LIMIT 50"
)
_EMPTY = """finish = 'stop' AND (concat(reasoning, response) = ''
                                 OR contains(earlier_turns, '"reasoning": "", "text": ""'))"""
_SPOILED = f"""
SELECT prompt_id, sample_index, serial {_THEIRS} AND finish_reason IS NULL AND ({{test}})
AND serial IN (SELECT max(serial) {_THEIRS} GROUP BY prompt_id, sample_index)
"""
# Before a run has listed its plans, any of the model's answers may be among its own.
_COUNT = """
WITH plans AS (SELECT plan FROM _run_plans WHERE run = $run)
SELECT count(DISTINCT serial) AS n FROM ({spoiled})
WHERE sample_index < $samples AND (NOT EXISTS (FROM plans) OR prompt_id IN (
    SELECT prompt_id FROM _table('questions') SEMI JOIN plans USING (plan)))
"""
_SAME_REQUESTS = f"FROM ({_THEIRS}) SEMI JOIN ({{spoiled}}) USING (prompt_id, sample_index)"
_UNFINISHED = """
SELECT run, time FROM (FROM _table('retakes') WHERE model_id = $model ORDER BY time DESC LIMIT 1) t
WHERE NOT EXISTS (FROM _table('runs') r
                  WHERE r.run = t.run AND r.status = 'finished' AND r.time > t.time)
"""
_LISTED = "FROM _table('retakes') WHERE model_id = $model AND run = $earlier"


@dataclass(frozen=True)
class _Spoiled:
    count: int
    cause: str
    sql: str


def spoiled(run: Run, garbled: Garbled) -> list[str]:
    """A line for each model that has spoiled answers in this run."""
    return [
        f"{name}: {found.count:,} stored answers are spoiled ({found.cause}), and still count. "
        f"`--ask-again {quote(name)}` asks them again."
        for name, found in _recognised(run, run.run_models.values(), garbled)
    ]


def list_retakes(
    run: Run, names: Sequence[str], garbled: Garbled, log: Callable[[str], None]
) -> None:
    """Lists these models' spoiled answers or, where none is recognised, all their answers.

    Until a run with such a list has finished, asking for it again only resumes it.
    """
    location = run.store.location
    for model in {one.id: one for one in run.run_models.values() if one.name in names}.values():
        if unfinished := fetch(location, _UNFINISHED, model=model.id):
            [earlier] = unfinished
            log(f"{model.name}: going on with the --ask-again of {earlier['time']:%Y-%m-%d}")
            if earlier["run"] != run.id:
                _list(run, model, _LISTED, earlier=earlier["run"])
        elif found := dict(_recognised(run, [model], garbled)).get(model.name):
            log(f"{model.name}: asking {found.count:,} answers again ({found.cause})")
            _list(run, model, _SAME_REQUESTS.format(spoiled=found.sql))
        else:
            log(f"{model.name}: no answer is recognised as spoiled, so all are asked again")
            _list(run, model, _THEIRS)


def _recognised(
    run: Run, run_models: Iterable[RunModel], garbled: Garbled
) -> Iterator[tuple[str, _Spoiled]]:
    location = run.store.location
    suspects = {row["model_id"] for row in fetch(location, _FROM_THE_RELEASE)}
    for model in run_models:
        if model.id not in suspects:
            continue
        if model.engine == "openai" and model.identity.get("thinking") is False:
            cause = "the reply was empty, or the server ignored `thinking: false`"
            test = f"reasoning IS NOT NULL OR {_EMPTY}"
        elif model.engine == "openai":
            cause, test = "the server's empty reply was taken for an answer", _EMPTY
        else:
            replies = (row["text"] for row in fetch(location, _REPLIES, model=model.id))
            cause, test = garbled(model.identity, replies) or "", "true"
        if cause:
            sql = _SPOILED.format(test=test)
            given = {"run": run.id, "model": model.id, "samples": model.samples}
            if count := fetch(location, _COUNT.format(spoiled=sql), **given)[0]["n"]:
                yield model.name, _Spoiled(count, cause, sql)


def _list(run: Run, model: RunModel, responses: str, **given: str) -> None:
    """In one file, so that a list is whole or absent. The NULL keeps an empty list on record."""
    sql = f"""SELECT $run AS run, $time::TIMESTAMPTZ AS time, $model AS model_id, serial
              FROM (SELECT serial FROM ({responses}) UNION SELECT NULL)"""
    facts: dict[str, Any] = {"run": run.id, "time": datetime.now(UTC), "model": model.id}
    write_query(run.store, "retakes", uuid4().hex, sql, **facts, **given)
