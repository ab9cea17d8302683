-- Do the sweep's other models fail where one model was found to? One row for each row of
-- `weaknesses` and each other model.
--
-- model: The model that the weakness was found in.
-- weakness: Names the pair of calls.
-- failing_input: As in `weaknesses`.
-- other_model: The model that was then asked both calls.
-- failure_rate: The share of its readable answers to the failing call that are wrong.
-- n: Those answers. Unreadable and cut-off ones say nothing of the weakness, and are not counted.
-- passing_accuracy: The share of its readable answers to the passing call that are right.
-- transfers: It is mostly wrong on the failing call and, if there is a passing one, mostly right on
--   that. A model that fails both has another weakness. NULL where its answers do not tell.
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
