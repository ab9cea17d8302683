-- Which kinds of intermediate state does a model get wrong? A probe counts in each of its dimensions,
-- so the rows overlap.
--
-- dimension: The kind of probe: arithmetic, logic, state or boundary.
CREATE OR REPLACE VIEW consistency_probes AS
WITH by_question AS (
    SELECT run, model, dataset, study, task, style, family, dimensions,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _consistency_answers
    WHERE task = 'probe'
    GROUP BY ALL
), by_family AS (
    SELECT run, model, dataset, study, task, style, dimension, family,
           sum(answers) AS answers, sum(size) AS size, sum(score) AS score,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated, sum(failed) AS failed
    FROM (SELECT *, unnest(dimensions) AS dimension FROM by_question)
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, dimension, _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low, _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, dimension;
