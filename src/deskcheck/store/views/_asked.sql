-- Which plans each run puts to each of its models, and where the answers are to be read.
--
-- A `stamp` names all that decides a model's answers, so it changes with each new grade or plan.
-- `copy` names the file of `settled` that was written under today's stamp, and `ids` the file with
-- this run's ids: the copy itself, or one of `settled_ids` if it was made for another run. Both are
-- NULL where there is none, and the views then work from the tables. A plan that another run has
-- already listed changes no stamp, so a file of `settled_ids` is also checked for the run's plans.
CREATE OR REPLACE VIEW _asked AS
WITH asked AS (
    SELECT run, model, model_id, reading, samples, plan, dataset, study, about
    FROM _run_plans JOIN _run_models USING (run)
    WHERE about IS NULL OR about = model OR _asks_another(study)
), graded AS (
    SELECT model_id, reading, count(*) AS grades, sum(serial) AS serials, sum(grader) AS graders
    FROM _table('grades')
    GROUP BY model_id, reading
), stamps AS (
    -- Raise the version when `_counted` or `_with_responses` would give other rows than before.
    SELECT model_id, reading, samples,
           md5(concat_ws('/', 'version 1', model_id, reading, samples, grades, serials, graders,
                         string_agg(DISTINCT plan ORDER BY plan))) AS stamp
    FROM asked JOIN graded USING (model_id, reading)
    GROUP BY model_id, reading, samples, grades, serials, graders
), listed AS (
    SELECT run, list(plan) AS listed FROM _run_plans WHERE about IS NULL GROUP BY run
), copies AS (
    SELECT DISTINCT ON (run, model, stamp) run, model, stamp, copy, ids
    FROM _table('settlements') LEFT JOIN listed USING (run)
    WHERE copy IN (SELECT parse_filename(file, true) FROM glob(_files('settled')))
      AND (ids = copy
           OR list_has_all(plans, listed)
              AND ids IN (SELECT parse_filename(file, true) FROM glob(_files('settled_ids'))))
)
FROM asked JOIN stamps USING (model_id, reading, samples) LEFT JOIN copies USING (run, model, stamp);
