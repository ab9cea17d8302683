-- The graded questions that a later stage asked about a model's answers. `stage` is `:repair`,
-- `:judge` or `:read`, and `question_id` and `sample_index` are those of the answer that it was
-- about. `judge` names the model that was asked, where that is not the one that answered.
CREATE OR REPLACE VIEW _follow_ups AS
WITH followed AS (
    SELECT run, about AS model, model AS answerer, study AS stage, prompt, prompt_id, serial,
           verdict, correct, answer, prompt_tokens, completion_tokens,
           unnest(from_json(question_details, '{"question_id": "VARCHAR", "sample_index": "INTEGER",
               "judge": "VARCHAR", "arm": "VARCHAR", "gives_away": "BOOLEAN", "part": "INTEGER[]"}'))
    FROM _graded(true)
)
SELECT * EXCLUDE (answerer) FROM followed WHERE answerer = coalesce(judge, model);
