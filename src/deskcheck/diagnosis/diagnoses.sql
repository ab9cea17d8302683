-- Where did each wrong output prediction first go wrong, and why? A row for each, once a sweep
-- with `diagnose` has run.
--
-- subcategory: The narrower kind of fault, where the category has them.
-- line: The program's line at which the reasoning first parts from the run, from 1.
-- evidence: The model's claim beside the true value; for unknown, the reason.
-- method: How the diagnosis was reached. docs/diagnosis.md says how far to trust each.
-- confidence: Ranks diagnoses, from 0 to 1. It is not a probability.
-- span_start: Where the wrong claim starts in concat_ws(chr(10), reasoning, response), from 0.
-- span_end: Where it ends.
-- step: Its place in the true trace, from 1, as in `traces`.
-- explains: Whether the program, going on from the model's false value, gives the model's answer.
--   NULL where that could not be tried.
-- mended: Whether the model, told the true value, came to the right answer. NULL without `repair`,
--   and where the true value is the answer itself.
-- reader: The model whose reading of the reasoning was checked; NULL if only our rules read it.
-- reviewer: Who reviewed it last, or NULL. Their category and line are the ones shown.
-- note: What the reviewer wrote.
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
