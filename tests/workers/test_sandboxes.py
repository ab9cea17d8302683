import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskcheck.sandbox.protocol import Environment, Limits, Request
from deskcheck.sandbox.runner import supervisor
from deskcheck.workers.sandboxes import SandboxActors
from tests.command import wait_until


@pytest.fixture(scope="module")
def pool(ray_cluster):
    with SandboxActors("local", Limits(), lambda _: None) as pool:
        yield pool


def test_a_plan_whose_programs_stall_every_worker_holds_up_no_other(pool, tmp_path):
    go = tmp_path / "go"

    def stall(number, _):
        (tmp_path / str(number)).touch()
        while not go.exists():
            time.sleep(0.05)
        return number

    def double(number, execute):
        return execute([Request("def f(x): return 2 * x", "f", str(number))])[0].value

    with ThreadPoolExecutor(2) as threads:
        try:
            stalled = threads.submit(list, pool.map(stall, range(100)))
            wait_until((tmp_path / "0").exists, 60)
            later = threads.submit(list, pool.map(double, range(40), priority=1))
            assert later.result(60) == [str(2 * number) for number in range(40)]
            assert not stalled.done()
        finally:
            go.touch()
        assert stalled.result(60) == list(range(100))


def test_another_version_of_a_package_is_another_sandbox(tmp_path, monkeypatch):
    (tmp_path / "numpy").mkdir()
    (tmp_path / "numpy-1.dist-info").mkdir()
    monkeypatch.setattr("sys.path", [str(tmp_path)])
    found = []
    for version in ("1.26.4", "2.1.0"):
        (tmp_path / "numpy-1.dist-info/METADATA").write_text(f"Name: numpy\nVersion: {version}\n")
        found.append(Environment("docker", "3.12.1", tuple(supervisor._packages())))
    assert found[0].packages == ("numpy", "numpy==1.26.4")
    assert found[0].fingerprint != found[1].fingerprint
