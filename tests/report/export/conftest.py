from types import SimpleNamespace

import pytest

from deskcheck.cli import main
from tests.report.export.every_study import build


@pytest.fixture
def command(capsys):
    """Runs `deskcheck` in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        got = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert got == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def every_study(tmp_path_factory, execute):
    """A store to read. Copy it to write."""
    return build(tmp_path_factory.mktemp("every-study"), execute)
