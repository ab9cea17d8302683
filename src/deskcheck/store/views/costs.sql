-- What did each model cost in tokens, time and money? A response that serves several questions is
-- split evenly among them, so a run's rows add up to its total. A response that two runs share counts
-- in both. Responses count as soon as they are stored, so the figures are complete even for a model
-- that was stopped.
--
-- model: The model that did the work. In judge and read rows, this is the judge or the reader.
-- dataset: The data set's name in the sweep. NULL in rows that do not belong to a study.
-- study: The study that asked, or one of repair, judge, read, authoring and unused. authoring covers
--   programs that the model wrote for a study, and counts in the run that first requested them.
--   unused covers what was paid for but gave no answer: replies that broke off or were withheld, and
--   unfinished dialogues.
-- task: What was asked. NULL in rows that do not belong to a study.
-- style: The prompt style. NULL in rows that do not belong to a study.
-- responses: The number of responses paid for. It is less than n if questions share responses.
-- seconds: The sum of the requests' durations. Requests overlap, so this is neither wall time nor GPU
--   time.
-- cost: The cost at the prices set for the model in the sweep, in their currency, or else in dollars
--   at the vendor's prices on the day. Batch requests count at half price. NULL if no prices are
--   known.
-- mean_completion_tokens: The mean length of a response, regardless of how many questions share it.
-- uncounted: The number of answers with no token counts. They are missing from the tokens and the
--   cost.
-- cached_tokens: How many of prompt_tokens came from the server's cache, if the server reports that.
-- estimated: The number of answers whose tokens were estimated from their length, because the server
--   reported none.
CREATE OR REPLACE VIEW costs AS
WITH replies AS MATERIALIZED (
    -- Millions of rows are matched, so numbers stand in for their names.
    SELECT hash(model_id) AS answerer, hash(prompt_id) AS asking, sample_index, serial,
           hash(attempt) AS payment, prompt_tokens, completion_tokens, thinking_tokens,
           cached_tokens, seconds, estimated, batched, cost
    FROM _table('responses') WHERE finish <> 'failed'
), repeated AS MATERIALIZED (
    -- A response that was asked again or restated, or that compaction has in two files just now.
    SELECT answerer, asking, sample_index FROM replies GROUP BY ALL HAVING count(*) > 1
), latest AS NOT MATERIALIZED (
    FROM replies ANTI JOIN repeated USING (answerer, asking, sample_index)
    UNION ALL
    (SELECT DISTINCT ON (answerer, asking, sample_index) *
     FROM replies SEMI JOIN repeated USING (answerer, asking, sample_index) ORDER BY serial DESC)
), asked AS MATERIALIZED (
    SELECT run, ltrim(study, ':') AS study, hash(prompt_id) AS asking,
           if(about IS NULL, dataset, NULL) AS dataset, if(about IS NULL, task, NULL) AS task,
           if(about IS NULL, style, NULL) AS style,
           if(_asks_another(study), details ->> 'judge', about) AS payer
    FROM _table('questions') JOIN _run_plans USING (plan)
), shared AS (
    SELECT hash(run, payer, asking) AS bill, count(*) AS sharers
    FROM asked GROUP BY bill HAVING sharers > 1
), attempts AS (
    SELECT run, hash(attempt) AS payment, hash(model_id) AS answerer, min(model) AS model
    FROM (SELECT DISTINCT run, attempt FROM _table('runs')) JOIN _run_models USING (run)
    GROUP BY ALL
), models AS (
    SELECT run, model, samples, hash(model_id) AS answerer FROM _run_models
), spent AS (
    SELECT run, model, dataset, study, task, style, 1 / coalesce(sharers, 1) AS share, l.*
    FROM latest l JOIN models USING (answerer) JOIN asked USING (run, asking)
    LEFT JOIN shared ON bill = hash(run, payer, asking)
    WHERE sample_index < if(payer IS NULL, samples, 1) AND coalesce(payer, model) = model
    UNION ALL BY NAME
    SELECT run, model, 1 AS share, l.*,
           if(asking IN (SELECT hash(prompt_id) FROM _table('questions') WHERE task = 'consult'),
              'authoring', 'unused') AS study
    FROM latest l JOIN attempts USING (payment, answerer)
    WHERE hash(run, asking) NOT IN (SELECT hash(run, asking) FROM asked)
    UNION ALL BY NAME
    SELECT run, model, 'unused' AS study, 1 AS share, prompt_tokens, completion_tokens,
           thinking_tokens, cached_tokens, seconds, estimated, batched, cost
    FROM _open_turns JOIN attempts ON payment = hash(attempt) AND answerer = hash(model_id)
), summed AS (
    SELECT run, model, dataset, study, task, style, batched, count(*) AS n, sum(share) AS responses,
           sum(share * prompt_tokens) AS sent, sum(share * completion_tokens) AS written,
           sum(share * thinking_tokens) AS thought, sum(share * cached_tokens) AS cached,
           sum(share * seconds) AS seconds, sum(share * cost) AS listed,
           sum(completion_tokens) AS lengths, count(completion_tokens) AS counted,
           count(*) FILTER (estimated) AS estimated
    FROM spent
    GROUP BY ALL
)
SELECT run, model, dataset, study, task, style, sum(n)::BIGINT AS n, sum(responses) AS responses,
       sum(sent) AS prompt_tokens, sum(written) AS completion_tokens, sum(seconds) AS seconds,
       sum(_cost(sent, written, cached, batched, listed,
                 prompt_price, completion_price, cached_price)) AS cost,
       sum(lengths) / sum(counted) AS mean_completion_tokens,
       sum(n - counted)::BIGINT AS uncounted, sum(thought) AS thinking_tokens,
       sum(cached) AS cached_tokens, sum(estimated)::BIGINT AS estimated
FROM summed JOIN _run_models USING (run, model)
GROUP BY run, model, dataset, study, task, style;
