-- Where did the GPU time go? One row for each run and model, over all the run's attempts. Seconds
-- are GPU-seconds: a replica on four GPUs spends four each second, and a model on none spends none.
-- Where entries share an engine, each has its part of the work, and the first has the loads and the
-- idle time, so that the rows add up. A driver that was killed loses its last minute at most.
--
-- loads: How many times a replica began to load the weights. 0 for a model behind a server.
-- loading_seconds: From when the GPUs were taken until the engine was ready.
-- working_seconds: With at least one request in the engine.
-- idle_seconds: Loaded or closing, with no request in the engine.
CREATE OR REPLACE VIEW gpu_time AS
WITH latest AS (
    SELECT DISTINCT ON (run, attempt, since, model) * FROM _table('progress') ORDER BY time DESC
)
SELECT run, model, sum(loads)::BIGINT AS loads, sum(loading_seconds) AS loading_seconds,
       sum(working_seconds) AS working_seconds, sum(idle_seconds) AS idle_seconds
FROM latest
GROUP BY run, model;
