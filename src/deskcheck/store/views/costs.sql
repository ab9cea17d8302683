-- What did each model cost, in tokens, time and money? A response that serves several questions is
-- split evenly among them, so a run's rows add up to what it takes. A response that two runs share
-- counts in both. Failed requests count in neither. A model that was stopped early lacks the shares of
-- the questions that it never reached.
--
-- model: The model that did the work; for judge rows, the judge.
-- dataset: The data set's name in the sweep. NULL for the rows of repair, judge and authoring.
-- study: The study that asked; or repair, judge, or authoring (programs that the model wrote for a
--   study, counted in the run that first asked for them).
-- task: What was asked. NULL for the rows of repair, judge and authoring.
-- style: The prompt style. NULL for the rows of repair, judge and authoring.
-- responses: Responses that were paid for: n, less what was shared.
-- seconds: The requests' times, summed. Requests overlap, so this is neither wall time nor GPU time.
-- cost: By the model's prompt_price and completion_price, in their currency. NULL with no prices.
-- mean_completion_tokens: The length of an answer, on average, however many questions share it.
-- uncounted: Answers whose tokens nobody counted. They are missing from the tokens and the cost.
CREATE OR REPLACE VIEW costs AS
WITH answered AS (
    SELECT run, model, dataset, study, task, style, NULL::VARCHAR AS payer,
           prompt_id, verdict, prompt_tokens, completion_tokens, seconds
    FROM _answers
    UNION ALL BY NAME
    SELECT run, model, ltrim(study, ':') AS study, _payer(study, about) AS payer,
           prompt_id, verdict, prompt_tokens, completion_tokens, seconds
    FROM _graded(true)
    WHERE study <> ':judge' OR model = (question_details ->> 'judge')
), spent AS (
    SELECT run, model, dataset, study, task, style, prompt_tokens, completion_tokens, seconds,
           1 / coalesce(sharers, 1) AS share
    FROM answered LEFT JOIN _shared_prompts ON shared = hash(run, payer, hash(prompt_id))
    WHERE verdict <> 'failed'
    UNION ALL BY NAME
    SELECT DISTINCT ON (run, model, serial)
           run, model, 'authoring' AS study, prompt_tokens, completion_tokens, seconds, 1 AS share
    FROM _table('responses')
    SEMI JOIN (SELECT prompt_id FROM _table('questions') WHERE task = 'consult') USING (prompt_id)
    JOIN (SELECT DISTINCT run, attempt FROM _table('runs')) USING (attempt)
    JOIN _run_models USING (run, model_id)
    WHERE finish <> 'failed'
), summed AS (
    SELECT run, model, dataset, study, task, style, count(*) AS n, sum(share) AS responses,
           sum(share * prompt_tokens) AS sent, sum(share * completion_tokens) AS written,
           sum(share * seconds) AS seconds, avg(completion_tokens) AS mean_completion_tokens,
           count(*) - count(completion_tokens) AS uncounted
    FROM spent
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, n, responses,
       sent AS prompt_tokens, written AS completion_tokens, seconds,
       CASE WHEN coalesce(prompt_price, completion_price) IS NOT NULL
            THEN (sent * coalesce(prompt_price, 0) + written * coalesce(completion_price, 0)) / 1e6
       END AS cost,
       mean_completion_tokens, uncounted
FROM summed JOIN _run_models USING (run, model);
