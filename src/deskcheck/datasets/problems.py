"""Problems kept in a temporary database, so that a large data set costs disk and not memory.

200,000 short programs take 2 MB of memory this way, and 180 MB in a dictionary.
It also freezes them: a file that is edited during a sweep changes nothing in that sweep.
"""

import hashlib
import json
import math
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from deskcheck.records import Case, Example, Problem, Program, Row

# `head` is a problem but for its inputs. Each row of `inputs` is what one row of the file gave.
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE problems (id TEXT UNIQUE, head TEXT, language TEXT);
CREATE TABLE inputs (id TEXT, body TEXT);
CREATE INDEX inputs_by_problem ON inputs (id);
CREATE TABLE metadata (id TEXT, calls TEXT, columns TEXT);
CREATE INDEX metadata_by_problem ON metadata (id);
"""
_ALL = "SELECT head, body FROM problems p CROSS JOIN inputs i USING (id) ORDER BY p.rowid, i.rowid"
_METADATA = "SELECT m.* FROM metadata m JOIN problems USING (id) ORDER BY m.rowid"


class Metadata:
    """The further columns of a data set's rows."""

    def __init__(self, digest: str, run: Callable[..., sqlite3.Cursor]) -> None:
        self.digest, self._run = digest, run
        self._of_problem = lru_cache(maxsize=16)(self._read)

    def of(self, case: Case) -> str | None:
        """As JSON: its own row's or, for an input that we made, what the problem's rows share."""
        by_call, shared = self._of_problem(case.program.problem)
        found = by_call.get((case.program.setup, case.input), shared)
        return json.dumps(found) if found else None

    def _read(self, problem: str) -> tuple[dict[tuple[str, str], Row], Row]:
        sql = "SELECT calls, columns FROM metadata WHERE id = ? ORDER BY rowid DESC"
        rows = [[*map(json.loads, row)] for row in self._run(sql, [json.dumps(problem)])]
        first = rows[-1][1] if rows else {}
        shared = {k: v for k, v in first.items() if all(own.get(k) == v for _, own in rows)}
        return {tuple(call): own for calls, own in rows for call in calls}, shared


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
        about = problem.contract, problem.statement, problem.only_effects
        head = json.dumps([[*vars(problem.program).values()], *about])
        row = key, head, problem.program.language
        if self._run("INSERT OR IGNORE INTO problems VALUES (?, ?, ?)", row).rowcount:
            self._count += 1
        elif self._run("SELECT head FROM problems WHERE id = ?", (key,)).fetchone() != (head,):
            return False
        body = json.dumps([problem.examples, problem.spares], default=vars)
        self._run("INSERT INTO inputs VALUES (?, ?)", (key, body))
        calls = [(e.setup or problem.program.setup, e.input) for e in problem.examples]
        columns = json.dumps(_as_json(problem.metadata), sort_keys=True)
        self._run("INSERT INTO metadata VALUES (?, ?, ?)", (key, json.dumps(calls), columns))
        return True

    def metadata(self) -> Metadata | None:
        hashed, found = hashlib.blake2b(digest_size=10), False
        for row in self._run(_METADATA):
            hashed.update(json.dumps(row).encode())
            found |= row[-1] != "{}"
        return Metadata(hashed.hexdigest(), self._run) if found else None

    def language_of(self, id: str) -> str | None:
        found = self._run("SELECT language FROM problems WHERE id = ?", [json.dumps(id)]).fetchone()
        return found[0] if found else None

    def languages(self) -> tuple[str, ...]:
        return tuple(
            name for (name,) in self._run("SELECT DISTINCT language FROM problems ORDER BY 1")
        )

    def ids(self) -> Iterator[str]:
        return (json.loads(key) for (key,) in self._run("SELECT id FROM problems"))

    def keep_only(self, ids: Collection[str]) -> None:
        others = "DELETE FROM problems WHERE id NOT IN (SELECT value FROM json_each(?))"
        self._count -= self._run(others, [json.dumps([*map(json.dumps, ids)])]).rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Problem]:
        for head, rows in groupby(self._run(_ALL), key=lambda row: row[0]):
            program, *about = json.loads(head)
            examples, spares = map(_distinct, zip(*(json.loads(r[1]) for r in rows), strict=True))
            asked = {example.input for example in examples}
            spares = tuple(spare for spare in spares if spare.input not in asked)
            yield Problem(Program(*program), examples, spares, *about)


def _as_json(value: Any) -> Any:
    """What JSON has no word for, as a date or NaN, becomes text or null."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    plain = value is None or isinstance(value, int | float)
    return value if plain else str(value).encode(errors="backslashreplace").decode()


def _distinct(groups: tuple[list[dict[str, Any]], ...]) -> tuple[Example, ...]:
    """An input that is given twice is asked once, and checked against its first stated output."""
    kept: dict[tuple[str, str], Example] = {}
    for example in (Example(**fields) for group in groups for fields in group):
        first = kept.setdefault(call := (example.setup, example.input), example)
        if first.output is None and example.output is not None:
            kept[call] = replace(first, output=example.output)
    return tuple(kept.values())
