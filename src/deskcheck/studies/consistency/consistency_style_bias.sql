-- Does a model follow one author's code better than another's? Rewrites have no author and are not
-- counted.
--
-- author: The model or file that supplied the implementations, or original for the data set's own.
-- i_s: The share of correct outputs on this author's code, averaged over problems.
-- others_i_s: i_s on the other authors' code, for the problems that they share with this author.
-- delta: This author's i_s minus others_i_s, on those shared problems.
-- delta_ci_low: Lower end of the paired 95% interval of delta, clustered by family.
-- delta_ci_high: Upper end of the paired 95% interval of delta, clustered by family.
-- problems: The number of problems with an answer about this author's code.
CREATE OR REPLACE VIEW consistency_style_bias AS
WITH by_problem AS (
    SELECT run, model, dataset, study, task, style, problem, author,
           count(*) AS answers, sum(weight) AS size, sum(weight * correct::INT) AS hits
    FROM _consistency_answers
    WHERE task = 'output' AND NOT rewritten AND correct IS NOT NULL
    GROUP BY ALL
), compared AS (
    SELECT *, hits / size AS share,
           (sum(hits) OVER problems - hits) / nullif(sum(size) OVER problems - size, 0) AS others
    FROM by_problem
    WINDOW problems AS (PARTITION BY run, model, dataset, style, problem)
), paired AS (
    SELECT *, share - others AS gap, (others IS NOT NULL)::INT AS pairs, 1 AS one FROM compared
)
-- A family is one problem here, so each row is already a cluster.
SELECT run, model, dataset, study, task, style, author, avg(share) AS i_s,
       _rate_low(share, one) AS ci_low, _rate_high(share, one) AS ci_high,
       avg(others) AS others_i_s, avg(gap) AS delta,
       _delta_low(gap, pairs) AS delta_ci_low, _delta_high(gap, pairs) AS delta_ci_high,
       sum(answers)::BIGINT AS n, count(*) AS problems
FROM paired
GROUP BY run, model, dataset, study, task, style, author;
