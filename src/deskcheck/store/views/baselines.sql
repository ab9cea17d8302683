-- What could a model score without reading the code? For each data set, study, task, style and value
-- of `perturbed`, there is one row with `input_kind` all, and one for each kind of input. Each
-- strategy is chosen in hindsight. Tasks with many right answers, such as input prediction, have no
-- row.
--
-- input_kind: all, or regular, edge, invalid or mutated.
-- questions: The number of questions that the row covers.
-- commonest_answer: The answer that is correct most often.
-- commonest: The accuracy of always giving commonest_answer.
-- echo: The accuracy of always answering with one of the call's arguments, from the position that
--   scores best. NULL for questions made by release 0.1.0.
-- original: For perturbed questions, the accuracy of giving the result of the program's original
--   call, as a model that has memorised the data set would.
-- best: The higher of commonest and echo, neither of which needs any knowledge of the program.
CREATE OR REPLACE VIEW baselines AS
WITH questions AS MATERIALIZED (
    SELECT run, dataset, study, task, style, perturbed, input_kind AS kind, problem, expected, echoes,
           _only_anchor(details) AS only_anchor,
           -- Python's graders compare with ==.
           CASE WHEN language <> 'python' THEN expected
                WHEN expected = 'True' THEN '1' WHEN expected = 'False' THEN '0'
                WHEN ends_with(expected, '.0') THEN expected[:-3] ELSE expected END AS value
    FROM _questions
    WHERE task IN ('output', 'probe', 'state')
), originals AS (
    SELECT DISTINCT run, dataset, study, task, style, problem, value, true AS remembered
    FROM questions
    WHERE NOT perturbed AND NOT only_anchor AND study IN ('robustness', 'consistency')
), sliced AS MATERIALIZED (
    SELECT *, unnest(['all', kind]) AS input_kind
    FROM questions LEFT JOIN originals USING (run, dataset, study, task, style, problem, value)
), by_value AS (
    SELECT run, dataset, study, task, style, perturbed, input_kind, value,
           max(expected) AS answer, count(*) AS n, count(echoes) AS measured,
           count(remembered) AS remembered
    FROM sliced
    GROUP BY ALL
), by_position AS (
    SELECT * EXCLUDE (place), count(*) AS n
    FROM (SELECT run, dataset, study, task, style, perturbed, input_kind, unnest(echoes) AS place
          FROM sliced)
    GROUP BY run, dataset, study, task, style, perturbed, input_kind, place
), echoed AS (
    SELECT * EXCLUDE (n), max(n) AS echoed FROM by_position GROUP BY ALL
), scored AS (
    SELECT run, dataset, study, task, style, perturbed, input_kind, sum(n)::BIGINT AS questions,
           first(answer ORDER BY n DESC, answer) AS commonest_answer, max(n) / sum(n) AS commonest,
           if(sum(measured) > 0, coalesce(any_value(echoed), 0) / sum(n), NULL) AS echo,
           if(perturbed AND task = 'output' AND study IN ('robustness', 'consistency'),
              sum(remembered) / sum(n), NULL) AS original
    FROM by_value LEFT JOIN echoed USING (run, dataset, study, task, style, perturbed, input_kind)
    GROUP BY run, dataset, study, task, style, perturbed, input_kind
)
SELECT *, greatest(commonest, echo) AS best FROM scored;
