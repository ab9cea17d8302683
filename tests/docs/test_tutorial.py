"""The tutorial and the README's example, on the real model that they name."""

import pytest

from tests.command import sql
from tests.docs.pages import ROOT, blocks
from tests.docs.reader import follow, not_run

pytestmark = pytest.mark.long


def test_the_tutorial(tmp_path):
    said = follow("tutorial.md", tmp_path)
    assert len(not_run("tutorial.md")) == 2  # installing, and the viewer
    assert 'The model wrote "a > b is True", but at line 2 `a > b` is False.' in said
    asked = sql(tmp_path, "SELECT perturbation, n FROM robustness ORDER BY ALL")
    assert [(row["perturbation"], row["n"]) for row in asked] == [
        ("inputs", 6),
        ("misleading_names", 3),
    ]
    assert "add-up" in (tmp_path / "report.html").read_text()


def test_the_readme_shows_what_its_first_line_prints(tmp_path):
    said = follow(ROOT / "README.md", tmp_path)
    [command] = blocks(ROOT / "README.md")[0].commands
    printed = iter(said.splitlines())
    assert all(line in printed for line in command.shown.splitlines() if line), "in that order"
