-- What was run, with what, and how far did it get? One row for each run.
--
-- name: The sweep's name.
-- status: Of the latest attempt: finished, incomplete (requests failed or a model was stopped),
--   interrupted, started (still going, or killed), or removing (`deskcheck rm` was stopped; run it
--   again).
-- started: When the first attempt started.
-- finished: When the latest attempt ended.
-- attempts: How many times the run was started.
-- sweep: The sweep as JSON, with its defaults filled in.
-- deskcheck_version: The version of deskcheck in the latest attempt.
-- python_version: The version of Python in the sandbox, which the truth comes from.
-- sandbox: docker, apptainer or local.
-- models: For each model: its name, engine, engine version, revision, samples, and as JSON all
--   that determines its responses.
-- answers: Rows in `results`.
-- unanswered: Samples of the run's questions with no answer yet: failed, or never asked.
-- prompt_tokens: Tokens sent for those answers, a shared prompt once. `costs` has the later stages.
-- completion_tokens: Tokens written for those answers, a shared response once.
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
