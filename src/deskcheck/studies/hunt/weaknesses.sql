-- On which small inputs does a model keep failing, and on which near ones is it right? One row for
-- each confirmed find of the hunt.
--
-- weakness: Names the pair of calls.
-- failing_input: The smallest argument list found on which the model fails.
-- passing_input: The nearest one found on which it was always right; NULL if there was none.
-- failure_rate: The share of wrong answers among the fresh samples of the failing call. The sample
--   that drew attention to it is not counted.
-- n: Fresh samples of the failing call.
-- lines: The lines that only the failing call runs.
-- operations: What the operations meet only in the failing call, the likeliest cause first.
-- variant: The failing call's program: original, or a rewrite's name.
-- passing_variant: The passing call's. Where it differs from `variant`, the rewrite is the cause.
-- expected: The true result of the failing call.
-- answer: The model's commonest wrong answer to it.
-- passing_expected: The true result of the passing call.
-- language: The program's.
-- id: Names a wrong answer to the failing call; `deskcheck show` takes it.
-- passing_id: Names a right answer to the passing call.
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
