-- The shares of diagnosed mistakes by the column `name`, which is category or statement_kind. A
-- family with no mistake of some kind still counts in the interval of that kind's share.
CREATE OR REPLACE MACRO _shares_of_mistakes(name) AS TABLE
WITH counted AS MATERIALIZED (
    SELECT run, model, dataset, study, task, style, family,
           CASE name WHEN 'category' THEN category ELSE statement_kind END AS found,
           count(*) AS answers, sum(weight) AS weight,
           sum(weight * (category = 'unknown')::INT) AS unknown
    FROM _mistakes
    GROUP BY ALL
), by_family AS (
    SELECT run, model, dataset, study, task, style, kind, family,
           sum(answers) AS answers, sum(answers) FILTER (found IS NOT DISTINCT FROM kind) AS mistakes,
           sum(weight) AS size, sum(weight * (found IS NOT DISTINCT FROM kind)::INT) AS part,
           sum(unknown) AS unknown
    FROM counted
    JOIN (SELECT DISTINCT run, model, dataset, study, task, style, found AS kind FROM counted)
        USING (run, model, dataset, study, task, style)
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, kind, sum(mistakes)::BIGINT AS mistakes,
       _mean(part, size) AS share, _rate_low(part, size) AS ci_low, _rate_high(part, size) AS ci_high,
       sum(answers)::BIGINT AS n, _mean(unknown, size) AS unknown_share
FROM by_family
GROUP BY run, model, dataset, study, task, style, kind;
