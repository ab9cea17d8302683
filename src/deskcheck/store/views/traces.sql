-- What really happened? One row for each step of each case of a run, if its sweep set `traces`.
-- Join it with `results` on run, dataset, problem, variant, code, input and setup.
--
-- complete: False in every row of a trace that was cut short.
-- step: Counts the case's steps from 1. NULL if the trace was cut before its first step.
-- event: call, line, return or exception.
-- line: Where the statement starts in `code`, counted from 1.
-- statement_kind: basic, for, while, if or print.
-- function: The function that is running.
-- frame: Which call the step belongs to, counted from 0 in the order that the calls began.
-- depth: 0 in the entry point's own call.
-- branch: For an if, while or for: whether the body was entered.
-- iteration: Of the innermost loop in this call, from 1. NULL outside loops, and as a loop ends.
-- value: What a return gave, or the class of an exception.
-- changed: The names that the step changed.
-- variables: A map from name to value, as source text, after the step: the call's arguments and
--   all that has changed during it.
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
