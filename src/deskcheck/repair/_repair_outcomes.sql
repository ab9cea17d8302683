-- The rows of `_repair_attempts`, with numbers for names: `fault` is hash(cell, run, category).
-- `mended` is NULL where the request failed.
--
-- That view searches all the grades for keys that stand twice, once for the attempts and once for
-- the mistakes. This one picks the grade and the diagnosis that count among those that it joins.
CREATE OR REPLACE VIEW _repair_outcomes AS
WITH diagnosed AS MATERIALIZED (
    SELECT hash(d.model_id, question_id, sample_index, reading) AS asked, hash(serial, answer) AS said,
           hash(run, model, question_id, sample_index) AS mistake, hash(family) AS family,
           hash(_cell(model, dataset, study, task, style), run, category) AS fault, diagnoser
    FROM _large_table('diagnoses', 1e9) d
    JOIN (SELECT plan, hash(question_id) AS question, task, style, family FROM _table('questions')
          SEMI JOIN (FROM _run_plans WHERE about IS NULL) USING (plan)) q ON question = hash(question_id)
    JOIN (FROM _run_plans JOIN _run_models USING (run)) a
        ON hash(a.plan, a.model_id) = hash(q.plan, d.model_id)
    WHERE sample_index < samples AND answer IS NOT NULL
), mistakes AS (
    SELECT mistake, family, arg_max(fault, diagnoser) AS fault
    FROM _large_table('grades', 1e12)
    JOIN diagnosed ON asked = hash(model_id, question_id, sample_index, reading)
    GROUP BY mistake, family, said
    HAVING arg_max(verdict = 'wrong' AND hash(serial, answer) = said,
                   _precedence(verdict, serial, grader))
), planned AS (
    SELECT hash(model_id, question_id, reading) AS asked, source.arm, source.gives_away,
           hash(run, model, source.question_id, source.sample_index) AS mistake
    FROM (SELECT run, model, model_id, question_id, reading,
                 from_json(details, '{"question_id": "VARCHAR", "sample_index": "INTEGER",
                     "arm": "VARCHAR", "gives_away": "BOOLEAN"}') AS source
          FROM _table('questions')
          JOIN (SELECT run, plan, about AS model FROM _run_plans WHERE study = ':repair') USING (plan)
          JOIN _run_models USING (run, model))
), attempts AS (
    SELECT mistake, arm, gives_away, arg_max(verdict, _precedence(verdict, serial, grader)) AS verdict
    FROM _large_table('grades', 1e12) JOIN planned ON asked = hash(model_id, question_id, reading)
    GROUP BY mistake, arm, gives_away, sample_index
)
SELECT fault, family, mistake, arm, gives_away,
       verdict = 'unparsed' AS unparsed, verdict = 'truncated' AS truncated,
       CASE WHEN verdict <> 'failed' THEN (verdict = 'correct')::TINYINT END AS mended
FROM attempts JOIN mistakes USING (mistake);
