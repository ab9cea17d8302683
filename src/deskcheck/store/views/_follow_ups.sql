-- The graded questions that a later stage asked about a model's answers. `stage` is `:repair` or
-- `:judge`, and `question_id` and `sample_index` are those of the answer that it was about.
CREATE OR REPLACE VIEW _follow_ups AS
WITH asked AS (
    SELECT run, about AS model, study AS stage, details, prompt, prompt_id, question_id AS follow_up,
           unnest(from_json(details, '{"question_id": "VARCHAR", "sample_index": "INTEGER",
               "judge": "VARCHAR", "arm": "VARCHAR", "gives_away": "BOOLEAN"}'))
    FROM _table('questions') JOIN (FROM _run_plans WHERE about IS NOT NULL) USING (plan)
)
SELECT q.* EXCLUDE (follow_up), g.* EXCLUDE (question_id, sample_index, details)
FROM _grades g
JOIN asked q ON q.follow_up = g.question_id
JOIN _run_models m ON m.run = q.run AND m.model_id = g.model_id AND m.reading = g.reading
WHERE m.model = coalesce(q.judge, q.model);
