-- How often does a model answer a mutated input with the original input's output, although the true
-- output differs? This is a sign of memorisation.
--
-- recall: The share of answers that equal the original input's output, compared as values.
-- recalled: The number of such answers.
-- n: The number of answers to mutated inputs whose true output differs from the original's. Failed
--   requests are not counted.
CREATE OR REPLACE VIEW robustness_recall AS
WITH by_family AS (
    -- The study writes these keys only where they hold, so no JSON need be parsed.
    SELECT run, model, dataset, study, task, style, family, count(correct) AS answers,
           count(*) FILTER (contains(grade_details, '"recalled"')) AS from_memory,
           sum(weight) AS size, sum(if(contains(grade_details, '"recalled"'), weight, 0)) AS part
    FROM _answers
    WHERE study = 'robustness' AND contains(question_details, '"original_output"')
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style,
       _mean(part, size) AS recall,
       _rate_low(part, size) AS ci_low,
       _rate_high(part, size) AS ci_high,
       sum(from_memory)::BIGINT AS recalled, sum(answers)::BIGINT AS n
FROM by_family
GROUP BY run, model, dataset, study, task, style;
