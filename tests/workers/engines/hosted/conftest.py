import pytest

from deskcheck.workers.engines.hosted import base


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(base, "FIRST_DELAY_SECONDS", 0.001)
