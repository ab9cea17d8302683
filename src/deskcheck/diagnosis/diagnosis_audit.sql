-- How often are our diagnoses right on your models, by the word of those who reviewed them? It is a
-- fair estimate if they reviewed whole samples, as `deskcheck review` draws them.
--
-- aspect: What is judged: the category, or the line.
-- reviewed: Wrong answers of which the reviewer has judged that.
-- n: Those of them for which we name a category other than unknown, or a line.
-- precision: The share of those n in which the reviewer names the same.
-- recall: Of those for which the reviewer names one, the share in which we name the same.
-- recall_ci_low: Lower end of the 95% interval of recall, clustered by family.
-- recall_ci_high: Upper end of that interval.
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
