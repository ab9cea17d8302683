"""The truth is the program's own: never the sandbox's, the clock's or that of chance."""

import pytest

from deskcheck.languages import outcome_text
from deskcheck.records import Case, Example, Program
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.truth import settle

FORBIDDEN, VARIES = "does what the sandbox forbids", "varies between runs"
HEAD = """\
import os, random, sys, time
from datetime import date, datetime
from pathlib import Path
def caught(work):
    try:
        return work()
    except Exception:
        return 'caught'
def double(n):
    return 2 * n
def toss():
    return random.random() > 0
def year(n):
    return date.today().year > n
def f():
"""
POOL = "import concurrent.futures as c\nwith c.{}PoolExecutor(2) as p: return "
NEEDS_SCRATCH = {
    "from multiprocessing.pool import ThreadPool\n"
    "with ThreadPool(2) as pool: return pool.map(double, [1, 2])": "[2, 4]",
    POOL.format("Process") + "list(p.map(double, [1, 2]))": "[2, 4]",
    "import sqlite3\ndb = sqlite3.connect('t.db')\ndb.execute('create table t(n)')\n"
    "db.execute('insert into t values (7)')\ndb.commit()\n"
    "return db.execute('select n from t').fetchall()": "[(7,)]",
    "open('/tmp/t', 'w').write('ab')\nreturn open('/tmp/t').read()": "'ab'",
    "(Path.home() / 'a/b').mkdir(parents=True)\nreturn os.listdir(Path.home() / 'a')": "['b']",
    "return open(__file__).read()[:6]": "'import'",
    "import shutil, tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
    "    Path(d, 'a').write_text('x')\n    shutil.copy2(f'{d}/a', f'{d}/b')\n"
    "    return sorted(os.listdir(d))": "['a', 'b']",
    "os.mkdir('a')\nos.mkdir('a')": "raises FileExistsError",
}
ASKED = {
    "return Path.home().is_dir(), __file__[-3:]": "(True, '.py')",
    "return open('missing.txt')": "raises FileNotFoundError",
    "return caught(lambda: open('/no/such/file')), os.path.exists('missing')": "('caught', False)",
    "raise PermissionError('its own')": "raises PermissionError",
    "return caught(lambda: int('x'))": "'caught'",
    "return os.environ.get('ITS_OWN_FLAG', 'off')": "'off'",
    "random.seed(1)\nreturn random.randrange(100), random.Random(1).randrange(100)": "(17, 17)",
    "import copy\nreturn copy.copy(random.Random(1)).randrange(100)": "17",
    "return time.gmtime(0)[0], time.strftime('%Y', time.gmtime(0))": "(1970, '1970')",
    "return datetime.strptime('2001', '%Y').year, time.sleep(0.001)": "(2001, None)",
    "import logging, uuid\nlogging.warning('x')\nreturn str(uuid.UUID(int=1))[-1]": "'1'",
    "import asyncio\nreturn asyncio.run(asyncio.sleep(0.001, 5))": "5",
    "import argparse\nreturn vars(argparse.ArgumentParser().parse_args([]))": "{}",
    POOL.format("Thread") + "p.submit(double, 2).result(timeout=9)": "4",
    "return f()": "raises RecursionError",
}
# Each of these gives the same result on nearly every repeat.
EXCLUDED = {
    "return date.today().year - 1990": VARIES,
    "return datetime.now().year, datetime.utcnow().year": VARIES,
    "return time.strftime('%Y')": VARIES,
    "return time.localtime(None).tm_year": VARIES,
    "return time.perf_counter() > 0": VARIES,
    "return caught(date.today).year": VARIES,
    "import collections\nreturn collections.defaultdict(time.time)[0] > 0": VARIES,
    "import email.utils\nreturn email.utils.formatdate()[12:16]": VARIES,
    "import io, logging\nout = io.StringIO()\n"
    "logging.basicConfig(stream=out, format='%(asctime)s', datefmt='%Y')\n"
    "logging.error('')\nreturn out.getvalue()": VARIES,
    "return os.path.getmtime('.') > 0": VARIES,
    "import sqlite3\nreturn [*sqlite3.connect('').execute(\"select date('now')\")]": VARIES,
    POOL.format("Thread") + "p.submit(year, 0).result()": VARIES,
    "return random.random() < 1e-9": VARIES,
    "return random.Random().randrange(10**9) == 0": VARIES,
    "rare = random.random() < 1e-9\nrandom.seed(1)\nreturn rare": VARIES,
    "random.seed(1)\nrandom.seed()\nreturn random.gauss(0, 1) > 9": VARIES,
    "s = random.getstate()\nrandom.seed(1)\nrandom.setstate(s)\nreturn random.random() > 0": VARIES,
    "import secrets\nreturn secrets.randbelow(10**9) == 0": VARIES,
    "import uuid\nreturn uuid.uuid4().int == 0": VARIES,
    "return open('/dev/urandom', 'rb').read(8) == bytes(8)": VARIES,
    "return str(Path.home())": VARIES,
    "return os.getcwd()": VARIES,
    "return Path(__file__).name": VARIES,
    "return os.environ['USER']": VARIES,
    "return os.cpu_count()": VARIES,
    "return len(os.sched_getaffinity(0))": VARIES,
    "import platform\nreturn platform.machine()": VARIES,
    "return input()": FORBIDDEN,
    "return os.environ['API_KEY']": FORBIDDEN,
    "return open('/home/someone/notes').read()": FORBIDDEN,
    "return (Path(__file__).parent / 'data.txt').read_text()": FORBIDDEN,
    "return os.path.exists('/opt/tool')": FORBIDDEN,
    "return caught(lambda: open('/usr/lib/t', 'w'))": FORBIDDEN,
    "import socket\nreturn caught(socket.socket)": FORBIDDEN,
    "import socket\n"
    + POOL.format("Thread")
    + "bool(p.submit(socket.socket).exception())": FORBIDDEN,
    "import sqlite3\nreturn caught(lambda: sqlite3.connect('/usr/lib/t.db'))": FORBIDDEN,
    "import inspect\nreturn caught(lambda: inspect.getsource(double))": FORBIDDEN,
    "import resource\nresource.setrlimit(resource.RLIMIT_STACK, (-1, -1))": FORBIDDEN,
    "return os.system('touch /usr/lib/t')": FORBIDDEN,
    "return caught(lambda: __import__('not_installed'))": "the sandbox lacks a module",
    "return caught(lambda: len(bytes(1 << 30)))": "memory limit",
}


def settled(execute, bodies):
    told = {}
    for body in bodies:
        code = HEAD + "".join(f"    {line}\n" for line in body.splitlines())
        [found] = settle(Program("p", code, "f", "p"), [Example("")], execute)
        told[body] = outcome_text(found.outcome) if isinstance(found, Case) else found.reason
    return told


@pytest.fixture
def once(monkeypatch):
    """With no repeats, so that nothing is caught by luck."""
    monkeypatch.setattr("deskcheck.languages.python.running._interpreters", lambda *_: 1)


@pytest.mark.parametrize("table", [NEEDS_SCRATCH, ASKED, EXCLUDED], ids=["scratch", "asked", "not"])
def test_a_call_is_asked_only_with_an_outcome_of_its_own(sandbox, once, table):
    assert settled(sandbox.execute, table) == table


def test_what_needs_a_folder_is_right_or_excluded_under_every_confinement(confined, once):
    for body, told in settled(confined.execute, NEEDS_SCRATCH).items():
        assert told in (NEEDS_SCRATCH[body], FORBIDDEN), body


def test_a_pool_that_may_signal_its_workers_is_right_or_excluded(execute, once):
    body = "import multiprocessing\nwith multiprocessing.Pool(2) as p: return p.map(abs, [1])"
    assert settled(execute, [body])[body] in ("[1]", FORBIDDEN)


def test_a_forked_worker_is_watched_too(execute, once):
    body = "random.seed(1)\n" + POOL.format("Process") + "p.submit(toss).result()"
    assert settled(execute, [body]) == {body: VARIES}


def test_the_exclusion_says_what_was_read(execute):
    code = "import datetime\nNOW = datetime.date.today()\nprint(NOW.year - int(input()))"
    [found] = settle(Program("p", code, SCRIPT, "p"), [Example("'1990'")], execute)
    assert (found.reason, found.detail) == (VARIES, "it reads the clock (date.today)")


def test_only_the_inputs_that_reach_chance_are_left_out(execute):
    code = "import random\ndef f(n):\n    return n if n else random.random() < 1e-9"
    kept, left = settle(Program("p", code, "f", "p"), [Example("1"), Example("0")], execute)
    assert (kept.outcome.value, left.reason) == ("1", VARIES)
