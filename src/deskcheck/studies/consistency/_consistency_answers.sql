-- The consistency study's answers, with only the columns that its views need.
CREATE OR REPLACE VIEW _consistency_answers AS
SELECT a.model, q.*, a.sample_index, a.verdict, a.correct, a.weight
FROM _answers a JOIN _consistency_questions q USING (run, question_id)
WHERE a.study = 'consistency';
