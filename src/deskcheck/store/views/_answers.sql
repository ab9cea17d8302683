-- `results` without the model's text: what every metric is built on. `question_details` and
-- `grade_details` are the JSON of `Question.details` and `Grade.details`. `_cells` explains `cell`.
--
-- Grades stream past one copy of each plan's questions, however many runs and models share it.
CREATE OR REPLACE VIEW _answers AS
WITH plans AS (
    SELECT DISTINCT plan, dataset, study FROM _run_plans WHERE about IS NULL
), planned AS (
    SELECT dataset, study, q.* EXCLUDE (filename),
           _perturbed(study, variant, input_kind, details) AS perturbed
    FROM _table('questions') q JOIN plans USING (plan)
), asked AS (
    SELECT run, plan, model, model_id, reading, samples FROM _run_plans JOIN _run_models USING (run)
)
SELECT _answer_id(run, model, q.question_id, sample_index) AS id,
       _cell(model, dataset, study, task, style) AS cell,
       model, run, q.* EXCLUDE (details), q.details AS question_details,
       g.* EXCLUDE (question_id, details), g.details AS grade_details
FROM _grades g
JOIN planned q USING (question_id)
-- Each CASE names both sides only to keep this join last. Made first, it multiplies the rows.
JOIN asked a ON a.model_id = CASE WHEN position >= 0 THEN g.model_id END
            AND a.reading = g.reading
            AND a.plan = CASE WHEN sample_index >= 0 THEN q.plan END
WHERE sample_index < samples;
