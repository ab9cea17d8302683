-- The wrong output predictions that have a diagnosis.
CREATE OR REPLACE VIEW _mistakes AS
FROM _answers JOIN _diagnoses USING (model_id, question_id, sample_index, serial, answer)
WHERE verdict = 'wrong';
