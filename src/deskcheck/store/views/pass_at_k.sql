-- How often is at least one of k samples correct? This is the unbiased estimator of Chen et al.
-- (2021), averaged over the questions that have at least k answers.
--
-- k: The number of samples, from 1 up to the number requested.
-- pass_at_k: The chance that at least one of k samples of a question is correct.
-- questions: The number of questions counted.
-- failed: The number of failed requests among the samples of those questions.
CREATE OR REPLACE VIEW pass_at_k AS
WITH by_question AS (
    SELECT run, model, dataset, study, task, style, perturbed, family, position,
           count(correct) AS answers, count(*) FILTER (NOT correct) AS misses,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    GROUP BY ALL
), drawn AS (
    SELECT *, unnest(range(1, answers + 1)) AS k FROM by_question
), by_family AS (
    SELECT run, model, dataset, study, task, style, perturbed, k, family,
           count(*) AS questions, sum(answers) AS answers,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated, sum(failed) AS failed,
           -- 1 - C(misses, k) / C(answers, k)
           sum(CASE WHEN misses < k THEN 1
                    WHEN misses = answers THEN 0
                    WHEN k = 1 THEN 1 - misses / answers
                    ELSE 1 - exp(lgamma(misses + 1) - lgamma(misses - k + 1)
                                 - lgamma(answers + 1) + lgamma(answers - k + 1)) END) AS passes
    FROM drawn
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, perturbed, k,
       _mean(passes, questions) AS pass_at_k,
       _rate_low(passes, questions) AS ci_low, _rate_high(passes, questions) AS ci_high,
       sum(answers)::BIGINT AS n, sum(questions)::BIGINT AS questions,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, perturbed, k;
