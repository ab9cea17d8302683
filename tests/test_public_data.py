import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.public_data import SOURCES, fetch


@pytest.fixture
def origins(shared, tmp_path, monkeypatch):
    """A loopback server with our copies, laid out as their origins have them."""
    for name, source in SOURCES.items():
        for file, pin in source["files"].items():
            served = tmp_path / "served" / source["origin"] / pin.get("path", file)
            served.parent.mkdir(parents=True, exist_ok=True)
            content = (shared / "data" / name / file).read_bytes()
            plain = file.endswith(".gz") and served.suffix != ".gz"
            served.write_bytes(gzip.decompress(content) if plain else content)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_files_are_fetched_once_and_one_that_has_changed_is_refused(origins, shared, tmp_path):
    folder, changed = tmp_path / "data", next(tmp_path.glob("served/**/cruxeval.jsonl"))
    right = changed.read_bytes()
    changed.write_bytes(right + b"\n")
    [fault] = fetch(SOURCES, folder, origins)
    assert fault.startswith("cruxeval/cruxeval.jsonl") and "SHA-256" in fault
    assert not (folder / "cruxeval/cruxeval.jsonl").exists()

    for served in tmp_path.glob("served/**/*.json*"):
        served.unlink()
    changed.write_bytes(right)
    assert fetch(SOURCES, folder, origins) == []
    packed = "execbench/ExecBench.json.gz"
    copies = (folder / packed, shared / "data" / packed)
    assert len({gzip.decompress(copy.read_bytes()) for copy in copies}) == 1
