"""Stores the metrics of a plan's programs, and how many steps each of its cases runs."""

import itertools
from collections.abc import Iterator

from deskcheck.languages import LANGUAGES, language_of
from deskcheck.pipeline.plans import CASES, Plan
from deskcheck.pipeline.rows import read_program
from deskcheck.records import Row
from deskcheck.sandbox.protocol import Execute, Map, sections
from deskcheck.store.database import stream
from deskcheck.store.files import Store

_MOST_STEPS = 1_000_000
_ITEMS_IN_A_FILE = 20_000
_PROGRAMS = """
SELECT * FROM (
    SELECT DISTINCT md5(code) AS program_id, code, language
    FROM _table('questions', stem := $plan)
) ANTI JOIN (FROM _table('programs') WHERE files IS NOT NULL) USING (program_id)
"""
_UNCOUNTED = f"""
FROM ({CASES})
ANTI JOIN (FROM _table('case_steps') WHERE steps IS NULL OR call_depth IS NOT NULL) USING (case_id)
"""


def measure_plan(store: Store, plan: Plan, map: Map) -> None:
    """Measures only what the store has no measure of."""
    if plan.about:
        return
    programs = stream(store.location, _PROGRAMS, plan=plan.id)
    called = (program for program in programs if LANGUAGES[program["language"]].has_calls)
    _fill(store, "programs", map(_measured, called))
    measure_cases(store, plan, map)


def measure_cases(store: Store, plan: Plan, map: Map) -> None:
    cases = stream(store.location, _UNCOUNTED, plan=plan.id)
    counted = map(_counted, cases)
    _fill(store, "case_steps", (row for row in counted if row))


def _fill(store: Store, table: str, rows: Iterator[Row]) -> None:
    while part := list(itertools.islice(rows, _ITEMS_IN_A_FILE)):
        store.append(table, part)


def _measured(program: Row, execute: Execute) -> Row:
    metrics = LANGUAGES[program["language"]].metrics(program["code"])
    return {
        "program_id": program["program_id"],
        "files": len(sections(program["code"])) or 1,
        **metrics,
    }


def _counted(case: Row, execute: Execute) -> Row | None:
    program = read_program(case)
    outcome = language_of(program).counted(program, case["input"], _MOST_STEPS, execute)
    if outcome is None:
        return None
    counts = {} if outcome.excluded else {"steps": outcome.steps, "call_depth": outcome.depth}
    return {"case_id": case["case_id"], **counts}
