-- What did each model answer? One row for each run, model, question and sample.
--
-- error: Why the request failed.
-- earlier_turns: For a dialogue, a JSON array of the turns before the last, each with its prompt,
--   reasoning and text.
-- question_details: JSON that the study keeps about the question.
-- grade_details: JSON that the study keeps about the grade.
-- read_by: The rule that read the answer; docs/grading.md lists them.
-- strict: Correct, marked as the answer and fully evaluated. NULL where the request failed, and for
--   a correct answer that release 0.1.0 graded, until `deskcheck regrade`.
-- finish_reason: Why the response ended, in the server's own word.
-- served_model: The model's name as the server reported it.
CREATE OR REPLACE VIEW results AS
-- Not a.id, which would be worked out and held for every answer before the first row came.
SELECT _answer_id(run, model, a.question_id, a.sample_index) AS id,
       run, model, dataset, study, a.task, a.style,
       a.problem, a.family, a.variant, q.code, q.entry_point, q.input, a.input_kind, perturbed,
       a.question_id, coalesce(r.last_prompt, q.prompt) AS prompt, q.expected, a.raises,
       a.sample_index, r.reasoning, r.response, answer, a.prompt_tokens, a.completion_tokens,
       verdict, correct, exact, r.error, r.earlier_turns, q.details AS question_details, grade_details,
       read_by, strict, r.finish_reason, r.served_model
FROM _answers a
LEFT JOIN _responses r USING (serial, prompt_id)
-- A question's text joins last, or it would be held in memory once for each of its answers. The
-- condition on r only keeps it last.
LEFT JOIN (FROM _table('questions') SEMI JOIN (FROM _run_plans WHERE about IS NULL) USING (plan)) q
    ON q.plan = a.plan AND q.question_id = a.question_id
   AND q.prompt_id = coalesce(r.prompt_id, a.prompt_id);
