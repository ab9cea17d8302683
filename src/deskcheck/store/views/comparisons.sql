-- Is one model better than another? Each pair of models in a run is compared, in both directions, on
-- the questions that both answered. A question's samples are averaged first.
--
-- other_model: The model that `model` is compared with.
-- accuracy: The accuracy of model on these questions.
-- other_accuracy: The accuracy of other_model on these questions.
-- delta: accuracy minus other_accuracy.
-- ci_low: Lower end of the paired 95% interval of delta, clustered by family. It is not corrected for
--   multiple comparisons.
-- ci_high: Upper end of that interval.
-- n: The number of questions that both models answered.
-- p_value: The p-value of the paired two-sided test, with Holm's correction for the number of pairs.
--   NULL if there is only one family.
-- p_uncorrected: p_value before that correction.
-- pairs: The number of pairs of models tested for this run, data set, study, task, style and value of
--   `perturbed`.
CREATE OR REPLACE VIEW comparisons AS
SELECT * EXCLUDE (other_run) FROM _paired('model');
