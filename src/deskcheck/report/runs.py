"""What was run, how far it is and what it took, for the page and for `deskcheck status`.

The views do as much work for one run as for all, so each is asked once and its rows are shared out.
"""

import socket
import time
from collections.abc import Sequence

from deskcheck.errors import BadInput
from deskcheck.pipeline.runs import HEARTBEAT_SECONDS
from deskcheck.records import Row
from deskcheck.report.reader import Reader
from deskcheck.store.location import Location
from deskcheck.store.lock import is_held

PROGRESS = """
WITH latest AS (SELECT arg_max(attempt, time) AS attempt FROM _table('runs') WHERE run = $run)
SELECT DISTINCT ON (model) model, host, pid, done, known, failed, plans_left, seconds_left,
       replicas, epoch(time) AS heard, g.* EXCLUDE (run, model)
FROM _table('progress') JOIN latest USING (attempt) JOIN gpu_time g USING (run, model)
ORDER BY model, time DESC
"""
_SILENT_SECONDS = 2.5 * HEARTBEAT_SECONDS
_RUNS = """
SELECT run, name, status, epoch(started) AS started, epoch(finished) AS finished, attempts,
       deskcheck_version, python_version, sandbox, answers, failed, unanswered,
       [{model: m.model, engine: m.engine, engine_version: m.engine_version,
         revision: m.revision, samples: m.samples} FOR m IN coalesce(models, [])] AS models
FROM runs ORDER BY started DESC, run
"""
_SPENDING = """
SELECT run, model, prompt_tokens, completion_tokens, cost, estimated,
       loading_seconds, working_seconds, idle_seconds
FROM (SELECT run, model, round(sum(prompt_tokens))::BIGINT AS prompt_tokens,
             round(sum(completion_tokens))::BIGINT AS completion_tokens, sum(cost) AS cost,
             sum(estimated) > 0 AS estimated
      FROM costs GROUP BY run, model)
FULL JOIN gpu_time USING (run, model)
ORDER BY run, model
"""
_PLANS = "SELECT dataset, study FROM _run_plans WHERE run = $run AND about IS NULL ORDER BY ALL"
_EXCLUSIONS = """
SELECT dataset, study, reason, count(*) AS n FROM exclusions WHERE run = $run
GROUP BY ALL ORDER BY n DESC, dataset, study, reason LIMIT 50
"""


def driver_lives(location: Location, run: str, progress: Sequence[Row]) -> bool:
    """Its lock is the proof. Another machine's may not show, so there its last report counts."""
    if is_held(location, run):
        return True
    if not progress or (location.local and progress[0]["host"] == socket.gethostname()):
        return False
    return bool(time.time() - progress[0]["heard"] < _SILENT_SECONDS)


def every_run(reader: Reader) -> list[Row]:
    """The latest first. A run that has not ended is `running` or `stopped`, and has `progress`."""

    def with_progress(run: Row) -> Row:
        if run["status"] != "started":
            return run
        progress = reader.rows(PROGRESS, run=run["run"])
        lives = driver_lives(reader.location, run["run"], progress)
        return {**run, "status": "running" if lives else "stopped", "progress": progress}

    return [with_progress(run) for run in reader.rows(_RUNS)]


def one_run(reader: Reader, run: str) -> Row:
    """Its row of `runs`."""
    for row in reader.rows(_RUNS):
        if row["run"] == run:
            return row
    raise BadInput(f'the store has no run "{run}"')


def about(reader: Reader, run: str) -> Row:
    return {
        **one_run(reader, run),
        "plans": reader.rows(_PLANS, run=run),
        "other_runs": len(reader.rows(_RUNS)) - 1,
        "exclusions": reader.rows(_EXCLUSIONS, run=run),
    }


def spending(reader: Reader, run: str | None = None) -> list[Row]:
    """By run and model."""
    return [row for row in reader.rows(_SPENDING) if run in (None, row["run"])]
