-- How large and complex is each question's program? There is one row for each question about a call,
-- so you can use `results JOIN program_metrics USING (question_id)`. radon computes the first six
-- metrics, over the whole program. Languages other than Python have only `lines`,
-- `cyclomatic_complexity` and `files`.
--
-- lines: The number of source lines, without blank lines, comments and docstrings.
-- cyclomatic_complexity: One plus the number of decision points in all of the program's functions.
-- halstead_volume: The number of operators and operands, times the logarithm of the number of
--   distinct ones.
-- halstead_difficulty: Half the number of distinct operators, times the mean number of uses of an
--   operand.
-- halstead_effort: Volume times difficulty.
-- maintainability_index: A score from 0 to 100, which is higher for simpler code.
-- steps: The number of lines that the call executes. NULL above a million, or if counting them
--   exceeded a limit.
-- call_depth: The greatest depth of nested calls to the program's own functions.
-- files: How many files the program has.
CREATE OR REPLACE VIEW program_metrics AS
SELECT DISTINCT ON (question_id) * EXCLUDE (run, dataset, study, task, style, perturbed, problem)
FROM _measures;
