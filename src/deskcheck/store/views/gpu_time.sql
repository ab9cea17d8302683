-- Where did the GPU time go? There is one row for each run and model, summed over all attempts at the
-- run. Times are in GPU-seconds, so a replica on four GPUs uses four per second, and a model without
-- a GPU uses none. If several model entries share an engine, each gets its part of the working time,
-- and the first gets the loading and idle time, so that the rows add up. If deskcheck was killed, at
-- most the last minute is missing.
--
-- loads: How many times a replica started loading the weights. 0 for a model behind a server.
-- loading_seconds: The time from reserving the GPUs until the engine was ready.
-- working_seconds: The time during which the engine had at least one request.
-- idle_seconds: The time during which the engine was loaded or shutting down, and had no request.
CREATE OR REPLACE VIEW gpu_time AS
WITH latest AS (
    SELECT DISTINCT ON (run, attempt, since, model) * FROM _table('progress') ORDER BY time DESC
)
SELECT run, model, sum(loads)::BIGINT AS loads, sum(loading_seconds) AS loading_seconds,
       sum(working_seconds) AS working_seconds, sum(idle_seconds) AS idle_seconds
FROM latest
GROUP BY run, model;
