-- The rows of `history`, paired against the model `named` or, with NULL, as the sweeps say.
-- The macro's name is public.
CREATE OR REPLACE MACRO history_against(named) AS TABLE
WITH checkpoints AS MATERIALIZED (
    -- A series has one baseline, which its latest run decides.
    SELECT models.*, model_id, reading, coalesce(named::VARCHAR, first_value(baseline) OVER (
               PARTITION BY series ORDER BY run_listed_at DESC, baseline NULLS LAST)) AS wanted
    FROM models
    JOIN (SELECT run, model, model_id, reading, baseline,
                 max(listed_at) OVER (PARTITION BY run) AS run_listed_at
          FROM _run_models) USING (run, model)
), listings AS MATERIALIZED (
    -- A scheduled sweep lists an old checkpoint in run after run, and one of them will do. One with
    -- no answer yet has no stamp, and is kept so that older weights do not show in its place.
    SELECT run, model, dataset, study, about, model_id, reading, samples, plan, stamp, copy
    FROM checkpoints JOIN _run_plans USING (run)
    LEFT JOIN (SELECT DISTINCT run, model, stamp, copy FROM _asked) USING (run, model)
    WHERE about IS NULL AND (step IS NOT NULL OR model IN (SELECT wanted FROM checkpoints))
    QUALIFY row_number() OVER (PARTITION BY model, model_id, reading, samples, plan
                               ORDER BY listed_at DESC, run) = 1
), question_sets AS (
    SELECT run, dataset, study, task, style, perturbed, count(*) AS questions,
           _question_set(question_id) AS question_set
    FROM _questions SEMI JOIN listings USING (run, plan)
    GROUP BY ALL
), cells AS MATERIALIZED (
    -- Millions of rows are grouped and paired, so numbers stand in for their names.
    SELECT *, hash(run, model, dataset, study, task, style, perturbed) AS cell
    FROM question_sets JOIN checkpoints USING (run)
    SEMI JOIN listings USING (run, model, dataset, study)
), scores AS MATERIALIZED (
    SELECT hash(run, model, dataset, study, task, style, perturbed) AS cell, hash(family) AS kin,
           hash(question_id) AS question, count(*) AS requests, count(correct) AS answers,
           avg(correct::INTEGER) AS score, sum((verdict = 'unparsed')::INTEGER) AS unparsed,
           sum((verdict = 'truncated')::INTEGER) AS truncated, min(grader) AS grader
    FROM _graded_in('listings')
    GROUP BY ALL
), by_family AS (
    SELECT cell, sum(requests) AS requests, sum(answers) AS answers, count(score) * samples AS size,
           coalesce(sum(score), 0) * samples AS hits,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated
    FROM scores JOIN (SELECT cell, samples FROM cells) USING (cell)
    GROUP BY cell, kin, samples
), rated AS (
    SELECT cell, _mean(hits, size) AS accuracy,
           _rate_low(hits, size) AS ci_low, _rate_high(hits, size) AS ci_high,
           sum(answers)::BIGINT AS n, sum(requests) AS requests,
           sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated
    FROM by_family
    GROUP BY cell
), measured AS (
    SELECT *, coalesce(requests = questions * samples AND _nearly_all(n, requests), false) AS whole,
           left(md5(concat_ws('/', series, settings, question_set)), 8) AS curve,
           max(listed_at) OVER (PARTITION BY model, weights) AS weights_listed
    FROM cells LEFT JOIN rated USING (cell)
), points AS MATERIALIZED (
    SELECT *, count(DISTINCT weights) OVER (PARTITION BY curve, model) > 1 AS retrained
    FROM measured
    QUALIFY row_number() OVER (PARTITION BY curve, model
                               ORDER BY weights_listed DESC, whole DESC, listed_at DESC, run) = 1
), pairs AS MATERIALIZED (
    -- Another series may be asked in its own way, but like is paired with like where there is a choice.
    SELECT p.cell, b.cell AS baseline_cell, b.model AS baseline, b.step AS baseline_step
    FROM points p JOIN points b USING (question_set)
    WHERE p.whole AND b.whole AND (p.curve = b.curve OR p.series <> b.series OR b.step IS NULL)
      AND coalesce(b.model = p.wanted, p.curve = b.curve AND b.step IS NOT NULL)
    QUALIFY row_number() OVER (PARTITION BY p.curve, p.model
                               ORDER BY b.step, p.settings <> b.settings, b.listed_at DESC) = 1
), leads AS (
    SELECT cell, sum(score - theirs) AS lead, count(score - theirs) AS shared,
           bool_or(grader <> their_grader) AS graded_apart
    FROM (SELECT cell, baseline_cell FROM pairs)
    JOIN scores USING (cell)
    JOIN (SELECT cell AS baseline_cell, question, score AS theirs, grader AS their_grader
          FROM scores WHERE cell IN (SELECT baseline_cell FROM pairs)) USING (baseline_cell, question)
    GROUP BY cell, kin
), deltas AS (
    SELECT cell, _mean(lead, shared) AS delta,
           _delta_low(lead, shared) AS low, _delta_high(lead, shared) AS high
    FROM leads
    WHERE shared > 0
    GROUP BY cell
    HAVING NOT bool_or(graded_apart)
)
SELECT series AS model, step, tags, run, dataset, study, task, style, perturbed,
       CASE WHEN whole THEN accuracy END AS accuracy, CASE WHEN whole THEN ci_low END AS ci_low,
       CASE WHEN whole THEN ci_high END AS ci_high, coalesce(n, 0) AS n,
       coalesce(unparsed, 0) AS unparsed, coalesce(truncated, 0) AS truncated,
       questions * samples - coalesce(n, 0) AS unanswered,
       coalesce(baseline, wanted) AS baseline, baseline_step, delta,
       CASE WHEN baseline = points.model THEN 0 ELSE low END AS delta_low,
       CASE WHEN baseline = points.model THEN 0 ELSE high END AS delta_high,
       curve, settings, questions, weights, retrained
FROM points LEFT JOIN pairs USING (cell) LEFT JOIN deltas USING (cell)
WHERE step IS NOT NULL
ORDER BY series, dataset, study, task, style, perturbed, curve, step;
