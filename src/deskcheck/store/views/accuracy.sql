-- How often is each model right?
--
-- accuracy: The share of a question's answers that are correct, averaged over the questions. So it
--   is pass@1. Unreadable and cut-off answers are not correct.
-- strict_accuracy: As accuracy, but only strict answers count as correct. NULL while any was graded
--   by release 0.1.0; `deskcheck regrade` fills it in.
-- unanswered: Samples with no answer yet: failed, or never asked. They count in no rate.
CREATE OR REPLACE VIEW accuracy AS
WITH by_question AS (
    SELECT run, cell, perturbed, hash(family) AS family, position,
           avg(correct::INTEGER) AS score, avg(strict::INTEGER) AS strict_score,
           count(correct) AS answers, count(strict) AS known,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers
    GROUP BY ALL
), by_family AS (
    SELECT run, cell, perturbed, family, count(score) AS questions,
           sum(COLUMNS(* EXCLUDE (run, cell, perturbed, family, position)))
    FROM by_question
    GROUP BY ALL
), rated AS (
    SELECT run, cell, perturbed, _mean(score, questions) AS accuracy,
           _rate_low(score, questions) AS ci_low, _rate_high(score, questions) AS ci_high,
           sum(answers)::BIGINT AS n, _families(questions) AS families,
           sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
           sum(failed)::BIGINT AS failed,
           CASE WHEN sum(known) = n THEN _mean(strict_score, questions) END AS strict_accuracy
    FROM by_family
    GROUP BY run, cell, perturbed
), planned AS (
    SELECT run, dataset, study, task, style, perturbed, count(*) AS questions
    FROM _questions
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, perturbed, rated.* EXCLUDE (run, cell, perturbed),
       questions * samples - n AS unanswered
FROM planned
JOIN _run_models USING (run)
JOIN rated USING (run, perturbed)
WHERE cell = _cell(model, dataset, study, task, style);
