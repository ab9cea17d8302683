"""The Prefect flow `eval`: one attempt at a sweep."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from deskcheck.errors import BrokeOff, interruptions_restored
from deskcheck.flows import prefect_private
from deskcheck.flows.stages import Stages
from deskcheck.pipeline.ask_again import list_retakes, spoiled
from deskcheck.pipeline.budget import Budget
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.runs import Run
from deskcheck.report.document import write_report
from deskcheck.report.summary import summary
from deskcheck.report.tracking import check_trackers, track
from deskcheck.store import database
from deskcheck.store.compaction import compacting
from deskcheck.store.files import Store
from deskcheck.store.health import set_aside_damaged
from deskcheck.store.leases import leased
from deskcheck.store.lock import exclusive
from deskcheck.workers import engines
from deskcheck.workers.engines.garbled import garbled_by_release
from deskcheck.workers.preflight import LoadedSweep, load_sweep
from deskcheck.workers.runtime import Runtime, start_runtime

Log = Callable[[str], None]

_PASSES = 2  # the second does again the work of files that were damaged during the first


@dataclass(frozen=True)
class RunResult:
    run: str
    summary: str
    faults: list[str]

    def check(self) -> None:
        if self.faults:
            raise BrokeOff("the run is incomplete:\n  " + "\n  ".join(self.faults))


@dataclass
class _Prepared:
    """What a run works with, and then how it ended."""

    loaded: LoadedSweep
    store: Store
    runtime: Runtime
    echo: Log
    artifacts: bool
    result: RunResult | None = None


# A flow's parameters are sent to the server, so what a command has already opened travels here.
_prepared: ContextVar[_Prepared | None] = ContextVar("prepared", default=None)


@flow(name="eval", persist_result=False)
def evaluate(
    sweep: str | None = None,
    store: str = "results",
    limit: int | None = None,
    ask_again: str | list[str] | None = None,
) -> str:
    """Runs or resumes a sweep, and returns the run's id.

    Args:
        sweep: The sweep's YAML file, as the worker sees it, or a shipped sweep's name.
            Left out, the starter sweep.
        store: The folder or s3:// URL that holds the results.
        limit: How many programs to take from each data set. Left out, as the sweep says.
        ask_again: Models whose spoiled answers are asked again or, if none is recognised, all
            their answers.
    """
    logger, given = get_run_logger(), _prepared.get()

    def log(message: str) -> None:
        logger.info(message)
        if given:
            given.echo(message)

    with ExitStack() as stack:
        stack.enter_context(prefect_private.outliving_the_lease(log))
        if not (work := given):
            names = [ask_again] if isinstance(ask_again, str) else ask_again or []
            loaded = load_sweep(Path(sweep) if sweep else None, store, limit, ask_again=names)
            check_trackers(loaded.sweep.track)
            opened = Store(store)
            work = _Prepared(
                loaded, opened, stack.enter_context(start_runtime(loaded, log)), log, True
            )
        stack.enter_context(leased(work.store, "write", log))
        work.result = attempt(work.loaded, work.store, work.runtime, log, work.artifacts)
    work.result.check()
    return work.result.run


def evaluate_prepared(
    loaded: LoadedSweep, store: Store, runtime: Runtime, echo: Log, artifacts: bool
) -> RunResult:
    """The flow, for a caller that started Ray beside Prefect's server, and shows the log itself."""
    work = _Prepared(loaded, store, runtime, echo, artifacts)
    token = _prepared.set(work)
    try:
        evaluate(
            str(loaded.path) if loaded.path else None,
            str(store.location),
            loaded.sweep.limit,
            list(loaded.ask_again) or None,
        )
    except Exception as error:
        if not work.result:
            raise
        if not work.result.faults:
            echo(f"the results are stored, but Prefect could not be told: {error}")
    finally:
        _prepared.reset(token)
    assert work.result
    return work.result


def work_in(directory: str) -> dict[str, str]:
    """The deployments' pull step, in place of Prefect's `set_working_directory`.

    Prefect imports a flow with the working folder first on the path, where a `deskcheck.py` or a
    `ray.py` would win. To find this step it imports this module, while still in an empty folder.
    """
    os.chdir(directory)
    return {"directory": directory}


def attempt(
    loaded: LoadedSweep, store: Store, runtime: Runtime, log: Log, artifacts: bool
) -> RunResult:
    """Call it inside a flow."""
    sweep = loaded.sweep
    recipes = [part.recipe for part in runtime.parts]
    models = tuple(engines.located(one.model) for one in runtime.models.values())
    resolved = sweep.model_copy(update={"models": models})
    settings = resolved.model_dump(mode="json")
    run = Run(
        store, sweep.name, recipes, runtime.run_models.values(), settings, runtime.environment
    )
    log(f"run {run.id}, in {store.location}")
    with exclusive(store.location, run.id, lambda: log("waiting for another attempt at this run")):
        set_aside_damaged(store, log)
        run.start()
        try:
            database.publish(store)
            list_retakes(run, loaded.ask_again, garbled_by_release, log)
            budget = Budget.of(run, sweep.token_budget, sweep.cost_budget)
            with compacting(store), closing(budget):
                control = Control(budget, log)
                for _ in range(_PASSES):
                    faults = Stages(sweep, run, runtime, control).run(bars=artifacts)
                    # DuckDB verifies no checksums, so no score is shown before this has.
                    if not set_aside_damaged(store, log):
                        break
                    run.start()
                else:
                    faults.append("files keep being damaged; check the store's disk")
        except BaseException:
            with suppress(OSError):
                run.mark("interrupted")
            raise
        faults += _failures(run)
        run.mark("incomplete" if faults else "finished")
    # The table is piped to files and kept by Prefect, away from the error that follows it.
    warning = "The run is incomplete, so these figures may be too.\n\n" if faults else ""
    warning += "".join(f"{line}\n\n" for line in spoiled(run, garbled_by_release))
    result = RunResult(run.id, warning + summary(store.location, run.id), faults)
    report = _report(store, run.id, runtime, log)
    if sweep.track:
        failure = "the metrics could not be logged; the next run tries again"
        _optional_task("track", lambda: track(store, run.id, sweep.track, log), failure, log)
    if artifacts:
        log(result.summary)
        with suppress(Exception):  # the results are safe in the store, with or without the server
            create_markdown_artifact(result.summary, "results", f"Run {run.id} of {sweep.name}")
            if report:
                create_link_artifact(report, f"The report of run {run.id}", "report")
    return result


def _report(store: Store, run: str, runtime: Runtime, log: Log) -> str | None:
    """The report's URL."""
    name = f"reports/{run}.html"

    def write() -> None:
        store.write_bytes(name, write_report(store.location, run, runtime.pool.execute).encode())

    failure = "the report could not be written; `deskcheck report` tries again"
    if not _optional_task("report", write, failure, log):
        return None
    path = f"{store.location}/{name}"
    log(f"report: {path}")
    return Path(path).as_uri() if store.location.local else path


def _optional_task(name: str, work: Callable[[], object], failure: str, log: Log) -> bool:
    """Whether it succeeded. The results are whole without it."""
    as_task = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    try:
        as_task(interruptions_restored()(work))()
    except Exception as error:
        log(f"{failure}: {error!r}")
        return False
    return True


def _failures(run: Run) -> list[str]:
    count, cause = run.failures()
    if not count:
        return []
    return [
        f"{count:,} requests failed; they count in no accuracy, and the next run asks them again. "
        f"The commonest cause: {cause}"
    ]
