-- `results` without the model's text: what every metric is built on. `question_details` and
-- `grade_details` are the JSON of `Question.details` and `Grade.details`.
CREATE OR REPLACE VIEW _answers AS
SELECT _answer_id(run, model, question_id, sample_index) AS id, * EXCLUDE (about)
FROM _graded(false);
