"""The training guide, with real trainers, a real sweep of their checkpoints, and real MLflow."""

import ast
import re

import pytest

import deskcheck
from tests.docs.reader import follow
from tests.report.browser import chromium, ready, visiting

pytestmark = [pytest.mark.training, pytest.mark.timeout(3600)]
STEPS = [0, 15, 30, 45]


def test_checkpoints_are_trained_evaluated_drawn_tracked_and_judged(tmp_path, shared):
    from mlflow import MlflowClient

    cruxeval = f"{{format: cruxeval, path: {shared / 'data/cruxeval/cruxeval.jsonl'}}}"
    said = follow("guides/training.md", tmp_path, swap={"{format: cruxeval}": cruxeval})

    saved = sorted(path.parent.name for path in tmp_path.glob("ckpt/*/adapter_model.safetensors"))
    assert saved == [f"checkpoint-{step}" for step in STEPS[1:]]
    with deskcheck.connect(tmp_path / "results") as views:
        curve = dict(views.sql("SELECT step, accuracy FROM history ORDER BY step").fetchall())
    assert list(curve) == STEPS and curve[45] > curve[0]
    with chromium() as browser, visiting(browser) as (page, complaints):
        page.goto((tmp_path / "report.html").as_uri())
        assert ready(page).locator("#history .chart a .point").count() == 2 * len(STEPS)
        assert complaints == []

    mlflow = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    [run] = mlflow.search_runs([one.experiment_id for one in mlflow.search_experiments()])
    name = "cruxeval/output/direct/accuracy"
    logged = {one.step: one.value for one in mlflow.get_metric_history(run.info.run_id, name)}
    assert logged == pytest.approx(curve)

    steps = [ast.literal_eval(line) for line in re.findall(r"\{'loss.*trl_reward.*\}", said)]
    assert len(steps) == 6
    assert any(0 < float(step["reward"]) < 1 and float(step["grad_norm"]) > 0 for step in steps)
