"""A run's record: what it is named by, which plans and models it lists, and how it ended."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

from deskcheck.identity import digest
from deskcheck.pipeline.plans import Plan, Recipe
from deskcheck.pipeline.prices import Prices
from deskcheck.records import USUAL, Reading
from deskcheck.sandbox.protocol import Environment, Limits
from deskcheck.store.database import fetch
from deskcheck.store.files import Store

Status = Literal["started", "finished", "incomplete", "interrupted"]
HEARTBEAT_SECONDS = 60.0  # the longest that a live driver leaves between rows of `progress`

# A later stage of the same attempt may have asked again, and failed again or been answered. A
# finished response has an error where the request to restate it failed.
_FAILURES = """
SELECT count(DISTINCT (model_id, prompt_id, sample_index)) AS n, mode(error) AS cause
FROM (FROM _table('responses') WHERE attempt = $attempt
      AND (finish = 'failed' OR (finish = 'stop' AND error IS NOT NULL))) f
ANTI JOIN _answered($run) a
    ON a.model_id = f.model_id AND a.prompt_id = f.prompt_id AND a.sample_index = f.sample_index
   AND (f.finish = 'failed' OR a.restatement IS NOT NULL)
"""
_HISTORY = """
SELECT count(*) > 0 AS asked, list(DISTINCT error) FILTER (finish = 'failed') AS errors
FROM _table('responses') WHERE model_id = $model
"""


@dataclass(frozen=True)
class RunModel:
    """A model as a run knows it."""

    name: str
    identity: Mapping[str, Any]  # all that determines its responses
    samples: int = 1
    seed: int = 0
    engine: str | None = None
    revision: str | None = None
    prices: Prices = Prices()  # noqa: RUF009  # frozen
    reading: Reading = USUAL
    reader_id: str | None = None  # of the model that reads its mistakes; see the table
    step: int | None = None  # with one, `name` is NAME@STEP
    tags: tuple[str, ...] = ()
    baseline: str | None = None

    @property
    def id(self) -> str:
        return digest(self.identity, self.seed)

    def seed_for(self, prompt_id: str, sample_index: int, turn: int) -> int:
        """Consecutive over the samples of a question, so that no two can share a seed."""
        return (int(digest(self.seed, prompt_id, turn), 16) + sample_index) % 2**31


class Run:
    """One attempt at a run. Repeating a sweep is another attempt at the same run."""

    def __init__(
        self,
        store: Store,
        name: str,
        recipes: Iterable[Recipe],
        run_models: Iterable[RunModel],
        sweep: Mapping[str, Any],
        environment: Environment,
    ) -> None:
        self.store = store
        self.limits = limits_of(sweep)
        self.run_models = {model.name: model for model in run_models}
        recipe_ids = sorted(recipe.id for recipe in recipes)
        self.id = digest(
            recipe_ids,
            sorted(
                (s.name, s.id, s.samples, *filter(None, [s.reading.id]))
                for s in self.run_models.values()
            ),
        )[:12]
        self.attempt = uuid.uuid4().hex[:12]
        self._facts = {
            "attempt": self.attempt,
            "name": name,
            "sweep": json.dumps(sweep),
            "deskcheck_version": version("deskcheck"),
            "python_version": environment.python,
            "sandbox": environment.kind,
            "plans": len(recipe_ids),
        }

    def start(self) -> None:
        self.mark("started")
        self.append("run_models", [_model_row(s) for s in self.run_models.values()])

    def mark(self, status: Status) -> None:
        self.append("runs", [{**self._facts, "status": status}])

    def list_plan(self, plan: Plan) -> None:
        row = {"dataset": plan.dataset, "study": plan.study, "plan": plan.id, "about": plan.about}
        self.append("run_plans", [row])

    def note_engine(self, model: str, engine_version: str | None) -> None:
        # By name: a later stage asks for one sample, which must not become the run's count.
        row = _model_row(self.run_models[model])
        self.append("run_models", [{**row, "engine_version": engine_version}])

    def history(self, model_id: str) -> tuple[bool, list[str]]:
        """Whether a model has been asked before, and the errors that its requests have met."""
        [found] = fetch(self.store.location, _HISTORY, model=model_id)
        return found["asked"], found["errors"] or []

    def failures(self) -> tuple[int, str | None]:
        """How many of this attempt's requests are left failed, and their commonest cause."""
        [found] = fetch(self.store.location, _FAILURES, run=self.id, attempt=self.attempt)
        return found["n"], found["cause"]

    def append(self, table: str, rows: list[dict[str, Any]]) -> None:
        now = datetime.now(UTC)
        self.store.append(table, [{"run": self.id, "time": now, **row} for row in rows])


def limits_of(sweep: Mapping[str, Any]) -> Limits:
    return Limits(**(sweep.get("limits") or {}))


def _model_row(model: RunModel) -> dict[str, Any]:
    return {
        "model": model.name,
        "model_id": model.id,
        "samples": model.samples,
        "identity": json.dumps(model.identity, sort_keys=True),
        "engine": model.engine,
        "revision": model.revision,
        "prompt_price": model.prices.prompt,
        "completion_price": model.prices.completion,
        "cached_price": model.prices.cached,
        "reading": model.reading.id,
        "reader_id": model.reader_id,
        "step": model.step,
        "tags": list(model.tags),
        "baseline": model.baseline,
    }
