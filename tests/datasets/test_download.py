import threading
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.errors import BadInput
from deskcheck.records import Example


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    for name in ("cruxeval", "livecodebench"):
        (folder / name).mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("DESKCHECK_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_a_download_is_kept_and_a_damaged_copy_is_replaced(mirror, shared, tmp_path):
    served = mirror / "cruxeval" / "cruxeval.jsonl"
    served.symlink_to(shared / "data" / "cruxeval" / "cruxeval.jsonl")
    entry = DatasetEntry(format="cruxeval")
    first = load(entry)
    next((tmp_path / "cache").rglob("*.jsonl")).write_text("damaged")
    assert load(entry).digest == first.digest
    served.unlink()
    assert len(load(entry).problems) == 800


def test_a_mirror_may_be_a_folder(mirror, shared, monkeypatch):
    monkeypatch.setenv("DESKCHECK_DATA_MIRROR", (shared / "data").resolve().as_uri())
    assert len(load(DatasetEntry(format="cruxeval")).problems) == 800


@pytest.mark.parametrize(("content", "cause"), [(None, "not found"), ("{}", "SHA-256")])
def test_a_failed_download_keeps_nothing(mirror, tmp_path, content, cause):
    if content:
        (mirror / "cruxeval" / "cruxeval.jsonl").write_text(content)
    with pytest.raises(BadInput, match=f"{cause}.*path: FILE"):
        load(DatasetEntry(format="cruxeval"))
    assert not any(map(Path.is_file, (tmp_path / "cache").rglob("*")))


def test_livecodebenchs_execution_set_is_read_and_its_download_is_pinned(mirror):
    row = {
        "question_id": 2727,
        "id": "sample_0",
        "function_name": "size",
        "code": "def size(xs: List): return len(xs)",
        "input": "size(xs = [1])",
        "output": "1",
        "numsteps": 3,
        "problem_id": [0, 2, 0],
        "contest_id": "weekly-contest-1",
        "contest_date": datetime(2023, 5, 7),
        "difficulty": "easy",
    }
    file = mirror / "livecodebench" / "test-00000-of-00001.parquet"
    pq.write_table(pa.Table.from_pylist([row]), file)
    with pytest.raises(BadInput, match="SHA-256"):
        load(DatasetEntry(format="livecodebench"))
    [problem] = load(DatasetEntry(format="livecodebench", path=file)).problems
    assert (problem.program.entry_point, problem.program.family) == ("size", "2727")
    assert problem.program.code.startswith("from typing import List\n")
    assert problem.examples == (Example("xs=[1]", "1"),)
