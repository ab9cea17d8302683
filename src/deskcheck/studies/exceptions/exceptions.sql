-- Does a model name the exception that a call raises, and does it predict exceptions that do not
-- happen? There is one row for each true class, and one with `raises` NULL for the calls that return.
--
-- false_alarms: The share of returning calls for which the model predicted an exception. It is
--   computed for each model and style, and repeated in all of their rows.
-- false_alarms_low: Lower end of the 95% interval of `false_alarms`.
-- false_alarms_high: Upper end of the 95% interval of `false_alarms`.
-- parent_class: The share of answers that name a parent of the true class. NULL for returning calls.
-- another_class: The share of answers that name any other wrong class. NULL for returning calls.
CREATE OR REPLACE VIEW exceptions AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, raises, family,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           sum(weight * ((grade_details ->> 'predicted') IS NOT NULL)::INT) AS alarms,
           sum(if((grade_details ->> 'near_miss') = 'parent class', weight, 0)) AS parents,
           sum(if((grade_details ->> 'near_miss') = 'another class', weight, 0)) AS others,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    WHERE study = 'exceptions'
    GROUP BY ALL
), by_class AS (
    SELECT run, model, dataset, study, task, style, raises,
           _mean(score, size) AS accuracy,
           _rate_low(score, size) AS ci_low,
           _rate_high(score, size) AS ci_high,
           sum(answers)::BIGINT AS n, _families(answers) AS families,
           sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
           sum(failed)::BIGINT AS failed,
           CASE WHEN raises IS NOT NULL THEN _mean(parents, size) END AS parent_class,
           CASE WHEN raises IS NOT NULL THEN _mean(others, size) END AS another_class
    FROM by_family
    GROUP BY run, model, dataset, study, task, style, raises
), on_returning AS (
    SELECT run, model, dataset, study, task, style,
           _mean(alarms, size) AS false_alarms,
           _rate_low(alarms, size) AS false_alarms_low,
           _rate_high(alarms, size) AS false_alarms_high
    FROM by_family
    WHERE raises IS NULL
    GROUP BY run, model, dataset, study, task, style
)
SELECT * FROM by_class LEFT JOIN on_returning USING (run, model, dataset, study, task, style);
