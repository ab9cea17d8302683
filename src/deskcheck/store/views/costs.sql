-- What did each model cost, in tokens, time and money? A response that serves several questions is
-- split evenly among them, so a run's rows add up to what it takes. A response that two runs share
-- counts in both. It counts as soon as it is stored, so a model that was stopped lacks nothing.
--
-- model: The model that did the work; for judge rows, the judge.
-- dataset: The data set's name in the sweep. NULL in the rows that are not a study's.
-- study: The study that asked; or repair, judge, authoring (programs that the model wrote for a
--   study, counted in the run that first asked for them), or unused (what the run paid for and has
--   no answer from: replies that broke off or were withheld, and dialogues that are not finished).
-- task: What was asked. NULL in the rows that are not a study's.
-- style: The prompt style. NULL in the rows that are not a study's.
-- responses: Responses that were paid for: n, less what was shared.
-- seconds: The requests' times, summed. Requests overlap, so this is neither wall time nor GPU time.
-- cost: By the model's own prices, in their currency, or else in dollars by its vendor's on the day.
--   A batch counts half. NULL with no prices.
-- mean_completion_tokens: The length of an answer, on average, however many questions share it.
-- uncounted: Answers whose tokens nobody counted. They are missing from the tokens and the cost.
-- cached_tokens: Those of prompt_tokens that came from the server's cache, where it says.
-- estimated: Answers whose tokens are estimated from their length, as the server counted none.
CREATE OR REPLACE VIEW costs AS
WITH replies AS NOT MATERIALIZED (
    SELECT model_id, hash(prompt_id) AS prompt_key, sample_index, serial, attempt, prompt_tokens,
           completion_tokens, thinking_tokens, cached_tokens, seconds, estimated, batched, cost
    FROM _table('responses') WHERE finish <> 'failed'
), latest AS MATERIALIZED (
    -- Compaction keeps a response in two files for a moment.
    SELECT DISTINCT ON (model_id, prompt_key, sample_index) * FROM replies ORDER BY serial DESC
), asked AS MATERIALIZED (
    SELECT run, about, study, hash(prompt_id) AS prompt_key, if(about IS NULL, dataset, NULL) AS dataset,
           if(about IS NULL, task, NULL) AS task, if(about IS NULL, style, NULL) AS style,
           CASE study WHEN ':judge' THEN details ->> 'judge' ELSE about END AS payer,
           1 / count(*) OVER (PARTITION BY run, payer, prompt_key) AS share
    FROM _table('questions') JOIN _run_plans USING (plan)
), attempts AS (
    SELECT run, attempt, model_id, min(model) AS model
    FROM (SELECT DISTINCT run, attempt FROM _table('runs')) JOIN _run_models USING (run)
    GROUP BY ALL
), spent AS (
    SELECT run, model, dataset, ltrim(study, ':') AS study, task, style, share, l.*
    FROM asked JOIN _run_models m USING (run)
    JOIN latest l ON l.model_id = m.model_id AND l.prompt_key = asked.prompt_key
    WHERE sample_index < if(payer IS NULL, samples, 1) AND coalesce(payer, model) = model
    UNION ALL BY NAME
    SELECT run, model, 1 AS share, l.*,
           if(prompt_key IN (SELECT hash(prompt_id) FROM _table('questions') WHERE task = 'consult'),
              'authoring', 'unused') AS study
    FROM latest l JOIN attempts USING (attempt, model_id) ANTI JOIN asked USING (run, prompt_key)
    UNION ALL BY NAME
    SELECT run, model, 'unused' AS study, 1 AS share, prompt_tokens, completion_tokens,
           thinking_tokens, cached_tokens, seconds, estimated, batched, cost
    FROM _open_turns JOIN attempts USING (attempt, model_id)
)
SELECT run, model, dataset, study, task, style, count(*) AS n, sum(share) AS responses,
       sum(share * prompt_tokens) AS prompt_tokens, sum(share * completion_tokens) AS completion_tokens,
       sum(share * seconds) AS seconds,
       sum(share * _cost(s.prompt_tokens, s.completion_tokens, s.cached_tokens, batched, s.cost,
                         prompt_price, completion_price, cached_price)) AS cost,
       avg(s.completion_tokens) AS mean_completion_tokens,
       count(*) - count(s.completion_tokens) AS uncounted,
       sum(share * thinking_tokens) AS thinking_tokens, sum(share * cached_tokens) AS cached_tokens,
       count(*) FILTER (s.estimated) AS estimated
FROM spent s JOIN _run_models USING (run, model)
GROUP BY run, model, dataset, study, task, style;
