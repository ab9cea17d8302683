-- What did each model answer during its hunt? These answers are not in `results`.
--
-- stage: hunt, or transfer for a question about another model's weakness.
-- weakness: The weakness that the call belongs to, or NULL. A call that belongs to two has rows for
--   each.
-- side: failing or passing, for a call that belongs to a weakness.
-- sample_index: Which sample of the call this is, counted from 0.
CREATE OR REPLACE VIEW hunt_answers AS
SELECT id, run, model, dataset, style, ltrim(study, ':') AS stage, problem, variant, code,
       entry_point, input, expected, sample AS sample_index, answer, verdict, weakness, side
FROM _hunted;
