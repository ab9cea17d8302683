-- Which answers of which programs turned from right to wrong under a perturbation, or back?
--
-- perturbation: A rewrite's name, or inputs.
-- flip: lost if only the original was answered rightly, gained if only the perturbed question was.
-- original_id: Names the paired answer to the partner.
-- original_answer: The answer that was given to the partner.
CREATE OR REPLACE VIEW robustness_flips AS
SELECT run, model, dataset, study, task, style, problem, perturbation, sample_index,
       CASE WHEN correct THEN 'gained' ELSE 'lost' END AS flip,
       id, input, expected, answer, verdict, original_id, original_answer
FROM _robustness_pairs
WHERE correct <> original_correct;
