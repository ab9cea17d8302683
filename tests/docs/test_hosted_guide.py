import pytest

from tests.docs.reader import follow, not_run
from tests.scripted_server import ScriptedServer
from tests.support import tag


@pytest.mark.long
def test_the_guide_to_hosted_models_on_imitations_of_the_vendors(tmp_path, vendor, shared):
    openai, anthropic = (vendor(name, lambda _: tag([])) for name in ("openai", "anthropic"))
    mirror = (shared / "data" / "cruxeval").parent.as_uri()
    env = {"DESKCHECK_DATA_MIRROR": mirror, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    with ScriptedServer(lambda _: tag([])) as own:
        swap = {
            "your-openai-key": openai.key,
            "your-anthropic-key": anthropic.key,
            "http://127.0.0.1:8000/v1": own.url,
        }
        follow("guides/hosted.md", tmp_path, swap, env)
    assert len(not_run("guides/hosted.md")) == 1  # installing
    for server in openai, anthropic:
        assert [request.batched for request in server.requests] == [False] * 10 + [True] * 190
    assert own.count == 10
