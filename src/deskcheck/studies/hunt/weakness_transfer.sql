-- Do the sweep's other models share a weakness that was found in one model? There is one row for each
-- row of `weaknesses` and each other model.
--
-- model: The model in which the weakness was found.
-- weakness: Identifies the pair of calls.
-- failing_input: The arguments of the failing call, as in `weaknesses`.
-- other_model: The model that was then asked about both calls.
-- failure_rate: The share of other_model's readable answers to the failing call that are wrong.
-- n: The number of those answers. Unparsed and truncated ones say nothing about the weakness, and are
--   not counted.
-- passing_accuracy: The share of other_model's readable answers to the passing call that are correct.
-- transfers: Whether other_model is mostly wrong on the failing call and mostly right on the passing
--   call, if there is one. A model that fails both has a different weakness. NULL if its answers do
--   not settle this.
CREATE OR REPLACE VIEW weakness_transfer AS
WITH asked AS (
    SELECT run, dataset, weakness, model AS other_model,
           avg((verdict = 'wrong')::INT) FILTER (readable AND side = 'failing') AS failure_rate,
           count(*) FILTER (readable AND side = 'failing') AS n,
           avg(correct::INT) FILTER (readable AND side = 'passing') AS passing_accuracy
    FROM (SELECT *, verdict IN ('correct', 'wrong') AS readable FROM _hunted)
    WHERE study = ':transfer'
    GROUP BY ALL
)
SELECT run, model, dataset, style, problem, weakness, failing_input, other_model,
       a.failure_rate, a.n, passing_accuracy,
       CASE WHEN a.n > 0 THEN
           a.failure_rate > 0.5 AND (passing_input IS NULL OR passing_accuracy > 0.5)
       END AS transfers
FROM weaknesses JOIN asked a USING (run, dataset, weakness)
WHERE other_model <> model;
