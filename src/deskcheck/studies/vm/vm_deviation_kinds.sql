-- What kind of mistake does each model make first?
--
-- kind: The kind of the first deviation, as in vm_deviations.
-- deviations: Wrong answers whose first deviation is of this kind.
-- share: Their share of the wrong answers that could be read.
-- n: Wrong answers that could be read, of all kinds.
-- single_slips: Of the deviations, those that were the answer's only slip.
-- cancelled: Of the deviations, those after which the last state is right.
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
