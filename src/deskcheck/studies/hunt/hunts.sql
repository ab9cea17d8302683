-- What did each model's hunt ask, and what did it find? Its questions are chosen to fail, so there
-- is no accuracy here.
--
-- programs: Programs that were hunted.
-- weak_programs: Those with at least one find.
-- unfinished: Programs whose hunt stopped early, in any style, as when a request failed or the budget
--   ran out. They may have weaknesses that are not found yet, and the next run takes them up.
-- weaknesses: Rows in `weaknesses`.
-- n: Questions answered, each sample counted.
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
