-- What did the model say when a wrong output prediction was asked again? There is one row for each
-- wrong answer and repair arm.
--
-- id: The id of the original wrong answer, as in `results` and `diagnoses`.
-- gives_away: Whether the true value that the model was told is the final answer itself.
CREATE OR REPLACE VIEW repair_attempts AS
SELECT id, run, model, dataset, study, task, style, category, arm, gives_away,
       coalesce(r.last_prompt, a.prompt) AS prompt, r.reasoning, r.response, r.earlier_turns,
       answer, verdict, correct, a.prompt_tokens, a.completion_tokens
FROM _repair_attempts a LEFT JOIN _responses r USING (serial, prompt_id);
