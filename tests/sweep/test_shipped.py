from pathlib import Path

import pytest

from deskcheck.errors import BadInput
from deskcheck.sweep import shipped


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("given", ["full", "deploy/sweeps/full.yaml", "./deploy/sweeps/full.yaml"])
def test_a_shipped_sweep_is_found_from_any_folder_unless_the_user_has_that_file(given):
    assert "\nname: full\n" in shipped.find_sweep(Path(given)).read_text()
    Path(given).parent.mkdir(parents=True, exist_ok=True)
    Path(given).write_text("theirs")
    assert shipped.find_sweep(Path(given)).read_text() == "theirs"


def test_a_store_with_a_sweeps_name_does_not_hide_it():
    Path("smoke").mkdir()
    assert shipped.find_sweep(Path("smoke")).is_file()


@pytest.mark.parametrize("given", ["full.yaml", "ours/full.yaml", "ours/full"])
def test_a_missing_file_is_never_taken_for_a_shipped_sweep(given):
    assert not shipped.find_sweep(Path(given)).exists()


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(BadInput, match='did you mean "smoke"'):
        shipped.find_sweep(Path("smok"))
