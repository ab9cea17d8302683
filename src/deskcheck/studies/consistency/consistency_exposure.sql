-- How does the strict score i fall as more inputs must be right? Each row averages over every way of
-- choosing that many of a problem's inputs, so their order does not matter. A problem with fewer
-- inputs uses all that it has, so every row covers the same problems.
--
-- inputs: The number of inputs chosen from each problem.
-- i: The share of problems for which every implementation is right on all the chosen inputs in one
--   sample. A problem's samples are averaged first.
-- i_if_independent: What i would be if errors on outputs were independent.
-- outputs: The mean number of outputs per problem, all of which must be correct for i.
-- problems: The number of problems with at least one complete sample.
-- left_out: The number of problems with a sample that was skipped because of a failed or missing
--   output.
CREATE OR REPLACE VIEW consistency_exposure AS
WITH by_input AS (
    SELECT run, model, dataset, study, task, style, problem, sample_index, outputs_asked, input,
           count(correct) AS answers, count(*) FILTER (correct) AS hits
    FROM _consistency_answers
    WHERE task = 'output'
    GROUP BY ALL
), by_problem AS (
    SELECT run, model, dataset, study, task, style, problem, sample_index, outputs_asked,
           count(*) AS has, count(*) FILTER (hits = answers) AS passed, sum(hits) AS hits,
           sum(answers) = any_value(outputs_asked) AS whole,
           count(DISTINCT sample_index) OVER (PARTITION BY run, model, dataset, style) AS samples
    FROM by_input
    GROUP BY run, model, dataset, study, task, style, problem, sample_index, outputs_asked
), weighed AS (
    -- A problem counts the same, however many of its samples are whole.
    SELECT *, 1 / count(*) OVER (PARTITION BY run, model, dataset, style, problem) AS weight
    FROM by_problem
    WHERE whole
), rated AS (
    SELECT *, sum(weight * hits) OVER groups / sum(weight * outputs_asked) OVER groups AS rate,
           max(has) OVER groups AS most
    FROM weighed
    WINDOW groups AS (PARTITION BY run, model, dataset, style)
), drawn AS (
    SELECT *, least(inputs, has) AS k
    FROM (SELECT *, unnest(range(1, most + 1)) AS inputs FROM rated)
), by_family AS (
    -- A family is one problem here.
    SELECT run, model, dataset, study, task, style, inputs, problem, sum(weight) AS size,
           -- C(passed, k) / C(has, k)
           sum(weight * CASE WHEN passed < k THEN 0 WHEN passed = has THEN 1
                             ELSE exp(lgamma(passed + 1) - lgamma(passed - k + 1)
                                      - lgamma(has + 1) + lgamma(has - k + 1)) END) AS strict,
           sum(weight * rate ** (outputs_asked / has * k)) AS by_chance,
           sum(weight * outputs_asked / has * k) AS demanded,
           sum(outputs_asked) AS answers, count(*) = any_value(samples) AS always_counted
    FROM drawn
    GROUP BY run, model, dataset, study, task, style, inputs, problem
), planned AS (
    SELECT run, dataset, style, count(DISTINCT problem) AS planned
    FROM _consistency_questions
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, inputs, sum(strict) / sum(size) AS i,
       _rate_low(strict, size) AS ci_low, _rate_high(strict, size) AS ci_high,
       sum(by_chance) / sum(size) AS i_if_independent, sum(demanded) / sum(size) AS outputs,
       sum(answers)::BIGINT AS n, count(*) AS problems,
       planned - count(*) FILTER (always_counted) AS left_out
FROM by_family JOIN planned USING (run, dataset, style)
GROUP BY run, model, dataset, study, task, style, inputs, planned;
