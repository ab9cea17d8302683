-- How often do human reviewers agree with the automatic diagnoses of your models? The estimate is
-- unbiased if they reviewed whole samples drawn by `deskcheck review`.
--
-- aspect: What was judged, which is either category or line.
-- reviewed: The number of wrong answers for which the reviewer judged this aspect.
-- n: How many of those have an automatic category other than unknown, or an automatic line.
-- precision: The share of those n on which the reviewer agrees.
-- recall: Among the answers for which the reviewer names a category or line, the share in which the
--   automatic diagnosis names the same one.
-- recall_ci_low: Lower end of the 95% interval of recall, clustered by family.
-- recall_ci_high: Upper end of the 95% interval of recall, clustered by family.
CREATE OR REPLACE VIEW diagnosis_audit AS
WITH aspects AS (
    SELECT run, model, reviewer, family, unnest([
        {aspect: 'category', judged: their_category IS NOT NULL,
         ours: nullif(category, 'unknown'), theirs: nullif(their_category, 'unknown')},
        {aspect: 'line', judged: place IS NOT NULL, ours: line::VARCHAR, theirs: place.line::VARCHAR}
    ], recursive := true)
    FROM _our_mistakes JOIN _reviews(true) USING (model_id, question_id, sample_index, serial)
), by_family AS (
    SELECT run, model, reviewer, aspect, family, count(*) AS answers, count(ours) AS named,
           count(theirs) AS known, count(*) FILTER (ours = theirs) AS agreed
    FROM aspects WHERE judged
    GROUP BY ALL
)
SELECT run, model, reviewer, aspect, sum(answers)::BIGINT AS reviewed, sum(named)::BIGINT AS n,
       _mean(agreed, named) AS precision,
       _rate_low(agreed, named) AS ci_low, _rate_high(agreed, named) AS ci_high,
       _mean(agreed, known) AS recall,
       _rate_low(agreed, known) AS recall_ci_low, _rate_high(agreed, known) AS recall_ci_high
FROM by_family
GROUP BY run, model, reviewer, aspect;
