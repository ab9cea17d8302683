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
WITH judges AS (
    SELECT DISTINCT plan, details ->> 'judge' AS judge
    FROM _table('questions') SEMI JOIN (FROM _run_plans WHERE study = ':judge') USING (plan)
), accounts AS MATERIALIZED (
    -- Who answers each kind of question: every model, or in a later stage just one.
    SELECT run, model, model_id, reading, hash(plan, task, style) AS kind, _payer(study, about) AS payer,
           ltrim(study, ':') AS study,
           CASE WHEN about IS NULL THEN dataset END AS dataset,
           CASE WHEN about IS NULL THEN task END AS task,
           CASE WHEN about IS NULL THEN style END AS style,
           CASE WHEN about IS NULL THEN samples END AS samples
    FROM (SELECT DISTINCT plan, task, style FROM _table('questions'))
    JOIN _run_plans USING (plan) JOIN _run_models USING (run) LEFT JOIN judges USING (plan)
    WHERE about IS NULL OR model = coalesce(judge, about)
), planned AS MATERIALIZED (
    -- Millions of rows are joined, so numbers stand in for their names.
    SELECT hash(question_id) AS question, hash(prompt_id) AS prompt, hash(plan, task, style) AS kind
    FROM _table('questions')
), spent AS (
    SELECT run, model, dataset, study, task, style, prompt_tokens, completion_tokens, seconds,
           1 / coalesce(sharers, 1) AS share
    FROM _grades g
    JOIN planned q ON question = hash(question_id)
    JOIN accounts a ON hash(a.model_id, a.reading, a.kind) = hash(g.model_id, g.reading, q.kind)
    LEFT JOIN _shared_prompts ON shared = hash(run, payer, prompt)
    WHERE verdict <> 'failed' AND (sample_index < samples OR samples IS NULL)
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
