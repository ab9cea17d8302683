-- Which exception does a model name, when the call really raises another, or none?
--
-- predicted: The class that the model named; `no class` if it foresaw an exception but named no one
--   class, `returns` if it gave a value, and `no answer` if its response was unreadable or cut off.
-- share: This row's part of the answers with its true class.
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
