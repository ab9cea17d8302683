"""A large store for timing views: a small real run of every study, copied under new names.

Ten models answer every question, and each answer is drawn from what scripted models really got.
One request in a hundred fails first and is asked again. Every wrong output prediction is diagnosed
and asked again in two arms, and half of them in a third. One response in twenty thinks for 16,000
characters. A second run holds a later checkpoint of one model, which also wrote programs.

Grades lie as compaction leaves them: the flushes of all models in no order within a merged file,
and the last flushes unmerged.
"""

import itertools
import math
import re
import tempfile
import time
from dataclasses import replace

import pyarrow as pa

from deskcheck.datasets import DatasetEntry, load
from deskcheck.identity import digest
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.store.files import Store
from deskcheck.store.schema import TABLES
from tests.support import ENVIRONMENT, FAIL, CutOff, oracle, run_study, tag

MODELS = 10
ROWS_IN_A_FLUSH = 200
FLUSHES_IN_A_FILE = 450  # a quarter of an hour's
UNMERGED = 63
STUDIES = {
    **{name: {} for name in ("output", "input", "tiers", "robustness", "exceptions")},
    "consistency": {"min_complexity": 1, "min_implementations": 1},
    "vm": {"per_tier": 1},
}
MANNERS = {
    "right": oracle,
    "wrong": lambda asked: tag(re.sub(r"\d(?=\D*$)", "77", asked.question.expected + " ", count=1)
                               if asked.question.task.startswith("vm") else "-77"),
    "silent": lambda asked: "Who knows?",
    "cut": lambda asked: CutOff("Let me see"),
    "failed": lambda asked: FAIL,
}  # fmt: skip
QUESTIONS = """
CREATE TABLE copied AS
SELECT q.* REPLACE (
           name(question_id, copy) AS question_id, name(prompt_id, copy) AS prompt_id,
           problem || '/' || copy AS problem, family || '/' || copy AS family,
           code || '# ' || copy AS code, prompt || copy AS prompt,
           copy * 10000 + position AS position),
       question_id AS template
FROM _questions q, range($copies) copies(copy)
ORDER BY plan, position
"""
ANSWERS = """
CREATE OR REPLACE TABLE answers AS
WITH drawn AS (
    SELECT plan, position, question_id, prompt_id, template, task, hash(prompt_id, $model) AS dice,
           CASE WHEN dice % 1000 < 2 THEN 'failed' WHEN dice % 1000 < 12 THEN 'cut'
                WHEN dice % 1000 < 22 THEN 'silent'
                WHEN dice % 1000 < 72 + hash(family) % 400 THEN 'wrong' ELSE 'right' END AS manner
    FROM copied
)
SELECT d.*, $model AS model_id, 0 AS sample_index,
       $start + row_number() OVER (ORDER BY d.plan, d.position) AS serial, grader, verdict,
       answer, exact, grade_details AS details, 200 + dice // 7 % 300 AS prompt_tokens,
       (2 ** (6 + dice // 11 % 700 / 100))::BIGINT AS completion_tokens,
       3 * (2 ** (6 + dice // 11 % 700 / 100))::BIGINT AS reasoning_chars,
       dice // 13 % 9000 / 100 AS seconds
FROM drawn d JOIN templates t ON t.question_id = template AND t.model = manner
ORDER BY d.plan, d.position
"""
RESPONSES = """
SELECT DISTINCT ON (prompt_id) * EXCLUDE (details), 'stop' AS finish, answer AS response
FROM answers
ORDER BY serial
"""
THINKING = "repeat(prompt_id, CASE WHEN dice // 17 % 20 = 0 THEN 800 ELSE 10 END) AS reasoning"
RETRIED = """
SELECT * REPLACE (serial - 1_000_000_000 AS serial, 'failed' AS verdict, NULL AS answer)
FROM answers WHERE dice // 29 % 100 = 0
"""
WRONG = "FROM answers WHERE task = 'output' AND verdict = 'wrong'"
DIAGNOSES = f"""
SELECT *, 1 AS diagnoser, 'category ' || dice // 19 % 10 AS category,
       'kind ' || dice // 23 % 5 AS statement_kind, 'Evidence ' || serial AS evidence
{WRONG}
"""
REPAIRS = f"""
SELECT * REPLACE (
    name(question_id || model_id, arm) AS question_id,
    name(prompt_id || model_id, arm) AS prompt_id,
    name(model_id, 'repair') AS plan, serial + 10_000_000 * turn AS serial,
    CASE WHEN hash(serial, arm) % 3 = 0 THEN 'correct' ELSE 'wrong' END AS verdict,
    json_object('arm', arm, 'gives_away', arm = 'continue' AND dice // 31 % 5 = 0,
                'question_id', question_id, 'sample_index', 0)::VARCHAR AS details)
FROM ({WRONG}), (VALUES ('retry', 1), ('tool', 2), ('continue', 3)) arms(arm, turn)
WHERE arm <> 'continue' OR dice // 37 % 2 = 0
ORDER BY position, turn
"""
GRADES = f"""
INSERT INTO grades BY NAME
SELECT COLUMNS(lambda name: name IN {TABLES["grades"].names}),
       (row_number() OVER () // {ROWS_IN_A_FLUSH}) * {MODELS} + $place AS flush
FROM (FROM ({RETRIED}) UNION ALL BY NAME FROM answers
      UNION ALL BY NAME SELECT * EXCLUDE (details) FROM ({REPAIRS}))
"""
CONSULTS = """
SELECT DISTINCT 'authoring' AS plan, 'consult' AS task, name(problem, 'write') AS question_id,
       name(problem, 'prompt') AS prompt_id, 'stop' AS finish, 0 AS sample_index,
       (hash(problem) >> 2)::BIGINT AS serial, 300 AS prompt_tokens, 500 AS completion_tokens
FROM copied WHERE study = 'consistency'
"""
PROGRAMS = """
SELECT DISTINCT md5(code) AS program_id, 3 + hash(code) % 40 AS lines,
       1 + hash(code, 1) % 12 AS cyclomatic_complexity, hash(code, 2) % 5000 / 7 AS halstead_volume,
       hash(code, 3) % 200 / 9 AS halstead_difficulty,
       halstead_volume * halstead_difficulty AS halstead_effort,
       hash(code, 4) % 10000 / 100 AS maintainability_index
FROM copied WHERE study <> 'vm'
"""
STEPS = """
SELECT DISTINCT _case_id(code, entry_point, input, value, raises) AS case_id,
       hash(case_id) % 500 AS steps
FROM copied WHERE study <> 'vm'
"""


def build(folder, results):
    with tempfile.TemporaryDirectory() as small, open_sandbox("local") as sandbox:
        problems = list(load(DatasetEntry.model_validate("starter"), limit=8).problems)
        for study, options in STUDIES.items():
            given = [] if study == "vm" else problems
            views = run_study(small, sandbox.execute, study, given, MANNERS, options)
        views.execute("CREATE TABLE templates AS FROM _answers")
        views.execute("CREATE MACRO name(a, b) AS left(md5(concat(a, b)), 20)")
        [(size,)] = views.sql("SELECT count(*) FROM _questions").fetchall()
        views.execute(QUESTIONS, {"copies": math.ceil(results / MODELS / size)})
        _fill(Store(folder), views)


def _fill(store, views):
    def write(table, stem, sql, rows_in_a_group=100_000):
        columns = ", ".join(f"NULL AS {name}" for name in TABLES[table].names)
        whole = f"FROM (SELECT {columns} LIMIT 0) UNION ALL BY NAME FROM ({sql})"
        reader = views.sql(whole).select(*TABLES[table].names).to_arrow_reader(rows_in_a_group)
        store.write(table, stem, (_table(batch, table) for batch in reader))

    listed = views.sql("SELECT DISTINCT plan, dataset, study FROM copied").fetchall()
    plans = [Plan(*row) for row in listed]
    for plan in plans:
        write("questions", plan.id, f"FROM copied WHERE plan = '{plan.id}'", 4096)
    write("questions", "authoring", CONSULTS, 4096)
    write("programs", "all", PROGRAMS)
    write("case_steps", "all", STEPS)

    views.from_arrow(TABLES["grades"].empty_table()).select("*, 0 AS flush").create("grades")
    models = [RunModel(f"model-{n}", {"n": n}, prices=Prices(1.0)) for n in range(MODELS - 1)]
    places = itertools.count()
    for run_models in models, [replace(models[0], identity={"n": "later"})]:
        run = Run(store, "large", [], run_models, {}, ENVIRONMENT)
        run.start()
        for plan in plans:
            run.list_plan(plan)
        for run_model in run_models:
            views.execute(ANSWERS, {"model": run_model.id, "start": time.time_ns()})
            views.execute(GRADES, {"place": next(places)})
            [(repair,)] = views.sql(f"SELECT name('{run_model.id}', 'repair')").fetchall()
            write(
                "responses", f"1-{run_model.id}", f"SELECT *, {THINKING} FROM ({RESPONSES})", 32_768
            )
            write("responses", f"1-{repair}", f"SELECT *, 'stop' AS finish FROM ({REPAIRS})")
            write("diagnoses", f"1-{run_model.id}", DIAGNOSES)
            write("questions", repair, REPAIRS, 4096)
            run.list_plan(Plan(repair, "", ":repair", run_model.name))
        asker = f"'{run_models[0].id}' AS model_id, '{run.attempt}' AS attempt"
        write("responses", f"1-{run.attempt}", f"SELECT *, {asker} FROM ({CONSULTS})")
        run.mark("finished")

    [(flushes,)] = views.sql("SELECT max(flush) + 1 FROM grades").fetchall()
    merged = max(0, flushes - UNMERGED)
    starts = [*range(0, merged, FLUSHES_IN_A_FILE), *range(merged, flushes + 1)]
    for start, end in itertools.pairwise(starts):
        held = f"FROM grades WHERE flush BETWEEN {start} AND {end - 1} ORDER BY hash(flush), rowid"
        write("grades", f"{int(start < merged)}-{digest(start)}", held)


def _table(batch, table):
    return pa.Table.from_batches([batch]).cast(TABLES[table])
