-- Is a model right about every implementation of a problem, and about the intermediate states that
-- the probes ask for? Each metric is computed for each sample of a problem, averaged over its
-- samples, and then averaged over problems.
--
-- i: The share of problems for which the output is correct for every implementation on every input.
-- i_s: The share of a problem's outputs that are correct, averaged over problems.
-- w: The share of problems for which every probe is correct.
-- w_s: The share of a problem's probes that are correct, averaged over problems.
-- rcs: A problem's i times its w_s, averaged over problems.
-- ci_low: Lower end of the 95% interval of rcs, clustered by family.
-- ci_high: Upper end of the 95% interval of rcs, clustered by family.
-- i_ci_low: Lower end of the 95% interval of i, clustered by family.
-- i_ci_high: Upper end of the 95% interval of i, clustered by family.
-- i_without_rewrites: i, computed over only the independently written implementations.
-- i_if_independent: What i would be if errors on outputs were independent.
-- w_if_independent: What w would be if errors on probes were independent.
-- variants: The mean number of implementations per problem, including rewrites.
-- rewrites: The mean number of rewrites per problem.
-- outputs: The mean number of outputs per problem, all of which must be correct for i.
-- probes: The mean number of probes per problem, all of which must be correct for w.
-- problems: The number of problems with at least one complete sample.
-- left_out: The number of problems with a sample that was skipped because of a failed or missing
--   answer.
CREATE OR REPLACE VIEW consistency AS
WITH asked AS (
    SELECT run, dataset, style, problem, count(DISTINCT variant) AS variant_count,
           count(DISTINCT variant) FILTER (rewritten) AS rewrite_count
    FROM _consistency_questions
    GROUP BY ALL
), by_problem AS (
    SELECT run, model, dataset, study, style, family, problem, sample_index,
           outputs_asked, probes_asked, count(correct) = any_value(outputs_asked + probes_asked) AS whole,
           count(*) FILTER (correct AND task = 'output') AS outputs_right,
           count(*) FILTER (correct AND task = 'probe') AS probes_right,
           bool_and(correct) FILTER (task = 'output' AND NOT rewritten) AS written_right,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _consistency_answers
    GROUP BY ALL
), weighed AS (
    -- A problem counts the same, however many of its samples are whole.
    SELECT *, CASE WHEN whole THEN 1 / count(*) FILTER (whole)
                   OVER (PARTITION BY run, model, dataset, style, problem) END AS weight
    FROM by_problem
), rated AS (
    SELECT *, (outputs_right = outputs_asked)::INT AS all_outputs,
           probes_right / nullif(probes_asked, 0) AS probe_share,
           sum(weight * outputs_right) OVER groups
               / sum(weight * outputs_asked) OVER groups AS output_rate,
           sum(weight * probes_right) OVER groups
               / nullif(sum(weight * probes_asked) OVER groups, 0) AS probe_rate,
           count(DISTINCT sample_index) OVER groups AS samples
    FROM weighed JOIN asked USING (run, dataset, style, problem)
    WINDOW groups AS (PARTITION BY run, model, dataset, style)
), by_family AS (
    SELECT run, model, dataset, study, style, family,
           coalesce(sum(weight), 0) AS size,
           coalesce(sum(weight) FILTER (probes_asked > 0), 0) AS probed,
           sum(weight * all_outputs) AS k_i, sum(weight * outputs_right / outputs_asked) AS k_i_s,
           sum(weight * (probe_share = 1)::INT) AS k_w, sum(weight * probe_share) AS k_w_s,
           sum(weight * all_outputs * probe_share) AS k_rcs,
           sum(weight * written_right::INT) AS k_written,
           sum(weight * output_rate ** outputs_asked) AS k_i_chance,
           sum(weight * probe_rate ** probes_asked) AS k_w_chance,
           sum(weight * variant_count) AS k_variants, sum(weight * rewrite_count) AS k_rewrites,
           sum(weight * outputs_asked) AS k_outputs, sum(weight * probes_asked) AS k_probes,
           sum(whole::INT * (outputs_asked + probes_asked)) AS answers,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated, sum(failed) AS failed,
           count(DISTINCT problem) FILTER (whole) AS counted,
           -- A family is one problem here.
           count(*) FILTER (whole) = any_value(samples) AS always_counted
    FROM rated
    GROUP BY run, model, dataset, study, style, family
), planned AS (
    SELECT run, dataset, style, count(*) AS planned FROM asked GROUP BY ALL
)
SELECT run, model, dataset, study, style,
       sum(k_i) / sum(size) AS i, sum(k_i_s) / sum(size) AS i_s,
       sum(k_w) / sum(probed) AS w, sum(k_w_s) / sum(probed) AS w_s,
       sum(k_rcs) / sum(probed) AS rcs,
       _rate_low(k_rcs, probed) AS ci_low, _rate_high(k_rcs, probed) AS ci_high,
       _rate_low(k_i, size) AS i_ci_low, _rate_high(k_i, size) AS i_ci_high,
       sum(k_written) / sum(size) AS i_without_rewrites,
       sum(k_i_chance) / sum(size) AS i_if_independent,
       sum(k_w_chance) / sum(probed) AS w_if_independent,
       sum(k_variants) / sum(size) AS variants, sum(k_rewrites) / sum(size) AS rewrites,
       sum(k_outputs) / sum(size) AS outputs, sum(k_probes) / sum(size) AS probes,
       sum(answers)::BIGINT AS n, sum(counted)::BIGINT AS problems,
       planned - count(*) FILTER (always_counted) AS left_out,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family JOIN planned USING (run, dataset, style)
GROUP BY run, model, dataset, study, style, planned;
