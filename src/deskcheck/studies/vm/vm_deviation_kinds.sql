-- What kind of mistake does each model make first when it simulates the virtual machine?
--
-- kind: The kind of the first deviation, as in vm_deviations.
-- deviations: The number of wrong answers whose first deviation is of this kind.
-- share: Their share of all the readable wrong answers.
-- n: The number of readable wrong answers of all kinds.
-- single_slips: How many of these answers have no other step that is wrong given the model's own
--   previous state.
-- cancelled: How many of these answers still end in the right final state.
CREATE OR REPLACE VIEW vm_deviation_kinds AS
WITH deviations AS MATERIALIZED (
    SELECT run, model, dataset, study, task, style, family, weight, kind, slips,
           final_right AS cancelled
    FROM _vm_answers WHERE kind IS NOT NULL
), kinds AS (
    SELECT DISTINCT run, model, dataset, study, task, style, kind AS counted FROM deviations
), by_family AS (
    SELECT run, model, dataset, study, task, style, counted, family,
           count(*) AS wrong, count(*) FILTER (kind = counted) AS found,
           sum(weight) AS size, sum(weight * (kind = counted)::INT) AS part,
           count(*) FILTER (kind = counted AND slips = 1) AS single_slips,
           count(*) FILTER (kind = counted AND cancelled) AS cancelled
    FROM deviations JOIN kinds USING (run, model, dataset, study, task, style)
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, counted AS kind,
       sum(found)::BIGINT AS deviations, _mean(part, size) AS share,
       _rate_low(part, size) AS ci_low, _rate_high(part, size) AS ci_high,
       sum(wrong)::BIGINT AS n,
       sum(single_slips)::BIGINT AS single_slips, sum(cancelled)::BIGINT AS cancelled
FROM by_family
GROUP BY run, model, dataset, study, task, style, counted;
