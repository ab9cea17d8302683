-- The grades that count, each with its question, for a table with some of the rows of `_asked`.
--
-- An answer counts over a failure, then the later response, then the newer grader, then a grade that
-- met no limit. `weight` makes questions count equally in a rate: it is 1 where a question has all
-- its samples, more where it lacks some, and 0 for a failed request.
CREATE OR REPLACE MACRO _counted(asked) AS TABLE
WITH latest AS (
    SELECT * EXCLUDE (filename, details, strict, met_limits), details AS grade_details,
           CASE WHEN verdict <> 'failed' THEN verdict = 'correct' END AS correct,
           CASE WHEN correct THEN strict ELSE correct END AS strict
    FROM _table('grades')
    JOIN (SELECT DISTINCT stamp, model_id, reading, samples FROM query_table(asked))
        USING (model_id, reading)
    WHERE sample_index < samples
    QUALIFY row_number() OVER (PARTITION BY model_id, stamp, question_id, sample_index
                               ORDER BY verdict = 'failed', serial DESC, grader DESC,
                                        met_limits NULLS FIRST) = 1
), weighed AS (
    SELECT * EXCLUDE (samples),
           CASE WHEN correct IS NULL THEN 0
                ELSE samples / count(correct) OVER (PARTITION BY model_id, stamp, question_id)
           END AS weight
    FROM latest
)
SELECT * EXCLUDE (filename, details, study, echoes), details AS question_details,
       _perturbed(study, variant, input_kind, details) AS perturbed
FROM weighed
JOIN _table('questions') USING (question_id)
JOIN (SELECT DISTINCT stamp, plan, study FROM query_table(asked)) USING (stamp, plan);
