"""What the driver decides about a replica without asking Ray."""

from collections import Counter
from types import SimpleNamespace

import pytest
import ray

from deskcheck.settings import parse
from deskcheck.sweep.models import Model
from deskcheck.workers import placement
from deskcheck.workers.engines import resolve
from deskcheck.workers.replica_set import Member, ReplicaSet, ReplicaState


def resolved(**keys):
    return resolve(parse(Model, keys, "sweep.yaml"), 0)


@pytest.mark.parametrize(
    ("keys", "host", "beside_the_driver"),
    [
        ({"model": "m", "base_url": "http://localhost:8000/v1"}, "", True),
        ({"model": "m", "base_url": "http://0.0.0.0:8000/v1"}, "", True),
        ({"model": "m", "base_url": "https://models.example/v1"}, "", False),
        ({"model": "ollama:m"}, "", True),
        ({"model": "ollama:m"}, "127.0.0.1:8080", True),
        ({"model": "ollama:m"}, ":8080", True),
        ({"model": "ollama:m"}, "models.example:11434", False),
        ({"model": "ollama:m"}, "[::", False),
        ({"model": "anthropic:m"}, "", False),
    ],
)
def test_a_server_on_the_drivers_machine_is_asked_from_there(
    monkeypatch, keys, host, beside_the_driver
):
    monkeypatch.setenv("OLLAMA_HOST", host)
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    monkeypatch.setattr(
        ray, "get_runtime_context", lambda: SimpleNamespace(get_node_id=lambda: "d")
    )
    options = placement.actor_options(resolved(**keys).model, None)
    assert (options.get("label_selector") == placement.on_node("d")) == beside_the_driver


def test_a_replica_that_is_slow_to_start_is_reported_every_ten_minutes():
    said = []
    entry = resolved(model="m", base_url="http://127.0.0.1:8000/v1")
    replicas = ReplicaSet([entry], lambda call: None, said.append)
    replicas.members.append(member := Member(1, None, Counter()))
    member.become(ReplicaState.LOADING)
    for _ in range(25):
        member.since -= 60
        replicas.step()
    assert said == [f"m: replica 1 is still starting after {n} minutes" for n in (10, 20)]
