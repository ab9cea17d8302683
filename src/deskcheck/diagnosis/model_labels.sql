-- Which category did the judge model give each wrong output prediction? These categories are
-- model-labelled, and no other view uses them.
--
-- judge: The model that gave the label.
-- category: The judge's category. NULL if its response had no readable one.
-- agrees: Whether the judge's category equals the one in `diagnoses`.
-- response: The judge's response.
CREATE OR REPLACE VIEW model_labels AS
SELECT d.id, run, model, d.dataset, d.study, d.task, d.style, judge,
       f.answer AS category, f.answer = d.category AS agrees, r.response
FROM _follow_ups f
JOIN diagnoses d USING (run, model, question_id, sample_index)
LEFT JOIN _responses r USING (serial, prompt_id)
WHERE stage = ':judge';
