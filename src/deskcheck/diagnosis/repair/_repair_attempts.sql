-- `repair_attempts` without the model's text.
CREATE OR REPLACE VIEW _repair_attempts AS
SELECT f.*, d.id, d.dataset, d.study, d.task, d.style, d.family, d.category, d.weight
FROM _follow_ups f JOIN _mistakes d USING (run, model, question_id, sample_index)
WHERE stage = ':repair';
