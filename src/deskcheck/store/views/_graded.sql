-- Each run's graded answers, without the model's text: those to the studies' questions or, if
-- `later`, those of the later stages, such as repair. `_asked` explains the two sources.
CREATE OR REPLACE MACRO _graded(later) AS TABLE
WITH asked AS MATERIALIZED (
    SELECT run, model, dataset, study, about, model_id, reading, samples, plan, stamp, copy
    FROM _asked WHERE (about IS NOT NULL) = later
), unsettled AS (
    FROM asked WHERE copy IS NULL
)
SELECT run, model, dataset, study, about,
       s.* EXCLUDE (filename, copy, number, id, reasoning, response, last_prompt, earlier_turns,
                    error, finish_reason, served_model)
FROM _table('settled') s JOIN asked USING (copy, plan)
UNION ALL BY NAME
SELECT run, model, dataset, study, about, c.* EXCLUDE (stamp)
FROM _counted('unsettled') c JOIN unsettled USING (model_id, stamp, plan);
