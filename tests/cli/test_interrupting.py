"""Ctrl-C and SIGTERM while DuckDB is at work."""

import signal
import threading

import duckdb
import psutil
import pytest

from deskcheck.errors import BrokeOff, breaking_off
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from tests.command import finish, start, wait_until

ENDLESS = """WITH texts AS (SELECT repeat(md5(range::VARCHAR), 8) AS text FROM range(100_000))
SELECT sum(levenshtein(a.text, b.text)) FROM texts a, texts b"""


@pytest.fixture
def ctrl_c_soon():
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    timer.start()
    yield
    timer.cancel()
    timer.join()
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("command", [["sql"], ["export", "--out", "sum.csv"]])
def test_a_users_endless_query_can_be_ended(tmp_path, command):
    Store(tmp_path / "results")
    running = start(tmp_path, *command, ENDLESS)
    wait_until(lambda: running.poll() or psutil.Process(running.pid).cpu_times().user > 3)
    running.terminate()
    done = finish(running, seconds=60)
    assert (done.returncode, done.stdout) == (1, "") and "interrupted" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_one_of_our_own_long_queries_ends_as_an_interruption(tmp_path, ctrl_c_soon):
    with pytest.raises(KeyboardInterrupt):
        fetch(Store(tmp_path).location, ENDLESS)


def test_an_interruption_that_duckdb_reports_as_an_error_is_still_one(ctrl_c_soon):
    db = duckdb.connect(config={"threads": 1})  # so that this thread meets the signal in DuckDB
    with pytest.raises(BrokeOff, match="interrupted"), breaking_off(), db:
        while True:
            db.execute("SELECT count(*) FROM range(10_000_000) WHERE range % 7 = 9")
