-- In each run, the newest diagnosis of each answer: with the run's reader if there is one such, and
-- of those the one that no limit held back. An answer that was read anew since then has none.
CREATE OR REPLACE VIEW _diagnoses AS
SELECT run, model, d.* EXCLUDE (filename, met_limits)
FROM _table('diagnoses') d JOIN _run_models m USING (model_id)
WHERE d.reader_id IS NULL OR d.reader_id = m.reader_id
QUALIFY row_number() OVER (PARTITION BY run, model, question_id, sample_index, serial, answer
                           ORDER BY diagnoser DESC, reader_serial DESC NULLS LAST,
                                    met_limits IS NOT NULL, confidence DESC, met_limits) = 1;
