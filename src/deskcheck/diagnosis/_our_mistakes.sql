-- The wrong output predictions with their automatic diagnoses, before any review. Release 0.1.0 also
-- stored guesses, with the method `inferred`, and those are shown as unknown.
CREATE OR REPLACE VIEW _our_mistakes AS
SELECT * REPLACE (
    if(method = 'inferred', 'unknown', category) AS category,
    if(method = 'inferred', NULL, subcategory) AS subcategory,
    if(method = 'inferred', NULL, line) AS line,
    if(method = 'inferred', NULL, statement_kind) AS statement_kind,
    if(method = 'inferred', 0, confidence) AS confidence,
    if(method = 'inferred', NULL, step) AS step)
FROM _answers JOIN _diagnoses USING (run, model, model_id, question_id, sample_index, serial, answer)
WHERE verdict = 'wrong';
