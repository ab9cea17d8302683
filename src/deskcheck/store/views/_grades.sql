-- The grade that counts for each answer: an answer over a failure, then the latest response (two
-- sweeps may both have asked), then the newest grader.
CREATE OR REPLACE MACRO _precedence(verdict, serial, grader) AS
CASE WHEN verdict = 'failed' THEN 0 ELSE 1::HUGEINT << 100 END + serial::HUGEINT * 4294967296 + grader;

CREATE OR REPLACE VIEW _grades AS
SELECT * EXCLUDE (strict), CASE WHEN verdict <> 'failed' THEN verdict = 'correct' END AS correct,
       CASE WHEN correct THEN strict ELSE correct END AS strict
FROM _one_each('grades', 1e12, (hash(model_id, question_id, sample_index, reading) >> 32)::UINTEGER,
               model_id, question_id, (sample_index, reading),
               _precedence(verdict, serial, grader));
