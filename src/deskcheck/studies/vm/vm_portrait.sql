-- How well does each model simulate the virtual machine, by tier and task?
--
-- tier: The generator's tier, or a Honeybadger row's category.
-- accuracy: The share of answers in which every requested state is right.
-- cancellation: Among vm_trace answers with a right final state, the share that have a wrong step on
--   the way.
-- cancellation_low: Lower end of cancellation's 95% interval, clustered by family.
-- cancellation_high: Upper end of cancellation's 95% interval, clustered by family.
-- abridged: The part of cancellation in which the model only omitted steps, and every state that it
--   gave is true.
-- right_finals: The number of answers whose final state is right.
-- changed_accuracy: Accuracy on only the fields that really change. Copying the previous true state
--   scores 0.
-- field_accuracy: The share of all fields that are right. Compare it with copy_baseline.
-- copy_baseline: The field_accuracy obtained by copying the previous true state or, in vm_final, the
--   initial state.
-- steps_survived: The mean number of steps before the first deviation. Truncated traces are omitted.
-- steps: The mean number of steps requested in those same answers, which is the maximum of
--   steps_survived.
-- slip_rate: The share of the model's steps that are wrong given its own previous state.
CREATE OR REPLACE VIEW vm_portrait AS
WITH by_family AS (
    SELECT run, model, dataset, study, task, style, tier, family,
           count(correct) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS score,
           count(*) FILTER (final_right) AS right_finals, sum(weight * final_right::INT) AS finals,
           sum(if(final_right AND NOT correct, weight, 0)) AS cancelled,
           sum(if(final_right AND abridged, weight, 0)) AS abridged,
           sum(weight * fields) AS fields, sum(weight * fields_right) AS fields_right,
           sum(weight * changed) AS changed, sum(weight * changed_right) AS changed_right,
           sum(weight * survived) AS survived, sum(weight) FILTER (survived IS NOT NULL) AS followed,
           sum(weight * steps) FILTER (survived IS NOT NULL OR task = 'vm_final') AS steps,
           sum(weight * slips) AS slips, sum(weight * judged) AS judged,
           count(*) FILTER (verdict = 'unparsed') AS unparsed,
           count(*) FILTER (verdict = 'truncated') AS truncated,
           count(*) FILTER (verdict = 'failed') AS failed
    FROM _vm_answers
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, tier,
       _mean(score, size) AS accuracy,
       _rate_low(score, size) AS ci_low,
       _rate_high(score, size) AS ci_high,
       sum(answers)::BIGINT AS n, _families(answers) AS families,
       if(task = 'vm_trace', _mean(cancelled, finals), NULL) AS cancellation,
       if(task = 'vm_trace', _rate_low(cancelled, finals), NULL) AS cancellation_low,
       if(task = 'vm_trace', _rate_high(cancelled, finals), NULL) AS cancellation_high,
       if(task = 'vm_trace', _mean(abridged, finals), NULL) AS abridged,
       sum(right_finals)::BIGINT AS right_finals,
       _mean(changed_right, changed) AS changed_accuracy,
       _mean(fields_right, fields) AS field_accuracy,
       1 - _mean(changed, fields) AS copy_baseline,
       _mean(survived, followed) AS steps_survived,
       _mean(steps, if(task = 'vm_final', size, followed)) AS steps,
       _mean(slips, judged) AS slip_rate,
       sum(unparsed)::BIGINT AS unparsed, sum(truncated)::BIGINT AS truncated,
       sum(failed)::BIGINT AS failed
FROM by_family
GROUP BY run, model, dataset, study, task, style, tier;
