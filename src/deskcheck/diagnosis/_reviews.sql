-- The latest review of each wrong answer, taken over all reviewers or, if `apart` is true, for each
-- reviewer separately. `place` is NULL if nobody has judged the line.
CREATE OR REPLACE MACRO _reviews(apart) AS TABLE
SELECT model_id, question_id, sample_index, serial, arg_max(reviewer, time) AS reviewer,
       arg_max(category, time) AS their_category, arg_max(note, time) AS note,
       arg_max({line: line, kind: statement_kind}, time) FILTER (placed) AS place
FROM _table('reviews')
GROUP BY model_id, question_id, sample_index, serial, if(apart, reviewer, '');
