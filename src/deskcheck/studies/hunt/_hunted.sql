-- The graded questions of the hunts (`study` is `:hunt`), and those that put one model's finds to
-- the others (`:transfer`). A call that is part of two finds stands once for each.
CREATE OR REPLACE VIEW _hunted AS
SELECT _answer_id(run, model, question_id, sample_index) AS id, * EXCLUDE (about),
       unnest(from_json(question_details, '{"sample": "INTEGER", "weakness": "VARCHAR",
           "side": "VARCHAR", "lines": ["INTEGER"], "operations": ["VARCHAR"]}'))
FROM _graded(true)
WHERE study IN (':hunt', ':transfer');
