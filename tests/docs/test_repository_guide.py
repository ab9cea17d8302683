import pytest

from tests.command import sql
from tests.docs.reader import follow, not_run
from tests.scripted_server import ScriptedServer
from tests.support import tag


@pytest.mark.long
def test_the_guide_to_mining_on_a_real_model_and_a_scripted_one(tmp_path):
    with ScriptedServer(lambda _: tag(150)) as server:
        swap = {"your-org/your-model": f"yours --base-url {server.url}"}
        follow("guides/repository.md", tmp_path, swap)
    assert not not_run("guides/repository.md")
    asked = sql(tmp_path, "SELECT DISTINCT expected FROM results WHERE model = 'smollm2-360m'")
    assert {row["expected"] for row in asked} == {"150", "45", "raises ValueError"}
    yours = "SELECT study, accuracy, n FROM accuracy WHERE model = 'yours' ORDER BY study"
    assert [tuple(row.values()) for row in sql(tmp_path, yours)] == [
        ("output", 0.25, 4),
        ("state", 0, 2),
    ]
