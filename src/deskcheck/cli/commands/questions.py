"""`deskcheck questions`: a sweep's questions as a data set, with no model, Ray or Prefect."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import pyarrow as pa

from deskcheck import datasets, terminal
from deskcheck.pipeline.building import build, without_models
from deskcheck.pipeline.work import Part, parts_of
from deskcheck.records import Program, Row
from deskcheck.registry import FILES, adopt
from deskcheck.report.export import dataset, folder, layouts
from deskcheck.report.export.destination import local_path
from deskcheck.report.export.splits import Kinship, Shares
from deskcheck.sandbox.pool import cores
from deskcheck.sandbox.processes import SandboxProcesses
from deskcheck.sandbox.protocol import Execute, Map
from deskcheck.store.database import connect_for, fetch, publish, stream
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.studies import worked
from deskcheck.sweep import QuestionSweep, read_question_sweep, shipped
from deskcheck.sweep.overrides import Overrides

_QUESTIONS = "FROM questions WHERE run = $run"
_EXCLUDED = """
SELECT dataset, study, reason, count(*) AS n FROM exclusions WHERE run = $run GROUP BY ALL
"""


def run(arguments: argparse.Namespace) -> int:
    layout, shares = layouts.LAYOUTS[arguments.layout], Shares.read(arguments.split)
    out = local_path(arguments.out, Location.of(arguments.store) if arguments.store else None)
    order = dataset.Order(out, shares, layout, bool(layout.columns) and not arguments.split)
    with folder.locked(out):  # a folder that will not do is refused before hours of work
        folder.check(out, list(layout.columns) if layout.columns else None, shares)
    sweep = _sweep(arguments)
    parts = without_models(parts_of(sweep), terminal.say)
    with ExitStack() as stack:
        store = Store(
            arguments.store or stack.enter_context(tempfile.TemporaryDirectory(prefix="deskcheck-"))
        )
        size, prepare = arguments.workers or cores(), partial(adopt, dict(FILES))
        pool = stack.enter_context(
            SandboxProcesses(sweep.sandbox, sweep.limits.to_limits(), size, prepare)
        )
        environment = pool.environment()
        terminal.say(f"sandbox: {environment.kind}, Python {environment.python}")
        if environment.fallback_reason:
            terminal.say(f"Docker is not used: {environment.fallback_reason}")
        parts = [part.within(pool.execute) for part in parts]
        run_id = build(store, sweep, parts, environment, pool.map, terminal.say)
        if arguments.store:
            publish(store)
        rows: Iterable[Row] = stream(store.location, _QUESTIONS, run=run_id)
        if layout.columns:
            rows = layouts.for_trainer(rows)
        if arguments.layout == "sft":
            wordings = _wordings(parts)
            rows = layouts.with_completions(rows, wordings, arguments.max_characters, pool.map)
        excluded = Counter(
            {
                (row["dataset"], row["study"], row["reason"]): row["n"]
                for row in fetch(store.location, _EXCLUDED, run=run_id)
            }
        )
        tally = dataset.write(
            order,
            rows,
            _view_schema(store.location),
            _programs(sweep, parts, pool.map),
            {e.name: e.format for e in sweep.datasets if _is_public(e)},
            {part.recipe.dataset for part in parts if not part.data},
            excluded,
        )
    if tally.left_out:
        print(f"{dataset.left_out_table(tally.left_out)}\n")
    for split, count in tally.written.most_common():
        noun = "question" + "s" * (count != 1)
        print(
            terminal.printable(f"Wrote {count:,} {noun} to {folder.file_of(out, split)}"),
            flush=True,
        )
    for note in tally.notes(order):
        terminal.say(note)
    return 0


def _sweep(arguments: argparse.Namespace) -> QuestionSweep:
    overrides = Overrides(
        datasets=arguments.datasets, studies=arguments.studies, settings=arguments.settings
    )
    path = arguments.sweep
    if path is None and not overrides.name_the_work:
        path = shipped.SWEEPS / "starter-cpu.yaml"
    sweep = read_question_sweep(path and shipped.find_sweep(path), overrides)
    flags = {"limit": arguments.limit, "sandbox": arguments.sandbox}
    return sweep.model_copy(update={key: value for key, value in flags.items() if value})


def _wordings(parts: Iterable[Part]) -> layouts.Wordings:
    found = {part.recipe.study: worked.wordings(part.recipe.options) for part in parts}
    for study, styles in found.items():
        if set(styles.values()) == {worked.BARE}:
            terminal.say(
                f"warning: the style of {study} asks for no explanation, so its completions hold "
                f"only the answer; for worked ones, add --set 'studies.{study}.styles=[cot]'"
            )
    return found


def _view_schema(location: Location) -> pa.Schema:
    query = "FROM questions LIMIT 0"
    with connect_for(location, query) as connection:
        return connection.sql(query).to_arrow_reader().schema


def _is_public(entry: datasets.DatasetEntry) -> bool:
    return isinstance(entry.resolved_format.origin, datasets.Download)


def _programs(sweep: QuestionSweep, parts: Iterable[Part], map: Map) -> Iterator[Kinship]:
    """Whole data sets, so that neither a limit nor its seed decides which relative comes first."""
    loaded = {part.recipe.dataset: part.data for part in parts}
    for entry in sweep.datasets:
        data = loaded.get(entry.name)
        if data is None or sweep.limit or entry.limit or entry.ids:
            whole = entry.model_copy(update={"limit": None, "ids": None})
            data = datasets.load(whole, limits=sweep.limits.to_limits())
        yield from map(_kinship, (problem.program for problem in data.problems))


def _kinship(program: Program, execute: Execute) -> Kinship:
    return Kinship.of(program)
