-- Each perturbed answer beside the same sample's answer to its program's one original call.
-- `correct` or `original_correct` is NULL where that request failed.
CREATE OR REPLACE VIEW _robustness_pairs AS
WITH answers AS MATERIALIZED (FROM _answers WHERE study = 'robustness')
SELECT p.run, p.model, p.dataset, p.study, p.task, p.style, p.question_id, p.weight,
       CASE WHEN p.input_kind = 'mutated' THEN 'inputs' ELSE p.variant END AS perturbation,
       p.family, p.problem, p.sample_index, p.correct, o.correct AS original_correct,
       p.raises IS NULL AND o.raises IS NULL AS both_return,
       p.id, p.input, p.expected, p.answer, p.verdict,
       o.id AS original_id, o.answer AS original_answer
FROM (FROM answers WHERE perturbed) p
LEFT JOIN (FROM answers WHERE NOT perturbed) o
USING (run, model, dataset, style, problem, sample_index);
