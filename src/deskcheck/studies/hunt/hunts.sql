-- How much did each model's hunt ask, and how much did it find? The questions are chosen to make the
-- model fail, so this view has no accuracy.
--
-- programs: The number of programs that were hunted.
-- weak_programs: How many of those have at least one weakness.
-- unfinished: The number of programs whose hunt stopped early in any style, for example because a
--   request failed or the sweep's budget ran out. They may have more weaknesses, and the next run
--   continues them.
-- weaknesses: The number of rows in `weaknesses`.
-- n: The number of answers, counting every sample.
CREATE OR REPLACE VIEW hunts AS
WITH stopped AS (
    SELECT plan, count(DISTINCT problem) AS unfinished FROM _table('faults') GROUP BY plan
)
SELECT run, model, dataset, style, count(DISTINCT problem) AS programs,
       count(DISTINCT problem) FILTER (weakness IS NOT NULL) AS weak_programs,
       coalesce(any_value(unfinished), 0) AS unfinished,
       count(DISTINCT weakness) AS weaknesses, count(DISTINCT prompt_id) AS n,
       count(DISTINCT prompt_id) FILTER (verdict = 'unparsed') AS unparsed,
       count(DISTINCT prompt_id) FILTER (verdict = 'truncated') AS truncated
FROM _hunted LEFT JOIN stopped USING (plan)
WHERE study = ':hunt'
GROUP BY run, model, dataset, style;
