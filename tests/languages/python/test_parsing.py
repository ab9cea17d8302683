import ast
import gc
import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from deskcheck.languages.python import parsing
from deskcheck.languages.python.parsing import parse_expression, parse_module, symbols_of

ODD = r"f('\d', 1if x else 2, " + "[1, (2, 3)], " * 20 + ")"  # Python warns twice of this


@contextmanager
def at_each_collection(action):
    """The collector runs Python code, as it does for any object with a finaliser."""

    def callback(phase, info):
        action()

    threshold = gc.get_threshold()
    gc.set_threshold(20, 10**6, 10**6)
    gc.callbacks.append(callback)
    try:
        yield
    finally:
        gc.callbacks.remove(callback)
        gc.set_threshold(*threshold)


def test_threads_get_the_same_tree_and_leave_the_process_as_it_was():
    def read(_):
        return ast.dump(parse_module(ODD)), ast.dump(parse_expression(ODD))

    expected = read(0)
    warnings.simplefilter("error")
    filters = list(warnings.filters)
    with at_each_collection(lambda: time.sleep(1e-5)), ThreadPoolExecutor(8) as threads:
        assert set(threads.map(read, range(64))) == {expected}
    assert warnings.filters == filters
    assert gc.isenabled()


def test_another_library_may_parse_at_any_time():
    with at_each_collection(lambda: ast.parse("x")):
        assert len(parse_expression(ODD).args) == 22


def test_warnings_made_errors_change_no_reading():
    warnings.simplefilter("error")
    assert parse_module(ODD).body
    assert parse_expression(ODD)
    assert set(symbols_of(ODD).get_identifiers()) == {"f", "x"}


def test_bad_code_leaves_the_collector_as_it_was():
    with pytest.raises(SyntaxError):
        parse_module("(")
    assert gc.isenabled()
    gc.disable()
    try:
        assert parse_expression("(") is None
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_child_forked_while_another_thread_parses_can_parse():
    began = threading.Event()

    def parse_slowly():
        with parsing._undisturbed():
            began.set()
            time.sleep(0.2)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(parse_slowly)
        assert began.wait(60)
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                os._exit(0 if parse_expression("1") and gc.isenabled() else 1)
            finally:
                os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
