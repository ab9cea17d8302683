-- Where did the reasoning behind each wrong output prediction first go wrong, and why? There is one
-- row for each such answer, in runs with `diagnose` turned on.
--
-- subcategory: A narrower kind of error, for the categories that have them.
-- line: The program line at which the reasoning first departs from the real execution, counted from
--   1.
-- evidence: The model's claim and the true value. If the category is unknown, the reason.
-- method: How the diagnosis was reached. docs/diagnosis.md says how far to trust each method.
-- confidence: A score from 0 to 1 for ranking diagnoses. It is not a probability.
-- span_start: The offset at which the false claim starts in concat_ws(chr(10), reasoning, response),
--   counted from 0.
-- span_end: The offset at which the false claim ends.
-- step: The step of the real execution that the claim is about, counted from 1 as in `traces`.
-- explains: Whether the program gives the model's answer when the model's false value is substituted.
--   NULL if that could not be tested.
-- mended: Whether the model reached the right answer after it was told the true value. NULL without
--   `repair`, or if the true value is the answer itself.
-- reader: The model that extracted claims from the reasoning. NULL if only the built-in rules did.
-- reviewer: The person who last reviewed the diagnosis, or NULL. Their category and line replace the
--   automatic ones.
-- note: The reviewer's comment.
CREATE OR REPLACE VIEW diagnoses AS
WITH continued AS (
    SELECT run, model, question_id, sample_index, correct AS mended
    FROM _follow_ups WHERE stage = ':repair' AND arm = 'continue' AND NOT gives_away
), readers AS (
    SELECT run, model_id AS reader_id, min(model) AS reader FROM _run_models GROUP BY ALL
)
SELECT id, run, model, dataset, study, task, style, problem, family, question_id, sample_index,
       category, subcategory, line, statement_kind, evidence, method, confidence,
       span_start, span_end, step + 1 AS step, unnest(_place(code, line)),
       explains, if(moved, NULL, mended) AS mended, reader, reviewer, note,
       sum(weight * (category = 'unknown')::INT) OVER slice / sum(weight) OVER slice AS unknown_share
FROM _mistakes
LEFT JOIN continued USING (run, model, question_id, sample_index)
LEFT JOIN readers USING (run, reader_id)
WINDOW slice AS (PARTITION BY run, model, dataset, study, task, style);
