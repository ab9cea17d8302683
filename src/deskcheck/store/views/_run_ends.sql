-- How far each run has come. It is `finished` if some attempt did all the work. It has `ended` if
-- one came to its end, and no data set or study is without its questions.
CREATE OR REPLACE VIEW _run_ends AS
SELECT run, finished, finished OR (incomplete AND coalesce(listed, 0) >= coalesce(plans, 0)) AS ended
FROM (SELECT run, bool_or(status = 'finished') AS finished,
             bool_or(status = 'incomplete') AS incomplete, max(plans) AS plans
      FROM _table('runs') GROUP BY run)
LEFT JOIN (SELECT run, count(*) AS listed FROM _run_plans WHERE about IS NULL GROUP BY run) USING (run);
