-- What was run, with which settings, and how far did it get? There is one row for each run.
--
-- name: The sweep's name.
-- status: The state of the latest attempt: finished, incomplete (requests failed or a model was
--   stopped), interrupted, started (still running, or killed), or removing (`deskcheck rm` was
--   stopped, and should be run again).
-- started: When the first attempt started.
-- finished: When the latest attempt ended.
-- attempts: How many times the run was started.
-- sweep: The sweep as JSON, with its defaults filled in.
-- deskcheck_version: The version of deskcheck in the latest attempt.
-- python_version: The version of Python in the sandbox, which computed the ground truth.
-- sandbox: The kind of sandbox: docker, apptainer or local.
-- models: Each model's name, engine, engine version, revision and samples, and as JSON the settings
--   that determine its responses.
-- answers: The number of rows in `results`.
-- unanswered: The number of samples with no answer yet, because the request failed or was never made.
-- prompt_tokens: The tokens sent for those answers, counting a shared prompt once. `costs` also
--   covers later stages, such as repair.
-- completion_tokens: The tokens generated for those answers, counting a shared response once.
CREATE OR REPLACE VIEW runs AS
WITH attempts AS (
    SELECT run, min(time) AS started, count(DISTINCT attempt) AS attempts, arg_max(r, time) AS latest
    FROM _table('runs') r
    GROUP BY run
), models AS (
    SELECT run, list({model: model, engine: engine, engine_version: engine_version,
                      revision: revision, samples: samples, identity: identity}
                     ORDER BY model) AS models, sum(samples) AS samples
    FROM _run_models
    GROUP BY run
), asked AS (
    SELECT run, count(*) AS questions FROM _questions GROUP BY run
), totals AS (
    SELECT run, count(*) AS answers, count(*) FILTER (verdict = 'failed') AS failed,
           -- Rounded twice, or a half would go up or down by the order of the rows.
           round(sum(prompt_tokens / coalesce(sharers, 1)), 2)::BIGINT AS prompt_tokens,
           round(sum(completion_tokens / coalesce(sharers, 1)), 2)::BIGINT AS completion_tokens
    FROM _answers
    LEFT JOIN _shared_prompts ON shared = hash(run, hash(prompt_id))
    GROUP BY run
)
SELECT run, latest.name, latest.status, started,
       CASE WHEN latest.status <> 'started' THEN latest.time END AS finished, attempts,
       latest.sweep, latest.deskcheck_version, latest.python_version, latest.sandbox, models,
       coalesce(answers, 0) AS answers, coalesce(failed, 0) AS failed,
       (coalesce(questions * samples, 0) - coalesce(totals.answers - totals.failed, 0))::BIGINT
           AS unanswered,
       prompt_tokens, completion_tokens
FROM attempts LEFT JOIN models USING (run) LEFT JOIN asked USING (run) LEFT JOIN totals USING (run);
