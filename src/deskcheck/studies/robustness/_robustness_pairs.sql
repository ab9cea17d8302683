-- Each perturbed answer beside the unperturbed answer with the same sample index. That is the answer
-- to the program's original call or, for a rewrite that is `anchored` on another input, to the
-- unchanged program on that input. `correct` or `original_correct` is NULL if that request failed.
CREATE OR REPLACE VIEW _robustness_pairs AS
WITH answers AS MATERIALIZED (
    -- The study writes these keys only where they hold, so no JSON need be parsed.
    SELECT *, CASE WHEN contains(question_details, '"anchored"') THEN input END AS anchor,
           _only_anchor(question_details) AS only_anchor
    FROM _answers WHERE study = 'robustness'
), partners AS (
    FROM answers WHERE NOT perturbed AND NOT only_anchor
    UNION ALL
    SELECT * REPLACE (input AS anchor) FROM answers WHERE variant = 'original'
)
SELECT p.run, p.model, p.dataset, p.study, p.task, p.style, p.question_id, p.weight,
       CASE WHEN p.input_kind = 'mutated' THEN 'inputs' ELSE p.variant END AS perturbation,
       p.family, p.problem, p.sample_index, p.correct, o.correct AS original_correct,
       p.raises IS NULL AND o.raises IS NULL AS both_return,
       p.id, p.input, p.expected, p.answer, p.verdict,
       o.id AS original_id, o.answer AS original_answer
FROM (FROM answers WHERE perturbed AND NOT only_anchor) p
LEFT JOIN partners o
    ON p.run = o.run AND p.model = o.model AND p.dataset = o.dataset AND p.style = o.style
   AND p.problem = o.problem AND p.sample_index = o.sample_index
   AND p.anchor IS NOT DISTINCT FROM o.anchor;
