-- Where did each wrong output prediction first go wrong, and why? A row for each, once a sweep
-- with `diagnose` has run.
--
-- subcategory: The narrower kind of fault, where the category has them.
-- line: The program's line at which the reasoning first parts from the run, from 1.
-- evidence: The model's claim beside the true value; for unknown, the reason.
-- method: How the diagnosis was reached. docs/diagnosis.md says how far to trust each.
-- confidence: In the category, from 0 to 1.
-- span_start: Where the wrong claim starts in concat_ws(chr(10), reasoning, response), from 0.
-- span_end: Where it ends.
-- step: Its place in the true trace, from 1, as in `traces`.
CREATE OR REPLACE VIEW diagnoses AS
SELECT id, run, model, dataset, study, task, style, problem, family, question_id, sample_index,
       category, subcategory, line, statement_kind, evidence, method, confidence,
       span_start, span_end, step + 1 AS step, unnest(_place(code, line))
FROM _mistakes;
