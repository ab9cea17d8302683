-- Does accuracy hold up on edge and invalid inputs?
CREATE OR REPLACE VIEW tiers AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, input_kind, family,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    WHERE study = 'tiers'
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, input_kind,
       _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low,
       _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, input_kind;
