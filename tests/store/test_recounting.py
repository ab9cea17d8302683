"""Neither doubled rows nor settling change a view, and the views agree with plain SQL."""

import os
import random
import shutil
from functools import partial
from pathlib import Path
from unittest import mock

import duckdb
import pyarrow as pa
import pytest

import deskcheck
from deskcheck.diagnosis import judge, repair
from deskcheck.pipeline.diagnosing import diagnose_stored, plan_about
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import serial
from deskcheck.settings import parse
from deskcheck.store import catalog
from deskcheck.store.database import fetch, publish, write_query
from deskcheck.store.files import Store
from deskcheck.store.health import set_aside_damaged
from deskcheck.store.schema import TABLES
from deskcheck.store.settling import settle
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from tests.report.demonstration import PROBLEMS, STUDY_OPTIONS, model
from tests.support import ENVIRONMENT, FAIL, ask_scripted

PUBLIC = {d.name for d in catalog.definitions().values() if d.public}
FLIPPED = "CASE verdict WHEN 'correct' THEN 'wrong' ELSE 'correct' END AS verdict"
COUNTED = """(FROM _table('grades') QUALIFY row_number() OVER (
    PARTITION BY model_id, question_id, sample_index
    ORDER BY verdict = 'failed', serial DESC, grader DESC) = 1)"""
ANSWERED = f"FROM {COUNTED} WHERE verdict <> 'failed'"
SOME = "hash(question_id, model_id, sample_index) % 3"
# What a second sweep, a retry, an older grader and an older diagnoser leave behind.
SUPERSEDED = {
    "grades": f"""
        SELECT * REPLACE (serial - 1 AS serial, grader + 1 AS grader, {FLIPPED})
        {ANSWERED} AND {SOME} = 0
        UNION ALL SELECT * REPLACE (grader - 1 AS grader, {FLIPPED}) {ANSWERED} AND {SOME} < 2
        UNION ALL SELECT * REPLACE (serial + unnest([-2, 2]) AS serial, 'failed' AS verdict)
        {ANSWERED} AND {SOME} = 1""",
    "diagnoses": """
        WITH made AS (SELECT DISTINCT * EXCLUDE (run, model) FROM _diagnoses)
        SELECT * REPLACE (diagnoser - 1 AS diagnoser, 'stale' AS category) FROM made
        UNION ALL SELECT * REPLACE (serial - 1 AS serial, 'stale' AS category) FROM made
        UNION ALL SELECT * REPLACE ('else' AS answer, 'stale' AS category) FROM made""",
}
REVIEWS = f"""SELECT model_id, question_id, sample_index, serial, 'someone' AS reviewer,
                     to_timestamp(0) AS time, 'indexing' AS category,
                     true AS placed, 2 AS line FROM _table('diagnoses') WHERE {SOME} = 0"""
# A compaction that has merged half the rows, and not yet removed their files.
MERGED = {
    table: f"FROM _table('{table}') QUALIFY row_number() OVER () % 2 = 0"
    for table in ("responses", "grades", "diagnoses", "reviews", "runs", "run_models", "run_plans")
}


def unreliable(name, skill):
    """Each sample is drawn anew, and one request in twenty fails."""

    def answer(asked):
        if random.Random(f"{name} {asked.messages} {asked.sample_index}").random() < 0.05:
            return FAIL
        return model(skill + asked.sample_index / 100)(asked)

    return answer


def sweep(folder, execute):
    """Two runs that share a model and most plans. Some models answer twice, and one stops early."""
    store, plans = Store(folder), []
    for study, given in STUDY_OPTIONS.items():
        options = parse(STUDIES[study].options, given, study)
        plans.append(Plan(f"plan-{study}", "ours", study))
        problems = [] if study == "vm" else PROBLEMS
        made = STUDIES[study].questions(problems, options, Context(0, serial(execute)))
        write_plan(store, plans[-1], made)
        measure_plan(store, plans[-1], serial(execute))
    runs = [
        (plans, [("a", 0.7, 2), ("b", 0.4, 1), ("stopped", 0.5, 1)]),
        (plans[:-2], [("a", 0.7, 1), ("b", 0.5, 2)]),
    ]
    for listed, models in runs:
        run_models = [
            RunModel(m, {"skill": p, "m": m}, n, prices=Prices(2.0), step=1) for m, p, n in models
        ]
        run = Run(store, "test", [], run_models, {}, ENVIRONMENT)
        run.start()
        for run_model in run_models:
            answer = unreliable(run_model.name, run_model.identity["skill"])
            for plan in listed[:3] if run_model.name == "stopped" else listed:
                run.list_plan(plan)
                ask_scripted(run, run_model, plan, answer, execute)
            diagnose_stored(run, run_model.name, serial(execute))
            stages = [(":repair", repair.attempts, run_model)]
            stages.append((":judge", partial(judge.questions, "a"), run_models[0]))
            for stage, questions, answerer in stages:
                plan = plan_about(store, run.id, run_model.name, stage, questions)
                run.list_plan(plan)
                once = RunModel(answerer.name, answerer.identity)
                ask_scripted(run, once, plan, unreliable(stage, 0.5), execute)
        run.mark("finished")


def add(folder, tables):
    with deskcheck.connect(folder) as views:
        made = {name: views.sql(sql).to_arrow_table() for name, sql in tables.items()}
    for name, table in made.items():
        assert table.num_rows
        stored = pa.Table.from_pylist(table.to_pylist(), TABLES[name])
        Store(folder).write(name, f"1-{random.getrandbits(64):x}", [stored])


def regrade(folder):
    """Some wrong answers come right, and some are read anew, which outdates their diagnoses."""
    newer = "grader + 1 AS grader"
    wrong = f"FROM {COUNTED} WHERE verdict = 'wrong' AND hash(question_id) % 5"
    sql = f"""SELECT * REPLACE ({newer}, 'correct' AS verdict) {wrong} = 0
              UNION ALL SELECT * REPLACE ({newer}, 'anew' AS answer) {wrong} = 1"""
    add(folder, {"grades": sql})


@pytest.fixture(scope="module")
def folder(tmp_path_factory, execute):
    folder = tmp_path_factory.mktemp("recounting")
    sweep(folder, execute)
    add(folder, {"reviews": REVIEWS})
    regrade(folder)
    return folder


EMPTY_HERE = {"traces", "exclusions", "gpu_time", "tool_use"}
EMPTY_HERE |= {"hunts", "hunt_answers", "weaknesses", "weakness_transfer", "finds"}


def assert_same_rows(one, other):
    exact = [f"#{place}" for place, kind in enumerate(one.types, 1) if kind != "DOUBLE"]
    ours, theirs = (relation.order(", ".join(exact)).fetchall() for relation in (one, other))
    assert ours
    assert ours == [
        tuple(pytest.approx(v) if isinstance(v, float) else v for v in row) for row in theirs
    ]


def test_superseded_and_doubled_rows_change_no_view(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "store")
    add(tmp_path / "store", SUPERSEDED)
    add(tmp_path / "store", MERGED)
    with deskcheck.connect(folder) as before, deskcheck.connect(tmp_path / "store") as after:
        for view in sorted(PUBLIC - EMPTY_HERE):
            assert_same_rows(before.sql(f"FROM {view}"), after.sql(f"FROM {view}"))


UNSETTLED = "SELECT DISTINCT model FROM _asked WHERE copy IS NULL ORDER BY 1"
EVERY_COLUMN = ("results", "_answers", "_graded(true)")  # all views are built on these


def settled(folder):
    settle(Store(folder), least_grades=0, grace_seconds=0)
    return deskcheck.connect(folder)


@pytest.fixture(scope="module")
def copied(folder, tmp_path_factory):
    copied = shutil.copytree(folder, tmp_path_factory.mktemp("settled") / "store")
    with mock.patch("deskcheck.store.database._ROWS_A_PART", 97):
        assert settled(copied).sql(UNSETTLED).fetchall() == []
    return copied


@pytest.fixture
def store(copied, tmp_path):
    return Store(shutil.copytree(copied, tmp_path / "store"))


def assert_same_answers(one, other, sources=EVERY_COLUMN):
    with deskcheck.connect(one) as first, deskcheck.connect(other) as second:
        for source in sources:
            sql = f"FROM {source} ORDER BY ALL"
            assert first.sql(sql).fetchall() == second.sql(sql).fetchall() != []


def test_settling_changes_no_answer_and_the_plain_file_reads_the_copies(folder, store):
    assert_same_answers(folder, store.location.root)
    publish(store)
    with duckdb.connect(f"{store.location}/deskcheck.duckdb") as plain:
        [(one, response)] = plain.sql("SELECT id, response FROM results LIMIT 1").fetchall()
        for info in store.files("responses")[:-1]:
            os.remove(info.path)
        found = plain.execute("SELECT response FROM results WHERE id = ?", [one])
        assert found.fetchall() == [(response,)]


def test_a_new_grade_counts_at_once_and_only_its_model_is_settled_again(folder, store, tmp_path):
    newer = f"""SELECT * REPLACE (grader + 9 AS grader, {FLIPPED}) {ANSWERED}
                AND model_id IN (SELECT model_id FROM _asked WHERE model = 'stopped')"""
    plain = shutil.copytree(folder, tmp_path / "plain")
    for changed in plain, store.location.root:
        add(changed, {"grades": newer})
    assert fetch(store.location, UNSETTLED) == [{"model": "stopped"}]
    assert_same_answers(plain, store.location.root, ["results"])
    before = {info.base_name for info in store.files("settled")}
    assert settled(store.location.root).sql(UNSETTLED).fetchall() == []
    assert len(before ^ {info.base_name for info in store.files("settled")}) == 2
    assert_same_answers(plain, store.location.root, ["results"])


def test_the_second_step_of_a_stored_query_may_name_a_view(store):
    then = """SELECT * EXCLUDE (filename) REPLACE ('again' AS run) FROM whole
              WHERE model IN (SELECT model FROM _asked WHERE model = 'stopped')"""
    write_query(store, "run_models", "again", "FROM _table('run_models')", then)
    written = "SELECT DISTINCT model FROM _table('run_models') WHERE run = 'again'"
    assert fetch(store.location, written) == [{"model": "stopped"}]


def test_another_run_of_the_same_answers_shares_their_copy(store):
    again = """SELECT * REPLACE ('again' AS run) FROM _table('{}')
               WHERE run = (SELECT min(run) FROM _run_models)"""
    add(store.location.root, {table: again.format(table) for table in ("run_models", "run_plans")})
    ids = "SELECT id, verdict, response FROM results WHERE run = 'again' ORDER BY id"
    before, copies = fetch(store.location, ids), len(store.files("settled"))
    assert settled(store.location.root).sql(UNSETTLED).fetchall() == []
    assert fetch(store.location, ids) == before != []
    assert len(store.files("settled")) == copies
    os.remove(min(f.path for f in store.files("settled_ids") if "empty" not in f.path))
    assert fetch(store.location, UNSETTLED)
    assert fetch(store.location, ids) == before


@pytest.mark.parametrize("table", ["settled", "settlements"])
def test_a_copy_that_is_gone_is_passed_over(folder, store, table):
    os.remove(min((f for f in store.files(table) if "empty" not in f.path), key=str).path)
    assert fetch(store.location, UNSETTLED)
    assert_same_answers(folder, store.location.root, ["results"])


def test_no_copy_outlives_the_finding_of_damage(store):
    Path(store.files("responses")[0].path).write_bytes(b"rot")
    assert set_aside_damaged(store)
    assert len(store.files("settled")) == 1


GRAIN = "run, model, dataset, study, task, style"
PAIRED = """
WITH scores AS (
    SELECT run, model, study, task, style, perturbed, family, question_id,
           avg(correct::INT) AS score
    FROM results WHERE correct IS NOT NULL GROUP BY ALL
), by_family AS (
    SELECT a.run, a.model, b.model AS other, a.study, a.task, a.style, a.perturbed, a.family,
           count(*) AS n, sum(a.score) AS ours, sum(a.score - b.score) AS lead
    FROM scores a JOIN scores b USING (question_id) WHERE {} GROUP BY ALL
)
SELECT run, model, other, study, task, style, perturbed, sum(n), count(*), _mean(ours, n),
       _mean(lead, n), _delta_low(lead, n)
FROM by_family GROUP BY run, model, other, study, task, style, perturbed
"""
COMPARED = """SELECT run, model, other_model, study, task, style, perturbed, n, families, accuracy,
                     delta, ci_low FROM """
PLAIN = {
    "comparisons": (
        COMPARED + "comparisons",
        PAIRED.format("a.run = b.run AND a.model <> b.model"),
    ),
    "run_comparisons": (
        COMPARED + "run_comparisons",
        PAIRED.format("a.run <> b.run AND a.model = b.model"),
    ),
    "accuracy": (
        f"SELECT {GRAIN}, perturbed, n, accuracy FROM accuracy",
        f"""SELECT {GRAIN}, perturbed, sum(n), avg(score) FROM (
                SELECT {GRAIN}, perturbed, question_id, count(correct) AS n,
                       avg(correct::INT) AS score FROM results GROUP BY ALL)
            GROUP BY ALL""",
    ),
    "error_statements": (
        f"SELECT {GRAIN}, statement_kind, mistakes, n FROM error_statements",
        f"""SELECT *, sum(k) OVER (PARTITION BY {GRAIN})
            FROM (SELECT {GRAIN}, statement_kind, count(*) AS k FROM diagnoses GROUP BY ALL)""",
    ),
    "repairs": (
        f"SELECT {GRAIN}, category, arm, n, fixed, gain, failed, unparsed, truncated FROM repairs",
        f"""SELECT {GRAIN}, category, arm, count(correct) FILTER (NOT gives_away),
                   weighted_avg(if(gives_away, NULL, correct::INT), part),
                   weighted_avg(if(gives_away OR arm = 'retry', NULL, correct::INT - chance), part),
                   count_if(verdict = 'failed'), count_if(verdict = 'unparsed'),
                   count_if(verdict = 'truncated')
            FROM repair_attempts
            JOIN (SELECT id, 1 / count(correct) OVER (PARTITION BY run, model, question_id) AS part
                  FROM results) USING (id)
            LEFT JOIN (SELECT id, correct::INT AS chance FROM repair_attempts WHERE arm = 'retry')
            USING (id)
            GROUP BY ALL""",
    ),
    # A model that stopped early has paid for shares of questions that it never came to.
    "costs": (
        """SELECT run, model, sum(n), sum(responses), sum(prompt_tokens) FROM costs
           WHERE model <> 'stopped' GROUP BY ALL""",
        """SELECT run, model, sum(n), count(*)::DOUBLE, sum(prompt_tokens::DOUBLE) FROM (
               SELECT run, model, serial, prompt_tokens, count(*) AS n FROM (
                   SELECT run, model, serial, prompt_tokens, verdict FROM _answers
                   UNION ALL
                   SELECT run, coalesce(judge, model), serial, prompt_tokens, verdict
                   FROM _follow_ups)
               WHERE verdict <> 'failed' AND model <> 'stopped' GROUP BY ALL)
           GROUP BY ALL""",
    ),
}


@pytest.mark.parametrize("view", PLAIN)
def test_a_view_agrees_with_plain_sql_over_the_listings(folder, view):
    with deskcheck.connect(folder) as views:
        assert_same_rows(*(views.sql(sql) for sql in PLAIN[view]))
