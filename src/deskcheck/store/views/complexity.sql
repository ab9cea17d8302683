-- Do the programs that a model fails differ from those that it solves? This is a Mann-Whitney U test
-- on each column of `program_metrics`. Each problem counts once, and is solved if more than half of
-- the answers to its unperturbed questions are correct.
--
-- metric: A column of program_metrics, averaged over the problem's questions.
-- solved: The number of problems that were solved.
-- unsolved: The number of problems that were not solved.
-- solved_median: The metric's median over the solved problems.
-- unsolved_median: The metric's median over the unsolved problems.
-- u: The U statistic, which counts the pairs of an unsolved and a solved problem in which the
--   unsolved one has the higher metric. A tie counts as a half.
-- effect_size: The rank-biserial correlation (Cliff's delta), from -1 to 1. It is positive if the
--   metric is higher for unsolved problems.
-- p_value: The two-sided p-value, by the normal approximation with corrections for ties and
--   continuity. It is not corrected for the number of metrics, and it treats the problems of a family
--   as independent.
CREATE OR REPLACE VIEW complexity AS
WITH problems AS (
    -- Millions of rows are ranked, so numbers stand in for their names.
    SELECT hash(run, dataset, study, task, style) AS cell, hash(problem) AS problem,
           avg(COLUMNS(* EXCLUDE (run, dataset, study, task, style, problem, perturbed, question_id)))
    FROM _measures
    WHERE NOT perturbed
    GROUP BY ALL
), outcomes AS (
    SELECT hash(run, dataset, study, task, style) AS cell, hash(problem) AS problem,
           hash(model) AS subject, round(_mean(weight * correct::INT, weight), 9) > 0.5 AS is_solved
    FROM _answers
    WHERE NOT perturbed AND correct IS NOT NULL
    GROUP BY ALL
), ties AS MATERIALIZED (
    SELECT cell, subject, metric, value, sum(is_solved::DOUBLE) AS won, count(*) - won AS lost
    FROM outcomes
    JOIN (UNPIVOT problems ON * EXCLUDE (cell, problem) INTO NAME metric VALUE value)
    USING (cell, problem)
    GROUP BY cell, subject, metric, value
), totals AS MATERIALIZED (
    SELECT cell, subject, metric, sum(won) AS all_won, sum(lost) AS all_lost,
           sum((won + lost) ** 3 - (won + lost)) AS tied, hash(cell, subject, metric) AS test
    FROM ties
    GROUP BY cell, subject, metric
), ranked AS (
    SELECT test, value, won, lost, all_won, all_lost,
           sum(won) OVER so_far AS won_so_far, sum(lost) OVER so_far AS lost_so_far
    FROM ties JOIN totals USING (cell, subject, metric)
    WINDOW so_far AS (PARTITION BY test ORDER BY value ROWS UNBOUNDED PRECEDING)
), summed AS (
    SELECT test,
           (min(value) FILTER (won > 0 AND won_so_far >= all_won / 2)
            + min(value) FILTER (won_so_far > all_won / 2)) / 2 AS solved_median,
           (min(value) FILTER (lost > 0 AND lost_so_far >= all_lost / 2)
            + min(value) FILTER (lost_so_far > all_lost / 2)) / 2 AS unsolved_median,
           sum(lost * (won_so_far - won / 2)) AS u
    FROM ranked
    GROUP BY test
), tested AS (
    SELECT run, model, dataset, study, task, style, metric,
           all_won::BIGINT AS solved, all_lost::BIGINT AS unsolved, solved_median, unsolved_median, u,
           nullif(all_won * all_lost, 0) AS pairs, all_won + all_lost AS size, tied
    FROM summed JOIN totals USING (test)
    JOIN (SELECT DISTINCT run, dataset, study, task, style FROM _questions)
        ON cell = hash(run, dataset, study, task, style)
    JOIN (SELECT DISTINCT model FROM _run_models) ON subject = hash(model)
), scored AS (
    SELECT *, greatest(0, abs(u - pairs / 2) - 0.5)
              / sqrt(pairs / 12 * greatest(size + 1 - tied / size / (size - 1), 1e-9)) AS z
    FROM tested
)
SELECT * EXCLUDE (pairs, size, tied, z), 2 * u / pairs - 1 AS effect_size,
       -- At so many degrees of freedom, Student's t is the normal.
       CASE WHEN z IS NOT NULL THEN _p_of_t(z, 1e7) END AS p_value
FROM scored;
