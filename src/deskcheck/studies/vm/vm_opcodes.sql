-- Which instructions does each model get wrong? A step counts if all before it were right, so
-- that the model stood in the true state.
--
-- opcode: The opcode that truly ran; NULL for a fault that no instruction caused.
-- accuracy: The share of these steps that are right. An unreadable answer fails its first step,
--   and a cut-off reply in vm_step or vm_rollout fails its own; cut-off traces are left out.
-- n: Steps counted.
CREATE OR REPLACE VIEW vm_opcodes AS
WITH reached AS (
    SELECT run, model, dataset, study, task, style, family, weight, survived,
           nullif(unnest(opcodes[:survived + 1]), '-') AS ran,
           generate_subscripts(opcodes[:survived + 1], 1) AS place
    FROM _vm_answers
    WHERE survived IS NOT NULL
), by_family AS (
    SELECT run, model, dataset, study, task, style, ran, family, count(*) AS taken,
           sum(weight) AS size, sum(weight * (place <= survived)::INT) AS score
    FROM reached
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, ran AS opcode, _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low, _rate_high(score, size) AS ci_high,
       sum(taken)::BIGINT AS n, _families(taken) AS families
FROM by_family
GROUP BY run, model, dataset, study, task, style, ran;
