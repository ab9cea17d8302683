"""Problems kept in a temporary database, so that a large data set costs disk and not memory.

200,000 short programs take 2 MB of memory this way, and 180 MB in a dictionary.
It also freezes them: a file that is edited during a sweep changes nothing in that sweep.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from deskcheck.records import Example, Problem, Program

# `head` is a problem but for its inputs. Each row of `inputs` is what one row of the file gave.
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE problems (id TEXT UNIQUE, head TEXT);
CREATE TABLE inputs (id TEXT, body TEXT);
CREATE INDEX inputs_by_problem ON inputs (id);
"""
_ALL = "SELECT head, body FROM problems p CROSS JOIN inputs i USING (id) ORDER BY p.rowid, i.rowid"


class StoredProblems:
    """In the order of the file: sized, and iterable any number of times."""

    def __init__(self) -> None:
        # An empty name makes a private file that goes with the process, however that ends.
        database = sqlite3.connect("", check_same_thread=False, cached_statements=0)
        database.executescript(_SCHEMA)
        self._run, self._count = database.execute, 0

    def add(self, problem: Problem) -> bool:
        """Keep a problem, or further inputs of one. False if its id names another program."""
        key = json.dumps(problem.program.problem)
        head = json.dumps([[*vars(problem.program).values()], problem.contract, problem.statement])
        if self._run("INSERT OR IGNORE INTO problems VALUES (?, ?)", (key, head)).rowcount:
            self._count += 1
        elif self._run("SELECT head FROM problems WHERE id = ?", (key,)).fetchone() != (head,):
            return False
        body = json.dumps([problem.examples, problem.spares], default=vars)
        self._run("INSERT INTO inputs VALUES (?, ?)", (key, body))
        return True

    def ids(self) -> Iterator[str]:
        return (json.loads(key) for (key,) in self._run("SELECT id FROM problems"))

    def keep_only(self, ids: Collection[str]) -> None:
        others = "DELETE FROM problems WHERE id NOT IN (SELECT value FROM json_each(?))"
        self._count -= self._run(others, [json.dumps([*map(json.dumps, ids)])]).rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Problem]:
        for head, rows in groupby(self._run(_ALL), key=lambda row: row[0]):
            program, contract, statement = json.loads(head)
            examples, spares = map(_distinct, zip(*(json.loads(r[1]) for r in rows), strict=True))
            asked = {example.input for example in examples}
            spares = tuple(spare for spare in spares if spare.input not in asked)
            yield Problem(Program(*program), examples, spares, contract, statement)


def _distinct(groups: tuple[list[dict[str, Any]], ...]) -> tuple[Example, ...]:
    """An input that is given twice is asked once, and checked against its first stated output."""
    kept: dict[str, Example] = {}
    for example in (Example(**fields) for group in groups for fields in group):
        first = kept.setdefault(example.input, example)
        if first.output is None and example.output is not None:
            kept[example.input] = replace(first, output=example.output)
    return tuple(kept.values())
