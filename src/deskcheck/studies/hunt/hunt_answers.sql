-- What did a model answer in its hunt? These answers are not in `results`.
--
-- stage: hunt, or transfer for a question about another model's find.
-- weakness: The find that the call is part of, or NULL. A call in two finds has rows for each.
-- side: failing or passing, for a call that is part of a find.
-- sample_index: Which sample of the call, from 0.
CREATE OR REPLACE VIEW hunt_answers AS
SELECT id, run, model, dataset, style, ltrim(study, ':') AS stage, problem, variant, code,
       entry_point, input, expected, sample AS sample_index, answer, verdict, weakness, side
FROM _hunted;
