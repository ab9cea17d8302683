-- Which of the virtual machine's instructions does each model get wrong? A step counts only if all
-- the earlier steps were right, so that the model started it from the true state.
--
-- opcode: The opcode that really ran. NULL for a fault that no instruction caused.
-- accuracy: The share of these steps that are right. An unparsed answer fails its first step. A
--   truncated reply in vm_step or vm_rollout fails that reply's step, and truncated traces are
--   omitted.
-- n: The number of steps counted.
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
