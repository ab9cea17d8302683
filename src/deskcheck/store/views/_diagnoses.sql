-- The newest diagnosis of each answer. One that was read anew since then has none.
CREATE OR REPLACE VIEW _diagnoses AS
SELECT * EXCLUDE (filename) FROM _table('diagnoses')
QUALIFY row_number() OVER (PARTITION BY model_id, question_id, sample_index, serial, answer
                           ORDER BY diagnoser DESC) = 1;
