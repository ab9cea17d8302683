"""A pytest plugin, and a run of the doctests. Both report each test, and stop one that hangs."""

from __future__ import annotations

import doctest
import signal
import sys
from importlib import import_module
from typing import Any

# Not relative: pytest would warn that it cannot rewrite a plugin whose package is already loaded.
_place: Any = import_module("_deskcheck.recorder.place")
_recorder: Any = import_module("_deskcheck.recorder.recording").RECORDER
_TEST_SECONDS = 120
_passed = 0


def _begin() -> None:
    def stop(*_: object) -> None:
        raise TimeoutError(f"deskcheck stopped this test after {_TEST_SECONDS} s")

    _recorder.next_test()
    # So that the same repository gives the same calls again, and stored answers still serve.
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed(0)
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(_TEST_SECONDS)


def _last_line(text: str) -> str:
    lines = text.strip().splitlines() or [""]
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (errors or lines)[-1].strip()[:200]


def pytest_runtest_logstart() -> None:
    _begin()


def pytest_runtest_logreport(report: Any) -> None:
    global _passed
    if report.failed:
        crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
        cause = crash.partition("\n")[0][:200] or _last_line(report.longreprtext)
        _place.note("failures", test=report.nodeid, cause=cause)
    elif report.passed and report.when == "call" and not hasattr(report, "context"):  # a subtest's
        _passed += 1


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _place.note("failures", test=report.nodeid, cause=_last_line(report.longreprtext))


def pytest_sessionfinish() -> None:
    signal.alarm(0)
    _place.note("passed", count=_passed)


def _run_doctests() -> None:
    passed = 0
    for file, name in _recorder.sources.items():
        with open(file, "rb") as source:
            if b">>> " not in source.read() or name.endswith("__main__"):
                continue
        try:
            _begin()
            tests = doctest.DocTestFinder().find(import_module(name))
        except BaseException as error:
            _place.note("failures", test=f"the doctests of {name}", cause=f"{error!r:.200}")
            continue
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
        for test in filter(lambda test: test.examples, tests):
            _begin()
            said: list[str] = []
            if doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=said.append)[
                0
            ]:
                _place.note(
                    "failures", test=f"doctest {test.name}", cause=f"got {_last_line(said[0])}"
                )
            else:
                passed += 1
    signal.alarm(0)
    _place.note("passed", count=passed)


if __name__ == "__main__":
    _run_doctests()
