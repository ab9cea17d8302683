-- On which small inputs does a model repeatedly fail, and on which similar inputs does it succeed?
-- There is one row for each failure that the hunt confirmed.
--
-- weakness: Identifies the pair of calls.
-- failing_input: The smallest argument list found on which the model fails.
-- passing_input: The most similar argument list on which the model was always right. NULL if none was
--   found.
-- failure_rate: The share of wrong answers among the repeat samples of the failing call. The first
--   sample is not counted, because the call was selected for it.
-- n: The number of those repeat samples.
-- lines: The lines that the failing call executes and the passing call does not.
-- operations: Unusual operands that occur only in the failing call, with the most likely cause first.
-- variant: The program of the failing call: original, or a rewrite's name.
-- passing_variant: The program of the passing call. If it differs from `variant`, the rewrite causes
--   the failure.
-- expected: The true result of the failing call.
-- answer: The model's most common wrong answer to the failing call.
-- passing_expected: The true result of the passing call.
-- language: The program's language.
-- id: The id of a wrong answer to the failing call, for `deskcheck show`.
-- passing_id: The id of a correct answer to the passing call.
CREATE OR REPLACE VIEW weaknesses AS
WITH found AS MATERIALIZED (
    FROM _hunted WHERE study = ':hunt' AND weakness IS NOT NULL
), answers AS (
    SELECT *, count(*) OVER (PARTITION BY run, model, dataset, weakness, verdict, answer) AS alike
    FROM found WHERE side = 'failing'
), failing AS (
    SELECT run, model, dataset, style, problem, weakness, input AS failing_input,
           avg((verdict = 'wrong')::INT) FILTER (sample > 0) AS failure_rate,
           count(*) FILTER (sample > 0) AS n, lines, operations, variant, expected,
           first(answer ORDER BY verdict <> 'wrong', alike DESC, sample) AS answer,
           first(id ORDER BY verdict <> 'wrong', alike DESC, sample) AS id,
           family, language, code, entry_point, setup
    FROM answers
    GROUP BY ALL
), passing AS (
    SELECT run, model, dataset, weakness, input AS passing_input, variant AS passing_variant,
           expected AS passing_expected, id AS passing_id
    FROM found WHERE side = 'passing' AND sample = 0
)
SELECT run, model, dataset, style, problem, weakness, failing_input, passing_input, failure_rate, n,
       lines, operations, variant, passing_variant, expected, answer, passing_expected, id,
       passing_id, family, language, code, entry_point, setup
FROM failing LEFT JOIN passing USING (run, model, dataset, weakness);
