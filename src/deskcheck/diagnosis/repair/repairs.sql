-- Which kind of help corrects each category of error? Repairs do not affect any accuracy.
--
-- fixed: The share of wrong answers that became correct in this arm.
-- gain: `fixed` minus that of the retry arm, on the same wrong answers. NULL for the retry arm
--   itself.
-- gain_ci_low: Lower end of the gain's paired 95% interval, clustered by family.
-- gain_ci_high: Upper end of the gain's paired 95% interval.
-- given_away: The number of attempts omitted because the true value that the model was told is the
--   final answer itself.
CREATE OR REPLACE VIEW repairs AS
WITH attempts AS (
    SELECT *, CASE WHEN NOT gives_away THEN correct::INT END AS fixed,
           max(correct::INT) FILTER (arm = 'retry')
               OVER (PARTITION BY run, model, question_id, sample_index) AS by_chance,
           CASE WHEN arm <> 'retry' THEN fixed - by_chance END AS gain
    FROM _repair_attempts
), by_family AS (
    SELECT run, model, dataset, study, task, style, category, arm, family, count(fixed) AS answers,
           sum(weight * (fixed IS NOT NULL)::INT) AS tried, sum(weight * fixed) AS mended,
           sum(weight * (gain IS NOT NULL)::INT) AS pairs, sum(weight * gain) AS gained,
           sum(weight * (arm = 'retry')::INT) AS mistakes, count(*) FILTER (gives_away) AS given_away,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM attempts
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, category, arm, _mean(mended, tried) AS fixed,
       _rate_low(mended, tried) AS ci_low, _rate_high(mended, tried) AS ci_high,
       sum(answers)::BIGINT AS n, _mean(gained, pairs) AS gain,
       _delta_low(gained, pairs) AS gain_ci_low, _delta_high(gained, pairs) AS gain_ci_high,
       sum(given_away)::BIGINT AS given_away, sum(unparsed)::BIGINT AS unparsed,
       sum(truncated)::BIGINT AS truncated, sum(failed)::BIGINT AS failed,
       sum(sum(mistakes) * (category = 'unknown')::INT) OVER slice
           / sum(sum(mistakes)) OVER slice AS unknown_share
FROM by_family
GROUP BY run, model, dataset, study, task, style, category, arm
WINDOW slice AS (PARTITION BY run, model, dataset, study, task, style);
