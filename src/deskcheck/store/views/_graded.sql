-- Graded answers, without the model's text. `_graded_in` gives those of a table with some of the rows
-- of `_asked`, which explains the two sources.
CREATE OR REPLACE MACRO _graded_in(chosen) AS TABLE
WITH unsettled AS (
    FROM query_table(chosen) WHERE copy IS NULL
)
SELECT run, model, dataset, study, about,
       s.* EXCLUDE (filename, copy, number, id, reasoning, response, last_prompt, earlier_turns,
                    error, finish_reason, served_model)
FROM _table('settled') s JOIN query_table(chosen) USING (copy, plan)
UNION ALL BY NAME
SELECT run, model, dataset, study, about, c.* EXCLUDE (stamp)
FROM _counted('unsettled') c JOIN unsettled USING (model_id, stamp, plan);

-- Each run's answers to the studies' questions or, if `later`, those of the later stages, such as repair.
CREATE OR REPLACE MACRO _graded(later) AS TABLE
WITH asked AS MATERIALIZED (
    SELECT run, model, dataset, study, about, model_id, reading, samples, plan, stamp, copy
    FROM _asked WHERE (about IS NOT NULL) = later
)
FROM _graded_in('asked');
