-- How much accuracy does a model lose when programs are rewritten or their inputs are mutated? A
-- mutated input is paired with the original call, and a rewrite with the unchanged program on the
-- same input.
--
-- perturbation: A rewrite's name, or inputs for mutated inputs.
-- original: Accuracy on the unperturbed questions, each counted once for every question paired with
--   it.
-- perturbed: Accuracy on the perturbed questions.
-- delta: perturbed minus original.
-- ci_low: Lower end of the paired 95% interval of delta, clustered by family.
-- ci_high: Upper end of the paired 95% interval of delta, clustered by family.
-- n: The number of pairs of answers. A pair is dropped if either request failed.
-- returning_original: original, over the pairs in which neither call raises.
-- returning_perturbed: perturbed, over the pairs in which neither call raises.
-- returning_delta: delta, over the pairs in which neither call raises.
-- returning_ci_low: Lower end of the paired 95% interval of returning_delta.
-- returning_ci_high: Upper end of the paired 95% interval of returning_delta.
-- returning_n: The number of pairs in which neither call raises.
-- all_correct: The share of programs for which the original and all of this row's perturbed questions
--   are correct in one sample. A program's samples are averaged first.
-- returning_all_correct: all_correct, over the pairs in which neither call raises.
-- variants: The mean number of answers per program that must be correct for all_correct, including
--   the original.
-- all_correct_if_independent: What all_correct would be if errors were independent.
-- left_out: The number of programs with a sample that all_correct skipped because of a failed or
--   missing answer.
-- unparsed: The number of responses to perturbed questions from which no answer could be extracted.
-- truncated: The number of responses to perturbed questions that were cut off.
-- failed: The number of requests for perturbed questions that failed.
CREATE OR REPLACE VIEW robustness AS
WITH asked AS (
    SELECT run, dataset, style, problem,
           CASE WHEN input_kind = 'mutated' THEN 'inputs' ELSE variant END AS perturbation,
           count(*) AS questions
    FROM _questions
    WHERE study = 'robustness' AND perturbed AND NOT _only_anchor(details)
    GROUP BY ALL
), weighed AS (
    -- A perturbed question's weight is shared among its pairs.
    SELECT *, correct IS NOT NULL AND original_correct IS NOT NULL AS counted,
           if(counted, sum(weight) OVER samples / count(*) FILTER (counted) OVER samples, 0) AS share
    FROM _robustness_pairs
    WINDOW samples AS (PARTITION BY run, model, question_id)
), answered AS (
    SELECT run, model, dataset, study, task, style, perturbation, family, problem, sample_index,
           coalesce(original_correct::INT, 0) AS was_right,
           count(*) FILTER (counted) AS pairs,
           count(*) FILTER (counted AND correct) AS hits,
           count(*) FILTER (counted AND both_return) AS returning_pairs,
           count(*) FILTER (counted AND both_return AND correct) AS returning_hits,
           sum(share) AS size, sum(if(correct, share, 0)) AS score,
           sum(if(both_return, share, 0)) AS returning_size,
           sum(if(both_return AND correct, share, 0)) AS returning_score,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM weighed
    GROUP BY ALL
), by_sample AS MATERIALIZED (
    SELECT *, pairs = questions AS whole
    FROM answered JOIN asked USING (run, dataset, style, problem, perturbation)
), by_family AS (
    SELECT run, model, dataset, study, task, style, perturbation, family,
           sum(size) AS all_size, sum(score) AS all_after, sum(was_right * size) AS all_before,
           sum(returning_size) AS some_size, sum(returning_score) AS some_after,
           sum(was_right * returning_size) AS some_before,
           sum(pairs) AS all_n, sum(returning_pairs) AS some_n,
           sum(unparsed) AS unparsed, sum(truncated) AS truncated, sum(failed) AS failed
    FROM by_sample
    GROUP BY ALL
), paired AS (
    SELECT run, model, dataset, study, task, style, perturbation,
           _mean(all_before, all_size) AS original, _mean(all_after, all_size) AS perturbed,
           _mean(all_after - all_before, all_size) AS delta,
           _delta_low(all_after - all_before, all_size) AS ci_low,
           _delta_high(all_after - all_before, all_size) AS ci_high,
           sum(all_n)::BIGINT AS n, _families(all_n) AS families,
           _mean(some_before, some_size) AS returning_original,
           _mean(some_after, some_size) AS returning_perturbed,
           _mean(some_after - some_before, some_size) AS returning_delta,
           _delta_low(some_after - some_before, some_size) AS returning_ci_low,
           _delta_high(some_after - some_before, some_size) AS returning_ci_high,
           sum(some_n)::BIGINT AS returning_n,
           sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
           sum(failed)::BIGINT AS failed
    FROM by_family
    GROUP BY run, model, dataset, study, task, style, perturbation
), by_program AS (
    SELECT run, model, dataset, style, perturbation, problem, questions,
           avg(was_right) FILTER (whole) AS original, avg(hits) FILTER (whole) AS hits,
           avg(was_right * (hits = pairs)::INT) FILTER (whole) AS share,
           avg(was_right * (returning_hits = returning_pairs)::INT)
               FILTER (whole AND returning_pairs > 0) AS returning_share,
           bool_and(whole) AS always_whole
    FROM by_sample
    GROUP BY ALL
), rated AS (
    SELECT *, avg(original) OVER programs AS original_rate,
           sum(hits) OVER programs
               / sum(questions) FILTER (share IS NOT NULL) OVER programs AS perturbed_rate
    FROM by_program
    WINDOW programs AS (PARTITION BY run, model, dataset, style, perturbation)
), strictly AS (
    SELECT run, model, dataset, style, perturbation,
           avg(share) AS all_correct, avg(returning_share) AS returning_all_correct,
           avg(questions + 1) FILTER (share IS NOT NULL) AS variants,
           avg(original_rate * perturbed_rate ** questions) FILTER (share IS NOT NULL)
               AS all_correct_if_independent,
           count(*) FILTER (NOT always_whole) AS left_out
    FROM rated
    GROUP BY ALL
)
SELECT * EXCLUDE (unparsed, truncated, failed), unparsed, truncated, failed
FROM paired JOIN strictly USING (run, model, dataset, style, perturbation);
