-- How often is each model right?
--
-- accuracy: The share of a question's answers that are correct, averaged over questions, which is
--   pass@1. Unparsed and truncated responses count as incorrect.
-- strict_accuracy: The same, but an answer counts as correct only if it is explicitly marked and
--   fully evaluated. NULL if any answer was graded by release 0.1.0, until you run `deskcheck
--   regrade`.
-- unanswered: The number of samples with no answer yet, because the request failed or was never made.
--   They are not part of any rate.
CREATE OR REPLACE VIEW accuracy AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, perturbed, family,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           count(strict) AS strictly_graded, sum(weight * strict::INT) AS strict_score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    GROUP BY ALL
), rated AS (
    SELECT run, model, dataset, study, task, style, perturbed, _mean(score, size) AS accuracy,
           _rate_low(score, size) AS ci_low, _rate_high(score, size) AS ci_high,
           sum(answers)::BIGINT AS n, _families(answers) AS families,
           sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
           sum(failed)::BIGINT AS failed,
           CASE WHEN sum(strictly_graded) = n THEN _mean(strict_score, size) END AS strict_accuracy
    FROM by_family
    GROUP BY run, model, dataset, study, task, style, perturbed
), planned AS (
    SELECT run, dataset, study, task, style, perturbed, count(*) AS questions
    FROM _questions
    GROUP BY ALL
)
SELECT rated.*, questions * samples - n AS unanswered
FROM rated
JOIN planned USING (run, dataset, study, task, style, perturbed)
JOIN _run_models USING (run, model);
