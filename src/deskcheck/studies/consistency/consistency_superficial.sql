-- How often is an output correct although the model gets an intermediate state of the same execution
-- wrong? Each output is paired with the probes that have the same implementation, input, style and
-- sample index. It is omitted if any of those requests failed.
--
-- superficial: Among the correct outputs that have probes, the share with at least one incorrect
--   probe.
-- n: The number of correct outputs that have probes.
-- superficial_outputs: How many of those have an incorrect probe.
CREATE OR REPLACE VIEW consistency_superficial AS
WITH by_case AS (
    SELECT run, model, dataset, study, style, family, variant, input, sample_index,
           bool_and(correct) FILTER (task = 'output') AS output_right,
           bool_and(correct) FILTER (task = 'probe') AS probes_right,
           -- A case counts the same, however many of its samples are whole.
           1 / count(*) OVER (PARTITION BY run, model, dataset, style, family, variant, input) AS part
    FROM _consistency_answers
    WHERE probed
    GROUP BY run, model, dataset, study, style, family, variant, input, sample_index
    HAVING count(correct) = count(*)
), by_family AS (
    SELECT run, model, dataset, study, style, family,
           count(probes_right) FILTER (output_right) AS paired,
           count(*) FILTER (output_right AND NOT probes_right) AS hollow,
           sum(if(output_right AND probes_right IS NOT NULL, part * samples, 0)) AS size,
           sum(if(output_right AND NOT probes_right, part * samples, 0)) AS score
    FROM by_case JOIN _run_models USING (run, model)
    GROUP BY ALL
)
SELECT run, model, dataset, study, style, _mean(score, size) AS superficial,
       _rate_low(score, size) AS ci_low, _rate_high(score, size) AS ci_high,
       sum(paired)::BIGINT AS n, sum(hollow)::BIGINT AS superficial_outputs,
       _families(paired) AS families
FROM by_family
GROUP BY run, model, dataset, study, style;
