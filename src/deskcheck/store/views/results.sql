-- What did each model answer? There is one row for each run, model, question and sample.
--
-- error: Why the request failed, or why a dialogue was cut off.
-- earlier_turns: For a dialogue, a JSON array of the turns before the last, each with its prompt,
--   reasoning and text, and any calls (tool, input, result).
-- question_details: The study's own details about the question, as JSON.
-- grade_details: The study's own details about the grade, as JSON.
-- read_by: The rule that extracted the answer; docs/grading.md lists the rules.
-- strict: Whether the answer is correct, explicitly marked and fully evaluated. NULL if the request
--   failed. It is also NULL for a correct answer graded by release 0.1.0, until you run `deskcheck
--   regrade`.
-- finish_reason: Why the response ended, as the server reported it.
-- served_model: The model's name as the server reported it.
-- language: The program's language: python, javascript, java, cpp, rust, vm for the virtual machine,
--   or one from a plugin.
-- estimated: Whether the token counts were estimated from the length of the text, because the server
--   reported none.
CREATE OR REPLACE VIEW results AS
WITH asked AS MATERIALIZED (
    FROM _asked WHERE about IS NULL
), unsettled AS (
    FROM asked WHERE copy IS NULL
), counted AS (
    FROM _counted('unsettled')
), answers AS (
    SELECT run, model, dataset, study, s.*
    FROM _table('settled') s JOIN (FROM asked WHERE ids = copy) USING (copy, plan)
    UNION ALL BY NAME
    SELECT i.id, run, model, dataset, study, s.* EXCLUDE (id)
    FROM _table('settled_ids') i JOIN asked USING (ids, plan) JOIN _table('settled') s USING (number)
    UNION ALL BY NAME
    SELECT _answer_id(run, model, question_id, sample_index) AS id, run, model, dataset, study, a.*
    FROM _with_responses('counted') a JOIN unsettled USING (model_id, stamp, plan)
)
SELECT id, run, model, dataset, study, task, style,
       problem, family, variant, code, entry_point, input, input_kind, perturbed,
       question_id, coalesce(last_prompt, prompt) AS prompt, expected, raises,
       sample_index, reasoning, response, answer, prompt_tokens, completion_tokens,
       verdict, correct, exact, error, earlier_turns, question_details, grade_details,
       read_by, strict, finish_reason, served_model,
       if(study = 'vm', 'vm', language) AS language,  -- release 0.1.0 stored none
       thinking_tokens, coalesce(estimated, false) AS estimated, setup,
       metadata::JSON AS metadata
FROM answers;
