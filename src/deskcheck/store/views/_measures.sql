-- Each run's questions about Python programs, with the metrics of their program and case.
CREATE OR REPLACE VIEW _measures AS
SELECT run, dataset, study, task, style, perturbed, problem, question_id,
       p.* EXCLUDE (program_id, filename, files), steps, call_depth, files
FROM _questions
JOIN (SELECT DISTINCT ON (program_id) * FROM _table('programs') ORDER BY files NULLS LAST) p
    ON program_id = md5(code)
LEFT JOIN (SELECT case_id, max(steps) AS steps, max(call_depth) AS call_depth
           FROM _table('case_steps') GROUP BY case_id)
    ON case_id = _case_id(code, entry_point, input, value, raises, setup);
