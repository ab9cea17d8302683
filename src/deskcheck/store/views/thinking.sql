-- Is a model right more often when it thinks for longer? Answers are grouped by their completion
-- tokens, in powers of two, so reasoning outside a thinking block counts too. Hard questions produce
-- long answers, so a falling curve does not show that thinking is harmful.
--
-- min_tokens: The shortest length in the group. NULL for answers with no token count.
-- max_tokens: The longest length in the group.
-- reasoning_chars: The mean number of characters of thinking, without the rest of the response.
CREATE OR REPLACE VIEW thinking AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, perturbed, family,
           ceil(log2(completion_tokens + (completion_tokens = 0)::INTEGER))::TINYINT AS power,
           count(*) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           sum(weight * reasoning_chars) AS chars,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated
    FROM _answers
    WHERE verdict <> 'failed'
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, perturbed,
       (1::BIGINT << power) // 2 + (power > 0)::INTEGER AS min_tokens,
       1::BIGINT << power AS max_tokens, _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low, _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       _mean(chars, size) AS reasoning_chars
FROM by_family
GROUP BY run, model, dataset, study, task, style, perturbed, power;
