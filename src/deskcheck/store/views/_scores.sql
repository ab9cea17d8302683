-- A row for each question that a model was asked, for a table with some of the rows of `_asked`.
-- `score` is the share of its answers that are correct, and NULL if every request failed.
CREATE OR REPLACE MACRO _scores(picked) AS TABLE
SELECT run, model, dataset, study, task, style, perturbed, family, question_id,
       count(*) AS requests, count(correct) AS answers, avg(correct::INTEGER) AS score,
       min(grader) AS grader, min(sample_index) FILTER (correct) AS right_sample,
       min(sample_index) FILTER (NOT correct) AS wrong_sample
FROM _graded_in(picked)
GROUP BY run, model, dataset, study, task, style, perturbed, family, question_id;

-- Whether so little is missing that a score can stand for the whole set of questions.
CREATE OR REPLACE MACRO _nearly_all(present, wanted) AS present * 20 >= wanted * 19;
