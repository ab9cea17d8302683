-- The shares of diagnosed mistakes by the column `name`, which is category or statement_kind. A
-- family with no mistake of some kind still counts in the interval of that kind's share.
CREATE OR REPLACE MACRO _shares_of_mistakes(name) AS TABLE
WITH counted AS MATERIALIZED (
    SELECT run, model, dataset, study, task, style, family,
           CASE name WHEN 'category' THEN category ELSE statement_kind END AS kind,
           count(*) AS answers, sum(weight) AS weight,
           sum(weight * (category = 'unknown')::INT) AS unknown
    FROM _mistakes
    GROUP BY ALL
), families AS (
    SELECT run, model, dataset, study, task, style, family, sum(answers) AS answers,
           sum(weight) AS size, sum(unknown) AS unknown
    FROM counted
    GROUP BY ALL
), by_family AS (
    SELECT f.*, k.kind, c.answers AS mistakes, coalesce(c.weight, 0) AS part
    FROM families f
    JOIN (SELECT DISTINCT run, model, dataset, study, task, style, kind FROM counted) k
        USING (run, model, dataset, study, task, style)
    LEFT JOIN counted c
        ON (c.run, c.model, c.dataset, c.study, c.task, c.style, c.family, c.kind)
           IS NOT DISTINCT FROM (f.run, f.model, f.dataset, f.study, f.task, f.style, f.family, k.kind)
)
SELECT run, model, dataset, study, task, style, kind, sum(mistakes)::BIGINT AS mistakes,
       _mean(part, size) AS share, _rate_low(part, size) AS ci_low, _rate_high(part, size) AS ci_high,
       sum(answers)::BIGINT AS n, _mean(unknown, size) AS unknown_share
FROM by_family
GROUP BY run, model, dataset, study, task, style, kind;
