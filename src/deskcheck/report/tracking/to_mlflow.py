"""MLflow, which is itself asked what it holds."""

import os
import re
import time

from mlflow import MlflowClient
from mlflow.entities import Metric, RunTag

from deskcheck.identity import digest
from deskcheck.report.tracking.series import Logged, Series
from deskcheck.store.location import Location

_SERIES, _CURVE = "deskcheck.series", "deskcheck.curve."
_TAGS_A_CALL, _METRICS_A_CALL = 100, 1000  # MLflow's limits


class MlflowRun:
    def __init__(self, series: Series, _: Location) -> None:
        # By itself it would try a server that is down for four minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        self._client = client = MlflowClient()
        self._series, self.logged = series, Logged()
        # An address may hold a password, before its host or among its options.
        self.where = re.sub(r"//.*@", "//", client.tracking_uri).partition("?")[0]
        experiment, key = self._experiment(), digest(series.name)
        found = client.search_runs(
            [experiment], f"tags.`{_SERIES}` = '{key}'", order_by=["start_time ASC"], max_results=1
        )
        run = (
            found[0] if found else client.create_run(experiment, None, {_SERIES: key}, series.name)
        )
        self._id = run.info.run_id
        for tag, curve in run.data.tags.items():
            if tag.startswith(_CURVE):
                self.logged.curves[tag.removeprefix(_CURVE)] = curve
        for name in run.data.metrics:
            for metric in client.get_metric_history(self._id, name):
                self.logged.values.setdefault(metric.step, {})[name] = metric.value

    def add(self, new: Logged) -> None:
        tags = [RunTag(_CURVE + group, curve) for group, curve in new.curves.items()]
        if self._series.tags:
            tags.append(RunTag("deskcheck.tags", ", ".join(self._series.tags)))
        now = int(time.time() * 1000)
        metrics = [
            Metric(name, value, now, step)
            for step, values in sorted(new.values.items())
            for name, value in values.items()
        ]
        for at in range(0, len(tags), _TAGS_A_CALL):
            self._client.log_batch(self._id, tags=tags[at : at + _TAGS_A_CALL], synchronous=True)
        for at in range(0, len(metrics), _METRICS_A_CALL):
            self._client.log_batch(self._id, metrics[at : at + _METRICS_A_CALL], synchronous=True)
        self._client.set_terminated(self._id)

    def _experiment(self) -> str:
        name = os.getenv("MLFLOW_EXPERIMENT_NAME")
        if not name and (given := os.getenv("MLFLOW_EXPERIMENT_ID")):
            return given
        found = self._client.get_experiment_by_name(name := name or "deskcheck")
        return str(found.experiment_id if found else self._client.create_experiment(name))
