-- Does a model follow other programming languages as well as it follows Python? This gives each data
-- set's accuracy by language, and compares it with Python on the questions that have the same family,
-- input and result in both. The run must also include a Python data set. A question's samples are
-- averaged first.
--
-- language: The programs' language: python, javascript, java, cpp, rust, or one from a plugin.
-- paired_accuracy: Accuracy on the questions that have a matching Python question. NULL for Python
--   itself.
-- python_accuracy: Accuracy on those matching Python questions.
-- delta: paired_accuracy minus python_accuracy.
-- delta_ci_low: Lower end of the paired 95% interval of delta, clustered by family.
-- delta_ci_high: Upper end of the paired 95% interval of delta, clustered by family.
-- paired_n: The number of questions that were answered in both languages.
CREATE OR REPLACE VIEW languages AS
WITH by_question AS MATERIALIZED (
    SELECT run, model, dataset, study, task, style, perturbed, language, family, variant, call_id,
           question_id, count(*) AS answers, avg(correct::INT) AS score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated
    FROM _answers
    WHERE correct IS NOT NULL AND study <> 'vm'
    GROUP BY ALL
), in_python AS (
    SELECT run, model, study, task, style, perturbed, family, variant, call_id, avg(score) AS twin
    FROM by_question
    WHERE language = 'python'
    GROUP BY ALL
), by_family AS (
    SELECT run, model, dataset, study, task, style, perturbed, language, family,
           sum(answers) AS answers, count(*) AS size, sum(score) AS total,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated,
           count(*) FILTER (paired) AS pairs,
           sum(if(paired, score, 0)) AS ours, sum(if(paired, twin, 0)) AS theirs
    FROM (
        SELECT *, language <> 'python' AND twin IS NOT NULL AS paired
        FROM by_question
        LEFT JOIN in_python USING (run, model, study, task, style, perturbed, family, variant, call_id)
    )
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, perturbed, language,
       _mean(total, size) AS accuracy,
       _rate_low(total, size) AS ci_low, _rate_high(total, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       _mean(ours, pairs) AS paired_accuracy, _mean(theirs, pairs) AS python_accuracy,
       _mean(ours - theirs, pairs) AS delta,
       _delta_low(ours - theirs, pairs) AS delta_ci_low,
       _delta_high(ours - theirs, pairs) AS delta_ci_high,
       sum(pairs)::BIGINT AS paired_n,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated
FROM by_family
GROUP BY run, model, dataset, study, task, style, perturbed, language;
