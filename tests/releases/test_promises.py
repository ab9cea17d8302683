"""What was written against a release, or by it, still works."""

import json
import shutil
from pathlib import Path

import pytest

import deskcheck
from deskcheck.cli import main
from deskcheck.store.compaction import compact
from deskcheck.store.files import Store
from deskcheck.store.health import damaged_files
from deskcheck.store.location import FORMAT
from tests.releases import kept_sweep
from tests.releases.snapshot import HERE, public_names
from tests.report.export import every_study
from tests.support import oracle, problem, run_study

ARCHIVES = sorted(HERE.glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def rounded(value):
    """Sums of floats depend on their order."""
    return round(value, 7) + 0.0 if isinstance(value, float) else value


def changed_views(released):
    changed, saved = [], sorted(released.glob("views/*.parquet"))
    assert len(saved) > 20
    with deskcheck.connect(released / "store") as views:
        for path in saved:
            then = views.read_parquet(str(path))
            now = views.view(path.stem).select(*(f'"{column}"' for column in then.columns))
            before, after = (
                sorted(repr([rounded(value) for value in row]) for row in relation.fetchall())
                for relation in (then, now)
            )
            changed += [path.stem] * (before != after)
    return changed


def test_every_view_gives_the_rows_that_it_gave(released):
    assert changed_views(released) == []


def test_the_store_is_sound_and_can_be_compacted(released):
    store = Store(released / "store")
    assert not damaged_files(store.location)
    compact(store, many=2, grace_seconds=0)
    assert changed_views(released) == []


def test_the_store_gives_a_report_and_takes_a_new_run(released, execute):
    store, out = released / "store", released / "report.html"
    assert main(["report", "--store", str(store), "--out", str(out), "--sandbox", "local"]) == 0
    with deskcheck.connect(store) as views:
        before = {model for (model,) in views.sql("SELECT model FROM accuracy").fetchall()}
    assert any(f'"{model}"' in out.read_text() for model in before)
    problems = [problem("new", "def f(n): return n", "1")]
    with run_study(store, execute, "output", problems, {"later": oracle}) as views:
        after = {model for (model,) in views.sql("SELECT model FROM accuracy").fetchall()}
    assert after == {"later", *before} >= {"later", "parrot", "sound"}


def test_no_stored_answer_is_asked_for_again(released, execute, monkeypatch):
    """A study's new version may ask new questions, but never a stored prompt."""
    asked = set()
    for name in "sound", "parrot":

        def noted(question, name=name, model=getattr(every_study, name)):  # noqa: B008
            asked.add((name, question.messages[-1]["content"], question.sample_index))
            return model(question)

        monkeypatch.setattr(every_study, name, noted)
    query = "SELECT model, prompt, sample_index FROM results"
    with deskcheck.connect(released / "store") as views:
        stored = set(views.sql(query).fetchall())
    with deskcheck.connect(every_study.build(released, execute)) as views:
        latest = "SELECT arg_max(run, finished) FROM runs"
        wanted = set(views.sql(f"{query} WHERE run = ({latest})").fetchall())
    assert len(stored & wanted) > 100
    assert not stored & asked


@pytest.mark.parametrize("released", ARCHIVES[1:], indirect=True, ids=lambda path: path.stem)
def test_a_kept_sweep_asks_its_server_nothing(released):
    """The first release kept no sweep."""
    assert kept_sweep.run(released / "sweep") == []


def test_no_public_name_has_gone(released):
    assert set(json.loads((released / "names.json").read_text())) - public_names() == set()


def test_a_store_of_todays_format_is_kept(tmp_path):
    formats = set()
    for archive in ARCHIVES:
        shutil.unpack_archive(archive, tmp_path)
        formats.add(json.loads(Path(tmp_path, "store/store.json").read_text())["format"])
    assert FORMAT in formats
