-- How large and intricate is each question's program? One row for each question about a call:
-- `results JOIN program_metrics USING (question_id)`. The first six are radon's, of the whole code.
-- Other languages than Python have only `lines`, `cyclomatic_complexity` and `files`.
--
-- lines: Source lines, without blank ones, comments and docstrings.
-- cyclomatic_complexity: One, plus the decision points of all its functions.
-- halstead_volume: Operators and operands, times the log of how many distinct ones there are.
-- halstead_difficulty: Half the distinct operators, times the mean uses of an operand.
-- halstead_effort: Volume times difficulty.
-- maintainability_index: From 0 to 100; higher is simpler.
-- steps: Lines that the call executes. NULL beyond a million, or if counting them passed a limit.
-- call_depth: The most calls of the program's own functions that are under way at once.
-- files: How many files the program has.
CREATE OR REPLACE VIEW program_metrics AS
SELECT DISTINCT ON (question_id) * EXCLUDE (run, dataset, study, task, style, perturbed, problem)
FROM _measures;
