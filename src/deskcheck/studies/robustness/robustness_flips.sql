-- Which answers changed from correct to incorrect under a perturbation, or the reverse?
--
-- perturbation: A rewrite's name, or inputs for mutated inputs.
-- flip: lost if only the unperturbed answer is correct, and gained if only the perturbed answer is.
-- original_id: The id of the paired answer to the unperturbed question.
-- original_answer: The model's answer to the unperturbed question.
CREATE OR REPLACE VIEW robustness_flips AS
SELECT run, model, dataset, study, task, style, problem, perturbation, sample_index,
       CASE WHEN correct THEN 'gained' ELSE 'lost' END AS flip,
       id, input, expected, answer, verdict, original_id, original_answer
FROM _robustness_pairs
WHERE correct <> original_correct;
