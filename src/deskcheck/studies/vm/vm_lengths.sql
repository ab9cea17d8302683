-- How does accuracy on the virtual machine fall as the true trace gets longer? Lengths are grouped by
-- powers of two.
--
-- min_steps: The shortest length in the group.
-- max_steps: The longest length in the group.
-- final_accuracy: The share of answers whose final state is right.
-- steps_survived: The mean number of steps before the first deviation. Truncated traces are omitted.
CREATE OR REPLACE VIEW vm_lengths AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, family,
           (2 ** ceil(log2(steps)))::INTEGER AS max_steps,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           sum(weight * final_right::INT) AS finals,
           sum(weight * survived) AS survived, sum(weight) FILTER (survived IS NOT NULL) AS followed,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _vm_answers
    WHERE task IN ('vm_final', 'vm_trace', 'vm_rollout')
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, max_steps // 2 + 1 AS min_steps, max_steps,
       _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low,
       _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       _mean(finals, size) AS final_accuracy,
       _mean(survived, followed) AS steps_survived,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, max_steps;
