-- What did each program really do? There is one row for each step of each call, in runs with `traces`
-- turned on. Join it with `results` on run, dataset, problem, variant, code, input and setup.
--
-- complete: False in every row of a trace that was cut short.
-- step: The step's number within the call, counted from 1. NULL if the trace was cut before its first
--   step.
-- event: call, line, return or exception.
-- line: The line of `code` on which the statement starts, counted from 1.
-- statement_kind: basic, for, while, if or print.
-- function: The function that is running.
-- frame: Which function call the step belongs to, numbered from 0 in the order in which the calls
--   began.
-- depth: The depth of the call stack, which is 0 in the entry point itself.
-- branch: For an if, while or for, whether its body was entered.
-- iteration: The iteration of the innermost loop in this function call, counted from 1. NULL outside
--   loops, and in the step that ends a loop.
-- value: The value that is returned, or the class of the exception that is raised.
-- changed: The names that the step changed.
-- variables: A map from names to their values after the step, as source text. It holds the call's
--   arguments and every variable that has changed during the call.
CREATE OR REPLACE VIEW traces AS
WITH cases AS (
    SELECT DISTINCT run, dataset, problem, family, variant, code, entry_point, input, setup,
           _case_id(code, entry_point, input, value, raises, setup) AS case_id
    FROM _questions
), steps AS (
    SELECT DISTINCT ON (case_id, step) * EXCLUDE (filename, step_limit)
    FROM _table('traces')
    ORDER BY step_limit DESC
)
SELECT * EXCLUDE (case_id, setup), setup, unnest(_place(code, line))
FROM cases JOIN steps USING (case_id);
