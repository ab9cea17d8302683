"""`deskcheck diagnose`: diagnoses reasoning that was made elsewhere, with no Ray or Prefect."""

import argparse
import gc
import itertools
import json
import multiprocessing
import signal
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import TYPE_CHECKING

from deskcheck import terminal
from deskcheck.datasets.files import open_text
from deskcheck.diagnosis import Diagnosis, diagnose_script
from deskcheck.diagnosis.reader import shortfall
from deskcheck.diagnosis.reader.prompt import request, windows
from deskcheck.diagnosis.reader.replies import Replies, claims_in, is_in_form
from deskcheck.diagnosis.records import unknown
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.records import Completion
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.pool import cores
from deskcheck.sandbox.protocol import SandboxError, SandboxKind

if TYPE_CHECKING:
    from deskcheck.workers.engines.in_process import InProcess

_MAX_WORKERS = 16
_ROWS_AHEAD = 64  # for each worker, so that one slow program idles none of the others
_SHOWN = (
    *("category", "subcategory", "line", "statement_kind"),
    *("evidence", "method", "confidence", "explains"),
)


@dataclass(frozen=True)
class _Result:
    id: object
    diagnosis: Diagnosis
    fault: str | None = None  # completes "N lines ..."
    replies: tuple[Completion, ...] = ()  # the reader's


def run(arguments: argparse.Namespace) -> int:
    size, kind = min(cores(), _MAX_WORKERS), arguments.sandbox
    window: deque[Future[_Result]] = deque()
    faults: Counter[str] = Counter()
    read: Counter[str] = Counter(replies=0, cut_off=0, unreadable=0)

    def print_next() -> None:
        result = window.popleft().result()
        faults.update(filter(None, [result.fault]))
        for reply in result.replies:
            cut_off = reply.finish == "length"
            read.update(
                replies=1, cut_off=cut_off, unreadable=not (cut_off or is_in_form(reply.text))
            )
        fields = asdict(result.diagnosis)
        print(json.dumps({"id": result.id} | {name: fields[name] for name in _SHOWN}), flush=True)

    lines = _lines(arguments.traces)
    first = list(itertools.islice(lines, 1))  # so that a wrong file loads no model
    with ExitStack() as stack:
        # Processes, not threads: reading the reasoning takes as long as running the programs.
        pool = ProcessPoolExecutor(size, multiprocessing.get_context("fork"), _leave_ctrl_c)
        stack.callback(pool.shutdown, cancel_futures=True)
        try:
            pool.submit(_check_sandbox, kind).result()  # this forks them all, before any thread
            reader = None
            if arguments.reader or arguments.base_url or arguments.settings:
                reader = stack.enter_context(_reader(arguments))
            threads = ThreadPoolExecutor(size + (reader.slots if reader else size))
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            for where, line in itertools.chain(first, lines):
                window.append(threads.submit(_handled, where, line, reader, pool, kind))
                while window and (window[0].done() or len(window) > size * _ROWS_AHEAD):
                    print_next()
            while window:
                print_next()
        except BrokenProcessPool:
            raise BrokeOff("a worker process was killed; the lines printed so far stand") from None
    if warning := shortfall(**read):
        terminal.say(f"Warning: {warning}")
    if faults:
        raise BrokeOff("; ".join(f"{n:,} lines {fault}" for fault, n in faults.most_common(3)))
    return 0


def _reader(arguments: argparse.Namespace) -> "InProcess":
    from deskcheck.cli.reader import reader_from  # slow to import

    if not arguments.reader:
        raise BadInput("--base-url and --set describe a reader; name it with --reader")
    return reader_from(arguments.reader, arguments.base_url, arguments.settings)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """A bad line stops nothing, but a file of nothing else is the wrong file."""
    held: list[tuple[str, str]] = []
    usable = False
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                held.append((f"{path.name}, line {number}", line))
                if usable := usable or ('"code"' in line and '"trace"' in line):
                    yield from held
                    held.clear()
    if held:
        raise BadInput(f'{path}: no line is a JSON object with "id", "code" and "trace"')


def _handled(
    where: str, line: str, reader: "InProcess | None", pool: ProcessPoolExecutor, kind: SandboxKind
) -> _Result:
    try:
        row = json.loads(line.lstrip("\ufeff"), strict=False, parse_constant=str)
    except (ValueError, RecursionError) as error:
        return _Result(None, unknown(f"{where}: not valid JSON ({error})."))
    if not isinstance(row, dict):
        return _Result(None, unknown(f"{where}: expected an object with id, code and trace."))
    name, code, trace = (row.get(field) for field in ("id", "code", "trace"))
    if not (isinstance(code, str) and isinstance(trace, str)):
        field = "trace" if isinstance(code, str) else "code"
        return _Result(name, unknown(f'{where}: "{field}" is missing or is not text.'))
    replies: dict[tuple[int, int], Completion] = {}
    for part in windows(trace) if reader else ():
        assert reader
        replies[part] = reply = reader.complete([request(code, "", trace, part)], seed=0)
        if reply.finish == "failed":
            found = unknown(f"The request to the reader failed: {reply.error}")
            return _Result(name, found, "are `unknown` as a request to the reader failed")
    texts = [(part, reply.text) for part, reply in replies.items()]
    result = pool.submit(_diagnosed, code, trace, texts, kind).result()
    return replace(result, id=name, replies=tuple(replies.values()))


@cache
def _sandbox(kind: SandboxKind) -> Sandbox:
    """The worker's own, closed as the worker ends."""
    gc.freeze()  # a trace is many small objects, and each collection would walk the imports too
    gc.set_threshold(20_000)
    sandbox = open_sandbox(kind)
    Finalize(None, sandbox.close, exitpriority=0)
    return sandbox


def _leave_ctrl_c() -> None:
    """To the main process, which ends the workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _check_sandbox(kind: SandboxKind) -> None:
    _sandbox(kind)


def _diagnosed(code: str, trace: str, replies: Replies, kind: SandboxKind) -> _Result:
    execute = _sandbox(kind).execute
    try:
        return _Result(None, diagnose_script(code, trace, execute, claims_in(replies, trace)))
    except SandboxError:
        raise
    except Exception as error:  # it must not cost the other lines
        found = unknown(f"A fault in deskcheck: {error!r:.200}")
        return _Result(None, found, "are `unknown` through a fault in deskcheck")
