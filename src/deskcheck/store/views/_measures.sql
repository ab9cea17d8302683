-- Each run's questions about Python programs, with the metrics of their program and case.
CREATE OR REPLACE VIEW _measures AS
SELECT run, dataset, study, task, style, perturbed, problem, question_id,
       p.* EXCLUDE (program_id, filename, files), steps, call_depth, files
FROM _questions
JOIN (SELECT DISTINCT ON (program_id) * FROM _table('programs') ORDER BY files NULLS LAST) p
    ON program_id = md5(code)
LEFT JOIN _case_steps ON case_id = _case_id(code, entry_point, input, value, raises, setup);
