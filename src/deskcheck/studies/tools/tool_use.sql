-- How do tools change a model's accuracy, and how does it use them? There is one row for each style
-- with tools. The paired columns are NULL unless the sweep also has the same style without tools.
--
-- plain_style: The same style without tools.
-- plain_accuracy: The accuracy of plain_style on the paired questions.
-- pairs: The number of questions that were answered in both styles. A question's samples are averaged
--   first.
-- gain: The share of pairs that are wrong without tools and right with them.
-- harm: The share of pairs that are right without tools and wrong with them.
-- delta: gain minus harm, which is the paired difference in accuracy.
-- ci_low: Lower end of the paired 95% interval of delta, clustered by family.
-- ci_high: Upper end of the paired 95% interval of delta, clustered by family.
-- called: The share of answers with at least one tool call.
-- mean_calls: The mean number of tool calls per answer.
-- ran_program: The share of answers in which the model passed the program itself to the `python`
--   tool. NULL for programs in other languages.
-- contradicted: The share of answers that are wrong although the last tool result was the right
--   answer.
CREATE OR REPLACE VIEW tool_use AS
WITH tooled AS MATERIALIZED (
    SELECT DISTINCT run, dataset, study, style, dialogue ->> '$.tools.style' AS plain_style
    FROM _table('questions') JOIN _run_plans USING (plan)
    WHERE about IS NULL AND (dialogue ->> '$.tools.style') IS NOT NULL
), by_question AS MATERIALIZED (
    SELECT run, model, dataset, study, task, style, perturbed, family,
           hash(problem, variant, input, input_kind, prompt, expected, question_details) AS subject,
           avg(correct::INT) AS score, count(correct) AS answers,
           avg(((grade_details ->> '$.tools.calls')::INT > 0)::INT) AS called,
           avg((grade_details ->> '$.tools.calls')::INT) AS calls,
           avg((grade_details ->> '$.tools.ran_program')::BOOLEAN::INT) AS ran,
           avg((grade_details ->> '$.tools.contradicted')::BOOLEAN::INT) AS contradicted,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _answers SEMI JOIN tooled USING (run, dataset, study)
    GROUP BY ALL
), plain AS (
    SELECT run, model, dataset, study, task, style AS plain_style, subject, score AS plain_score
    FROM by_question
), by_family AS (
    SELECT run, model, dataset, study, task, style, plain_style, perturbed, family,
           count(score) AS size, sum(score) AS ours, sum(answers) AS n,
           count(score - plain_score) AS paired, sum(score - plain_score) AS lead,
           sum(plain_score) FILTER (score IS NOT NULL) AS theirs,
           sum(score * (1 - plain_score)) AS gained, sum(plain_score * (1 - score)) AS harmed,
           sum(called) AS called, sum(calls) AS calls, sum(ran) AS ran,
           sum(contradicted) AS contradicted,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated, sum(failed) AS failed
    FROM by_question JOIN tooled USING (run, dataset, study, style)
    LEFT JOIN plain USING (run, model, dataset, study, task, plain_style, subject)
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, plain_style, perturbed,
       _mean(ours, size) AS accuracy, sum(n)::BIGINT AS n,
       _mean(theirs, paired) AS plain_accuracy, sum(paired)::BIGINT AS pairs,
       _mean(gained, paired) AS gain, _mean(harmed, paired) AS harm, _mean(lead, paired) AS delta,
       _delta_low(lead, paired) AS ci_low, _delta_high(lead, paired) AS ci_high,
       _mean(called, size) AS called, _mean(calls, size) AS mean_calls,
       _mean(ran, size) AS ran_program, _mean(contradicted, size) AS contradicted,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, plain_style, perturbed;
