"""Plans: the questions that one study makes of one data set, built once and then reused."""

import glob
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from deskcheck.identity import digest
from deskcheck.pipeline.rows import question_row
from deskcheck.records import Exclusion, Fault, Question, Row
from deskcheck.sandbox.protocol import Environment, Limits
from deskcheck.settings import Settings
from deskcheck.store.files import EMPTY, Store, to_arrow
from deskcheck.studies import STUDIES
from deskcheck.truth import TRUTH_VERSION

_ROW_GROUP = 4096

CASES = """
SELECT DISTINCT _case_id(code, entry_point, input, value, raises, setup) AS case_id,
       code, entry_point, input, language, setup, environment
FROM _table('questions', stem := $plan)
"""
"""SQL: the cases of the plan `$plan`, with the columns that it takes to run them."""


@dataclass(frozen=True)
class Plan:
    id: str
    dataset: str
    study: str
    about: str | None = None  # for a later stage's plan: the model whose answers it follows up
    # Where a plan is kept that only feeds a queue, until a whole one takes its place in the store.
    scratch: Store | None = field(default=None, compare=False)

    @classmethod
    def none(cls) -> "Plan":
        return cls(EMPTY, "", "")

    def file(self, store: Store) -> str:
        """For `read_parquet`."""
        store = self.scratch or store
        return glob.escape(f"{store.location}/{store.name_of('questions', self.id)}")

    def exists(self, store: Store) -> bool:
        return all(store.exists(store.name_of(t, self.id)) for t in ("questions", "exclusions"))

    def size(self, store: Store, table: str = "questions") -> int:
        with store.parquet(store.name_of(table, self.id)) as file:
            return int(file.metadata.num_rows)

    def faults(self, store: Store) -> list[Row]:
        if not (store.exists(name := store.name_of("faults", self.id)) and self.exists(store)):
            return []
        with store.parquet(name) as file:
            return list(file.read().to_pylist())

    def unless_faulty(self, store: Store) -> "Plan":
        """A plan that met a fault is passed over, so that it is made again."""
        plan = self
        while plan.faults(store):
            plan = replace(plan, id=digest(plan.id))
        return plan

    def fault(self, store: Store) -> str | None:
        """What to tell the user, if faults cost it some of its questions."""
        if not (faults := self.faults(store)):
            return None
        first, *others = faults
        return (
            f"a fault in deskcheck or a plugin cost the questions of {first['problem']}"
            f"{f' and {len(others):,} more' * bool(others)}, and the next run tries again: "
            f"{first['detail']}"
        )

    def rows(self, store: Store) -> Iterator[Row]:
        with store.parquet(store.name_of("questions", self.id)) as file:
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, use_threads=False).to_pylist()


@dataclass(frozen=True)
class Recipe:
    """All that determines a plan, but for the sandbox that finds its truth."""

    dataset: str
    content: str  # the data set's digest
    study: str
    options: Settings
    seed: int = 0
    limit: int | None = None  # only for a study that makes its own programs
    limits: Limits = Limits()  # noqa: RUF009  # frozen
    model_ids: tuple[str, ...] = ()  # of the models that help to make the questions
    plugins: tuple[str, ...] = ()  # of the plugin files that may have a part in them
    # These name the plan but not the run: the data set's environment, and its further columns.
    surroundings: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return digest(
            self.dataset,
            self.content,
            self.study,
            STUDIES[self.study].version,
            self.options.model_dump(mode="json"),
            self.seed,
            self.limit,
            self.limits.identity,
            self.model_ids,
            *self.plugins,
        )

    def plan(self, environment: Environment, store: Store) -> Plan:
        name = digest(self.id, (TRUTH_VERSION, *environment.fingerprint), *self.surroundings)
        return Plan(name, self.dataset, self.study).unless_faulty(store)


class _Seen:
    """Only one problem's questions can be the same. The others' ids are packed, to save memory."""

    def __init__(self) -> None:
        self._problem = ""
        self._ids: set[str] = set()
        self._packed: dict[str, str] = {}

    def is_new(self, problem: str, question_id: str) -> bool:
        if problem != self._problem:
            self._packed[self._problem] = " ".join(self._ids)
            self._problem, self._ids = problem, set(self._packed.pop(problem, "").split())
        new = question_id not in self._ids
        self._ids.add(question_id)
        return new


def write_plan(store: Store, plan: Plan, made: Iterable[Question | Exclusion]) -> None:
    """Two files, each named by the plan's id. With both there, the plan is whole."""
    exclusions: list[dict[str, Any]] = []
    faults: list[dict[str, Any]] = []
    seen = _Seen()

    def rows() -> Iterator[dict[str, Any]]:
        positions = itertools.count()
        for item in made:
            if isinstance(item, Exclusion):
                kept = faults if isinstance(item, Fault) else exclusions
                kept.append({"plan": plan.id, **vars(item)})
                continue
            row = question_row(item, plan.dataset, plan.study)
            if seen.is_new(row["problem"], row["question_id"]):
                yield {**row, "plan": plan.id, "position": next(positions)}

    def parts() -> Iterator[pa.Table]:
        remaining = rows()
        while part := list(itertools.islice(remaining, _ROW_GROUP)):
            yield to_arrow("questions", part)
        if faults:
            store.write("faults", plan.id, [to_arrow("faults", faults)])
        elif store.exists(earlier := store.name_of("faults", plan.id)):
            store.delete(earlier)  # of an attempt that was stopped before the plan was whole
        store.write("exclusions", plan.id, [to_arrow("exclusions", exclusions)])

    store.write("questions", plan.id, parts())
