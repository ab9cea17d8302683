"""What the tests of `rm` and `merge` share: a store's figures, and a command that is killed."""

import hashlib
import multiprocessing
import os
import signal
import time
from pathlib import Path

from deskcheck.cli import main
from deskcheck.store import database
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.store.schema import TABLES
from tests.support import problem, run_study, tag

VIEWS = ("results", "accuracy", "costs", "runs", "questions", "traces")


def programs(*numbers):
    return [problem(f"p{n}", f"def f(n): return n + {n}", "1") for n in numbers]


def half_right(asked):
    expected = asked.question.expected
    return f"so {tag(expected if int(expected) % 2 else -1)}"


def sweep(store, execute, numbers, models, **more):
    """Gives the run's id. `models` are names, or else map names to scripts."""
    models = models if isinstance(models, dict) else dict.fromkeys(models, half_right)
    run_study(store, execute, "output", programs(*numbers), models, **more).close()
    return query(store, "SELECT arg_max(run, time) FROM _table('runs')")[0][0]


def query(store, sql):
    return [tuple(row.values()) for row in database.fetch(Location.of(store), sql)]


def figures(store, views=VIEWS):
    """By run and then by view."""
    found = {}
    with database.connect_for(Location.of(store), " ".join(views)) as connection:
        for view in views:
            for run, *row in connection.execute(f"SELECT run, * FROM {view}").fetchall():
                row = [
                    round(value, 7) + 0.0 if isinstance(value, float) else value for value in row
                ]
                found.setdefault(run, {}).setdefault(view, []).append(repr(row))
    return {run: {view: sorted(rows) for view, rows in its.items()} for run, its in found.items()}


def sizes(store):
    """How many rows each table has, counting any that stand twice."""
    sql = " UNION ALL ".join(f"SELECT '{t}' AS name, count(*) FROM _table('{t}')" for t in TABLES)
    return {table: rows for table, rows in query(store, sql) if rows}


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and hashlib.md5(path.read_bytes()).digest()
        for path in Path(folder).rglob("*")
    }


def copy(store, to):
    source, target = Store(store, create=False), Store(to)
    for table in TABLES:
        for stem in source.stems(table):
            name = source.name_of(table, stem)
            target.write_bytes(name, source.read_bytes(name))
    return to


def killed_at(operation, *arguments):
    """Runs a command, which gets SIGKILL before that write or deletion. False if it ended first."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "deskcheck.cli.commands.rm"])
    given = operation, list(map(str, arguments)), dict(os.environ)
    process = context.Process(target=_until_killed, args=given)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _until_killed(operation, arguments, environment):
    os.environ.update(environment)
    time.sleep = lambda _: None
    left = iter(range(operation))

    def counted(method):
        def once(*given):
            if next(left, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*given)

        return once

    Store.creating, Store.delete = counted(Store.creating), counted(Store.delete)
    raise SystemExit(main(arguments))
