-- How often does a model give the original input's output for a mutated input whose true output
-- differs?
--
-- recall: The share of those answers that are the original input's output, compared as values.
-- recalled: How many answers that is.
-- n: Answers to mutated inputs whose true output is not the original's. Failed requests are not.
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
