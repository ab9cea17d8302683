-- Which exception does a model predict, compared with the one that is really raised? There is one row
-- for each cell of the confusion matrix.
--
-- predicted: The class that the model named. It is `no class` if the model predicted an exception
--   without naming a single class, `returns` if it gave a value, and `no answer` if its response was
--   unparsed or truncated.
-- share: This row's share of the answers that have the same true class.
CREATE OR REPLACE VIEW exception_confusion AS
WITH cells AS (
    SELECT run, model, dataset, study, task, style, raises,
           coalesce(grade_details ->> 'predicted',
                    if(verdict IN ('correct', 'wrong'), 'returns', 'no answer')) AS predicted,
           count(*) AS n, sum(weight) AS size
    FROM _answers
    WHERE study = 'exceptions' AND verdict <> 'failed'
    GROUP BY ALL
)
SELECT * EXCLUDE (size),
       size / sum(size) OVER (PARTITION BY run, model, dataset, study, task, style, raises) AS share
FROM cells;
