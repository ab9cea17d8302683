-- The newest diagnosis of each answer, and of those the one that no limit held back. An answer that
-- was read anew since then has none.
CREATE OR REPLACE VIEW _diagnoses AS
SELECT * EXCLUDE (filename, met_limits) FROM _table('diagnoses')
QUALIFY row_number() OVER (PARTITION BY model_id, question_id, sample_index, serial, answer
                           ORDER BY diagnoser DESC, met_limits IS NOT NULL, confidence DESC,
                                    met_limits) = 1;
