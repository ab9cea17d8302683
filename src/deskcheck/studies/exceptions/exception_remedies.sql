-- How much does each prompt style help on calls that raise an exception, and how much does it hurt on
-- calls that return?
--
-- call: `raises`, for all exception classes together, or `returns`.
-- predicts_exception: The share of answers that predict any exception, whether right or wrong.
CREATE OR REPLACE VIEW exception_remedies AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, family,
           if(raises IS NULL, 'returns', 'raises') AS call,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           sum(weight * ((grade_details ->> 'predicted') IS NOT NULL)::INT) AS alarms,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    WHERE study = 'exceptions'
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, call,
       _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low,
       _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       _mean(alarms, size) AS predicts_exception,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, call;
