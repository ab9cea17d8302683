"""`deskcheck diagnose`: diagnoses reasoning that was made elsewhere, with no Ray or Prefect."""

import argparse
import gc
import json
import multiprocessing
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path

from deskcheck.datasets.files import open_text
from deskcheck.diagnosis import Diagnosis, diagnose_script
from deskcheck.diagnosis.records import unknown
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.pool import cores
from deskcheck.sandbox.protocol import SandboxError, SandboxKind

_MAX_WORKERS = 16
_ROWS_AHEAD = 64  # for each worker, so that one slow program idles none of the others
_SHOWN = ("category", "subcategory", "line", "statement_kind", "evidence", "method", "confidence")


def run(arguments: argparse.Namespace) -> int:
    size = min(cores(), _MAX_WORKERS)
    # Processes, not threads: reading the reasoning takes as long as running the programs.
    pool = ProcessPoolExecutor(size, multiprocessing.get_context("fork"))
    window: deque[Future[tuple[str, bool]]] = deque()
    faults = 0

    def print_next() -> None:
        nonlocal faults
        line, fault = window.popleft().result()
        faults += fault
        print(line, flush=True)

    try:
        for where, line in _lines(arguments.traces):
            window.append(pool.submit(_diagnosed, where, line, arguments.sandbox))
            while window and (window[0].done() or len(window) > size * _ROWS_AHEAD):
                print_next()
        while window:
            print_next()
    except BrokenProcessPool:
        raise BrokeOff("a worker process was killed; the lines printed so far stand") from None
    finally:
        pool.shutdown(cancel_futures=True)
    if faults:
        raise BrokeOff(f"{faults:,} lines are `unknown` through a fault in deskcheck")
    return 0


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


@cache
def _sandbox(kind: SandboxKind) -> Sandbox:
    """The worker's own, closed as the worker ends."""
    gc.freeze()  # a trace is many small objects, and each collection would walk the imports too
    gc.set_threshold(20_000)
    sandbox = open_sandbox(kind)
    Finalize(None, sandbox.close, exitpriority=0)
    return sandbox


def _diagnosed(where: str, line: str, kind: SandboxKind) -> tuple[str, bool]:
    """The line to print, and whether a fault of ours is behind it."""
    try:
        row = json.loads(line.lstrip("\ufeff"), strict=False, parse_constant=str)
    except (ValueError, RecursionError) as error:
        return _output(None, unknown(f"{where}: not valid JSON ({error}).")), False
    if not isinstance(row, dict):
        return _output(
            None, unknown(f"{where}: expected an object with id, code and trace.")
        ), False
    for field in ("code", "trace"):
        if not isinstance(row.get(field), str):
            cause = f'{where}: "{field}" is missing or is not text.'
            return _output(row.get("id"), unknown(cause)), False
    execute = _sandbox(kind).execute
    try:
        return _output(row.get("id"), diagnose_script(row["code"], row["trace"], execute)), False
    except SandboxError:
        raise
    except Exception as error:  # it must not cost the other lines
        return _output(row.get("id"), unknown(f"A fault in deskcheck: {error!r:.200}")), True


def _output(id: object, diagnosis: Diagnosis) -> str:
    fields = asdict(diagnosis)
    return json.dumps({"id": id} | {name: fields[name] for name in _SHOWN})
