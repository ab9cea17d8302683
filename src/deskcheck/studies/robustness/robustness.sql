-- How much accuracy is lost when the same programs are rewritten, or their inputs mutated?
--
-- perturbation: A rewrite's name, or inputs.
-- original: Accuracy on the partners, each counted once for every question paired with it. A mutated
--   input's is the original call, and a rewrite's is the unchanged program on the same input.
-- perturbed: Accuracy on the perturbed questions.
-- delta: perturbed minus original.
-- ci_low: Lower end of the paired 95% interval of delta, clustered by family.
-- ci_high: Upper end of the paired 95% interval of delta, clustered by family.
-- n: Pairs of answers counted. A failed request drops its pair.
-- returning_original: original, over the pairs in which neither call raises.
-- returning_perturbed: perturbed, over the pairs in which neither call raises.
-- returning_delta: delta, over the pairs in which neither call raises.
-- returning_ci_low: Lower end of the paired 95% interval of returning_delta.
-- returning_ci_high: Upper end of the paired 95% interval of returning_delta.
-- returning_n: Pairs in which neither call raises.
-- all_correct: The share of programs with the original and each of these variants right in one
--   sample. A program's samples are averaged first.
-- returning_all_correct: all_correct, over the pairs in which neither call raises.
-- variants: How many answers all_correct demands of a program, on average, the original included.
-- all_correct_if_independent: What all_correct would be if errors fell independently.
-- left_out: Programs left out of all_correct, in some sample, for a failed or missing answer.
-- unparsed: Responses to the perturbed questions in which no answer could be read.
-- truncated: Responses to the perturbed questions that the token limit cut off.
-- failed: Requests for the perturbed questions that failed.
CREATE OR REPLACE VIEW robustness AS
WITH asked AS (
    SELECT run, dataset, style, problem,
           CASE WHEN input_kind = 'mutated' THEN 'inputs' ELSE variant END AS perturbation,
           count(*) AS questions
    FROM _questions
    WHERE study = 'robustness' AND perturbed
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
