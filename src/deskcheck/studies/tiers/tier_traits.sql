-- Which kinds of edge input and invalid input does a model get wrong?
--
-- trait: What makes the input an edge or an invalid one; docs/tiers.md lists the traits. An input
--   with two traits counts under both.
CREATE OR REPLACE VIEW tier_traits AS
WITH by_trait AS (
    SELECT run, model, dataset, study, task, style, input_kind, family, correct, verdict, weight,
           unnest(json_extract_string(question_details, '$.traits[*]')) AS trait
    FROM _answers
    WHERE study = 'tiers'
), by_family AS (
    SELECT * EXCLUDE (correct, verdict, weight),
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM by_trait
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, input_kind, trait,
       _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low,
       _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, input_kind, trait;
