-- The graded questions of the hunts, where `study` is `:hunt`, and those that ask the other models
-- about one model's weaknesses, where it is `:transfer`. A call that belongs to two weaknesses
-- appears once for each.
CREATE OR REPLACE VIEW _hunted AS
SELECT _answer_id(run, model, question_id, sample_index) AS id, * EXCLUDE (about),
       unnest(from_json(question_details, '{"sample": "INTEGER", "weakness": "VARCHAR",
           "side": "VARCHAR", "lines": ["INTEGER"], "operations": ["VARCHAR"]}'))
FROM _graded(true)
WHERE study IN (':hunt', ':transfer');
