"""The store at an s3:// URL, on a real S3-compatible server."""

import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import deskcheck
from deskcheck.errors import BadInput
from deskcheck.store import database, s3
from deskcheck.store.compaction import compact
from deskcheck.store.files import Store, to_arrow
from deskcheck.store.health import damaged_files, set_aside_damaged
from tests import command
from tests.scripted_server import ScriptedServer
from tests.support import oracle, problem, run_study, tag

PROBLEMS = [problem(f"p{n}", "def f(n): return n", str(n)) for n in range(4)]
ACCURACY = "SELECT model, accuracy, n FROM accuracy ORDER BY model"


def require(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def answers(*serials):
    return [{"serial": serial, "prompt_id": f"p{serial}"} for serial in serials]


def large_answers():
    return [{"serial": n, "prompt_id": os.urandom(1024).hex()} for n in range(5000)]


def serials_in(store):
    found = database.fetch(store.location, "SELECT serial FROM _responses ORDER BY serial")
    return [row["serial"] for row in found]


def test_a_study_is_stored_queried_and_resumed(url, execute, tmp_path):
    asked = []
    models = {"m": lambda one: asked.append(one) or oracle(one)}
    views = run_study(url, execute, "output", PROBLEMS, models)
    assert views.sql(ACCURACY).fetchall() == [("m", 1.0, 4)]
    run_study(url, execute, "output", PROBLEMS, models, samples=2)
    assert len(asked) == 8
    assert views.sql("SELECT max(n) FROM accuracy").fetchall() == [(8,)]  # it sees new files
    assert command.sql(tmp_path, "SELECT max(n) AS n FROM accuracy", "--store", url) == [{"n": 8}]


def test_the_plain_file_finds_its_tables_on_s3_and_in_a_copy(url, execute, tmp_path):
    run_study(url, execute, "output", PROBLEMS, {"m": oracle})
    database.publish(store := Store(url))
    (tmp_path / "alone.duckdb").write_bytes(store.read_bytes("deskcheck.duckdb"))
    with database.bare(store.location) as analyst:  # our file system stands in for httpfs
        analyst.execute(f"ATTACH '{tmp_path}/alone.duckdb' AS store (READ_ONLY); USE store")
        assert analyst.sql(ACCURACY).fetchall() == [("m", 1.0, 4)]
    system, root = store.location.filesystem()
    for info in system.get_file_info(fs.FileSelector(root, recursive=True)):
        if info.is_file:
            copy = tmp_path / (name := info.path.removeprefix(f"{root}/"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(store.read_bytes(name))
    offline = {"autoinstall_known_extensions": False}
    with duckdb.connect(tmp_path / "deskcheck.duckdb", config=offline) as analyst:
        assert analyst.sql(ACCURACY).fetchall() == [("m", 1.0, 4)]


def test_two_sweeps_share_a_store_from_its_creation(url, execute):
    def sweep(name, model):
        return run_study(url, execute, "output", PROBLEMS, {name: model})

    with ThreadPoolExecutor() as pool:
        list(pool.map(sweep, ["right", "zero"], [oracle, lambda _: tag(0)]))
    found = deskcheck.connect(url).sql(ACCURACY).fetchall()
    assert found == [("right", 1.0, 4), ("zero", 0.25, 4)]


def test_a_large_file_appears_whole_or_not_at_all(url):
    store, rows = Store(url), large_answers()

    def breaking_off():
        yield to_arrow("responses", rows)
        raise OSError("broke off")

    with pytest.raises(OSError, match="broke off"):
        store.write("responses", "half", breaking_off())
    assert serials_in(store) == []
    store.append("responses", rows)
    assert store.files("responses")[0].size > 4 * 1024**2
    assert serials_in(store) == list(range(5000))
    assert damaged_files(store.location) == []


def test_compaction_beside_a_writer_and_a_reader_loses_nothing(url):
    store, written = Store(url), []

    def write():
        for serial in range(40):
            store.append("responses", answers(serial))
            written.append(serial)
            time.sleep(0.05)

    def tidy():
        while not writer.done():
            compact(store, many=8, grace_seconds=0.5)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        tidiers = [pool.submit(tidy), pool.submit(tidy)]
        while not all(tidier.done() for tidier in tidiers):
            at_least, found = len(written), serials_in(store)
            assert found[:at_least] == list(range(at_least))
        for task in writer, *tidiers:
            task.result()
    assert len(store.files("responses")) < 24
    assert serials_in(store) == list(range(40))


@pytest.mark.parametrize("moment", ["before it is opened", "while it is read"])
def test_a_query_whose_file_is_merged_away_runs_again(url, monkeypatch, moment):
    store, opened = Store(url), s3.ForDuckDB.open
    store.write("responses", "source", [to_arrow("responses", large_answers())])
    source = store.name_of("responses", "source")

    def merging(self, path, *more, **options):
        file = opened(self, path, *more, **options)
        if path.endswith(source):
            store.move(source, store.name_of("responses", "merged"))
        return file if moment == "while it is read" else opened(self, path, *more, **options)

    monkeypatch.setattr(s3.ForDuckDB, "open", merging)
    assert serials_in(store) == list(range(5000))
    assert not store.exists(source)


def test_threads_that_share_a_file_each_get_their_own_bytes(url, monkeypatch):
    store, opened, rows = Store(url), s3.ForDuckDB.open, large_answers()
    with store.creating(store.name_of("responses", "groups")) as sink:
        pq.write_table(to_arrow("responses", rows), sink, row_group_size=500)

    def slow_to_read(self, *arguments, **options):
        file = opened(self, *arguments, **options)

        def read(size):
            time.sleep(0.02)
            return file.read(size)

        return SimpleNamespace(read=read, seek=file.seek, tell=file.tell, close=file.close)

    monkeypatch.setattr(s3.ForDuckDB, "open", slow_to_read)
    query = "SELECT serial, prompt_id FROM _responses ORDER BY serial"
    assert database.fetch(store.location, query) == rows


def test_a_file_read_as_a_stream_may_pass_between_threads(url):
    Store(url).write_bytes("text", b"abcdef")
    file = s3.ForDuckDB().open(f"{url}/text")
    file.seek(1)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(file.read, 2).result() == b"bc"
    assert (file.read(9), file.tell(), file.read(9)) == (b"def", 6, b"")


def test_a_damaged_file_is_named_and_its_work_is_done_again(url, execute):
    asked = []
    models = {"m": lambda one: asked.append(one) or oracle(one)}
    run_study(url, execute, "output", PROBLEMS, models)
    store = Store(url)
    name = f"tables/responses/{store.files('responses')[0].base_name}"
    whole = store.read_bytes(name)
    store.write_bytes(name, whole[:60] + bytes(20) + whole[80:])
    assert damaged_files(store.location) == set_aside_damaged(store) == [name]
    assert store.exists(name.replace("tables", "damaged"))
    views = run_study(url, execute, "output", PROBLEMS, models)
    assert (len(asked), views.sql(ACCURACY).fetchall()) == (8, [("m", 1.0, 4)])


def test_compaction_leaves_a_damaged_file_to_be_named(url):
    store = Store(url)
    store.append("responses", answers(0))
    store.write_bytes(damaged := store.name_of("responses", "0-damaged"), b"not Parquet")
    compact(store, many=2, grace_seconds=0)
    assert set_aside_damaged(store) == [damaged]
    assert serials_in(store) == [0]


def test_a_server_that_is_away_is_an_os_error_and_condemns_no_file(url, server):
    store = Store(url)
    store.append("responses", answers(0))
    server.kill_gateway()
    try:
        for use in (
            lambda: store.append("responses", answers(1)),
            lambda: set_aside_damaged(store),
            lambda: serials_in(store),
        ):
            with pytest.raises(OSError, match="NETWORK_CONNECTION"):
                use()
    finally:
        server.start_gateway()
    assert (serials_in(store), set_aside_damaged(store)) == ([0], [])


def test_answers_are_held_until_the_server_is_back(url, server, execute):
    asked, comeback = [], threading.Timer(4, server.start_gateway)

    def model(one):
        asked.append(one)
        if len(asked) == len(PROBLEMS):
            server.kill_gateway()
            comeback.start()
        return oracle(one)

    try:
        views = run_study(url, execute, "output", PROBLEMS, {"m": model})
    finally:
        comeback.join()
    assert (len(asked), views.sql(ACCURACY).fetchall()) == (4, [("m", 1.0, 4)])


@pytest.mark.faults
@pytest.mark.timeout(90)
def test_a_server_that_hangs_is_given_up_on(url, server):
    store = Store(url)
    server.gateway.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(OSError, match="Timeout"):
            store.append("responses", answers(0))
    finally:
        server.gateway.send_signal(signal.SIGCONT)


@pytest.mark.faults
def test_a_whole_sweep_runs_into_s3_and_again_asks_nothing(url, tmp_path):
    data = [command.doubling_programs(tmp_path, 12)]
    with ScriptedServer(lambda request: tag(2 * command.number_in(request))) as model:
        sweep = command.write_sweep(tmp_path, datasets=data, models=[command.served(model)])
        for _ in range(2):
            assert "100.0%" in command.deskcheck(tmp_path, "run", sweep, "--store", url).stdout
        assert model.count == 12
    assert Store(url).exists("deskcheck.duckdb")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ours.jsonl", "sweep.yaml"]


def test_a_wrong_key_or_url_is_refused_with_its_cause(url, monkeypatch):
    with pytest.raises(BadInput, match="there is no store at"):
        deskcheck.connect(url)
    for bad in "s3://", "s3://key:secret@bucket/x", "s3://bucket//x", "gs://bucket":
        with pytest.raises(BadInput, match="s3://bucket/prefix"):
            Store(bad)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for opener in Store, deskcheck.connect:
        with pytest.raises(BadInput, match="ACCESS_DENIED"):
            opener(url)


@pytest.mark.parametrize("keys", ["given", "missing"])
def test_only_the_configured_endpoint_is_contacted(url, server, tmp_path, keys):
    require("strace")
    Store(url)
    unset = {"AWS_EC2_METADATA_DISABLED"}  # the product must set it
    unset |= {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} if keys == "missing" else set()
    with socket.create_server(("127.0.0.1", 0)) as stand_in:  # where a probe would then go
        metadata = f"http://127.0.0.1:{stand_in.getsockname()[1]}"
        given = command.environment(AWS_EC2_METADATA_SERVICE_ENDPOINT=metadata)
        watch = ["strace", "-f", "--seccomp-bpf", "-e", "connect,sendto", "-o", tmp_path / "calls"]
        done = subprocess.run(
            [*watch, command.BIN / "deskcheck", "sql", "FROM _responses", "--store", url],
            env={name: value for name, value in given.items() if name not in unset},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == (0 if keys == "given" else 2), done.stderr
    reached = re.findall(r'port=htons\((\d+)\).*?"(.*?)"', (tmp_path / "calls").read_text())
    assert set(reached) == {(str(server.port), "127.0.0.1")}
