"""What the page may ask the server. Each endpoint takes the query's parameters, as strings."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial

import duckdb

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report import screens
from deskcheck.report.answers import find_answer
from deskcheck.report.browsing.details import SERVED, add_relatives, detail, no_trace, true_trace
from deskcheck.report.browsing.weaknesses import weaknesses
from deskcheck.report.review.corrections import read_correction, store_reviews
from deskcheck.report.shell import run_choices
from deskcheck.report.viewer import lists
from deskcheck.report.viewer.live import LiveReader
from deskcheck.report.viewer.search import Search
from deskcheck.sandbox.protocol import Execute, SandboxError
from deskcheck.store.database import publish
from deskcheck.store.files import Store

_OURS = "SELECT category, line FROM _our_mistakes WHERE id = $id"
_AUDIT = """
SELECT reviewer, model, aspect, reviewed, n, precision, ci_low, ci_high,
       recall, recall_ci_low, recall_ci_high
FROM diagnosis_audit WHERE run = $run ORDER BY ALL
"""


class Endpoints:
    def __init__(self, reader: LiveReader, open_sandbox: Callable[[], Execute]) -> None:
        self._reader, self._open_sandbox = reader, open_sandbox
        self._search = Search(reader)
        self._execute: Execute | None = None
        self._store: Store | None = None
        self._opening, self._writing = threading.Lock(), threading.Lock()
        plain: dict[str, Callable[..., object]] = {
            **screens.ENDPOINTS,
            "store": run_choices,
            "choices": lists.choices,
            "program": lists.program,
        }
        self.reads: dict[str, Callable[..., object]] = {
            **{name: partial(endpoint, reader) for name, endpoint in plain.items()},
            "answers": self._answers,
            "answer": self._answer,
            "trace": self._trace,
            "programs": self._programs,
            "weaknesses": lambda run, offset="0": weaknesses(reader, run, _number(offset)),
            "unreviewed": self._unreviewed,
            "audit": lambda run: reader.rows(_AUDIT, run=run),
        }
        self.writes: dict[str, Callable[..., object]] = {"review": self._review}

    def reply(self, endpoint: Callable[..., object], given: Mapping[str, str]) -> object:
        self._reader.keep_up()
        try:
            inspect.signature(endpoint).bind(**given)
        except TypeError as error:
            raise BadInput(str(error)) from None
        for run in filter(None, map(given.get, ("run", "other_run"))):
            if run not in [row["run"] for row in run_choices(self._reader)]:
                raise BadInput(f'the store has no run "{run}"')
        return endpoint(**given)

    def pulse(self) -> Row:
        """An open page asks for this every second or two."""
        self._reader.keep_up()
        return {"version": self._reader.version, "trouble": self._reader.trouble}

    def warm_up(self) -> threading.Event:
        """Works out the latest run's first screens in the background, and then sets the event."""
        done = threading.Event()

        def work() -> None:
            with suppress(OSError, duckdb.Error, BadInput):  # the page will meet it, and say so
                for name, given in self._first_visits():
                    self.reads[name](**given)
            done.set()

        def open_sandbox() -> None:
            with suppress(SandboxError):
                self._sandbox()

        for target in (work, open_sandbox):
            threading.Thread(target=target, daemon=True).start()
        return done

    def _first_visits(self) -> Iterator[tuple[str, Row]]:
        for latest in run_choices(self._reader)[:1]:
            yield from screens.first_visits(self._reader, latest["run"])
            yield from ((name, {"run": latest["run"]}) for name in ("choices", "answers"))

    def _answers(
        self, /, run: str, search: str = "", sort: str = "", offset: str = "0", **filters: str
    ) -> Row:
        found = self._search.find(run, search)
        return lists.answers(self._reader, run, filters, found, sort, _number(offset))

    def _programs(
        self, /, run: str, search: str = "", sort: str = "", offset: str = "0", **filters: str
    ) -> Row:
        return lists.programs(self._reader, run, filters, search, sort, _number(offset))

    def _unreviewed(self, /, run: str, search: str = "", after: str = "", **filters: str) -> Row:
        while (found := self._search.find(run, search)).searched < 1:
            pass
        return lists.unreviewed(self._reader, run, filters, found, after)

    def _answer(self, id: str) -> Row:
        answer = find_answer(self._reader, id)
        shown = detail(answer, SERVED)
        add_relatives(self._reader, answer.names["run"], [(answer.row, shown)], SERVED)
        ours = self._reader.rows(_OURS, id=answer.names["id"]) if answer.diagnosis else []
        return shown | {"ours": ours[0] if ours else None}

    def _trace(self, id: str) -> Row:
        answer = find_answer(self._reader, id)
        if not (request := answer.tracing()):
            return no_trace(answer.no_trace)
        try:
            [outcome] = self._sandbox()([request])
        except SandboxError as error:
            return no_trace(str(error))
        fault = (answer.diagnosis or {}).get("step")
        return true_trace(outcome, answer.question.case.outcome, fault, SERVED)

    def _sandbox(self) -> Execute:
        with self._opening:
            self._execute = self._execute or self._open_sandbox()
            return self._execute

    def _review(
        self,
        id: str,
        reviewer: str,
        category: str,
        line: str,
        our_category: str,
        our_line: str,
        note: str = "",
    ) -> Row:
        if not reviewer.strip():
            raise BadInput("a review is stored under a name; give yours")
        cells = {"id": id, "category": category, "line": line, "note": note.strip()}
        cells |= {"our_category": our_category, "our_line": our_line}
        review = read_correction(self._reader, cells)
        with self._writing:
            if not self._store:
                store = Store(self._reader.location.root)
                publish(store)  # an older release's views would not show the review
                self._store = store
        store_reviews(self._store, [review], reviewer.strip())
        self._reader.forget()
        return {}


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 12):
        raise BadInput(f'expected a whole number, not "{text}"')
    return int(text)
