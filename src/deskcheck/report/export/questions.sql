-- What does each run ask? There is one row for each run and question, with everything needed to ask
-- and grade the question outside deskcheck.
--
-- messages: The first request, as chat messages with a role and content.
-- follow_ups: Further user turns that are fixed in advance. Each is sent after the model's previous
--   reply.
-- interactive: Whether later requests depend on the model's replies. If so, `deskcheck.grade` returns
--   the next one.
-- answer_key: Everything that `deskcheck.grade` needs, as one string. Its format is not public.
-- steps: The number of lines that the call executes, or of virtual machine steps that are asked
--   about. NULL for other languages, above a million, or if counting them exceeded a limit.
-- depth: The greatest depth of nested calls to the program's own functions, from 1.
-- tier: The tier of a virtual machine program, such as loop, or else the kind of input: regular,
--   edge, invalid or mutated.
CREATE OR REPLACE VIEW questions AS
WITH limits AS (
    SELECT run, arg_max(sweep, time) ->> 'limits' AS limits FROM _table('runs') GROUP BY run
)
SELECT run, dataset, study, task, style,
       problem, family, variant, code, entry_point, input, input_kind, perturbed, question_id,
       list_append(from_json(coalesce(dialogue ->> 'history', '[]'),
                             '[{"role": "VARCHAR", "content": "VARCHAR"}]'),
                   {role: 'user', content: prompt}) AS messages,
       from_json(coalesce(dialogue ->> 'follow_ups', '[]'), '["VARCHAR"]') AS follow_ups,
       coalesce((dialogue ->> 'interactive')::BOOLEAN, false) AS interactive,
       expected, raises,
       json_merge_patch(
           to_json({format: 1, study: study, task: task, style: style, problem: problem,
                    family: family, variant: variant, code: code, entry_point: entry_point,
                    input: input, input_kind: input_kind, prompt: prompt, expected: expected,
                    raises: raises, value: value, parents: parents, atol: atol, details: details,
                    dialogue: dialogue, limits: limits}),
           -- A null is left out, so Python's keys are as the first release wrote them.
           json_object('language', nullif(language, 'python'), 'setup', setup,
                       'environment', environment)
       )::VARCHAR AS answer_key,
       setup, metadata::JSON AS metadata,
       if(study = 'vm', TRY_CAST(details ->> 'steps' AS BIGINT), c.steps) AS steps, call_depth AS depth,
       if(study = 'vm', details ->> 'tier', input_kind) AS tier
FROM _questions LEFT JOIN limits USING (run)
LEFT JOIN _case_steps c ON case_id = _case_id(code, entry_point, input, value, raises, setup)
ORDER BY run, dataset, study, position;
