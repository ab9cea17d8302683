import os
import shutil
import uuid

import pytest

from tests.s3_server import BUCKET, S3Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("weed"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("weed is not installed")
    with pytest.MonkeyPatch.context() as patch, S3Server(tmp_path_factory.mktemp("s3")) as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            if name != "AWS_EC2_METADATA_DISABLED":
                patch.delenv(name)
        nowhere = str(tmp_path_factory.mktemp("aws") / "none")
        files = {"AWS_CONFIG_FILE": nowhere, "AWS_SHARED_CREDENTIALS_FILE": nowhere}
        for name, value in (server.environment | files).items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def url(server):
    return f"s3://{BUCKET}/{uuid.uuid4().hex}/model=it's [#1]"


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.long)])
def anywhere(request, tmp_path):
    return request.getfixturevalue("url") if request.param == "s3" else str(tmp_path / "it's [1]")


@pytest.fixture
def no_grace(monkeypatch):
    """For a test with no reader beside it."""
    from deskcheck.store import removing

    monkeypatch.setattr(removing.remove, "__defaults__", (0,))
