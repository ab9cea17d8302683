-- One row for each case, however often its steps were counted.
CREATE OR REPLACE VIEW _case_steps AS
SELECT case_id, max(steps) AS steps, max(call_depth) AS call_depth
FROM _table('case_steps')
GROUP BY case_id;
