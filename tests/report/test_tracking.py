"""`track`, with the real libraries on local stores, from which the values are read back."""

import json
import os
import re
import socket
import struct
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskcheck.errors import BadInput
from deskcheck.report import tracking
from deskcheck.report.tracking.metrics import series_of
from deskcheck.report.tracking.series import Logged, Point, Series, joined, lacking, plain
from deskcheck.store.files import Store
from tests.graded import checkpoint, record
from tests.report.wandb_server import WandbServer
from tests.support import oracle, problem, run_study, tag

ACCURACY = "ours/output/direct/accuracy"
ODD = "..naïve 100%: a*b.c"


@pytest.fixture(autouse=True)
def unconfigured(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("MLFLOW_", "WANDB_", "TENSORBOARD_", "XDG_CONFIG", "NETRC")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def silent():
    """The address of a server that takes connections and never replies."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


def right(count, of=4):
    return [1] * count + [0] * (of - count)


def logged_after(folder, run, before=None):
    [series] = series_of(Store(folder).location, run)
    new, changed = lacking(series, before or Logged())
    return joined(before or Logged(), new), changed


def line(logged, name):
    return {step: values[name] for step, values in logged.values.items() if name in values}


def test_steps_of_earlier_runs_are_caught_up_and_an_unfinished_one_waits(tmp_path):
    record(tmp_path, {checkpoint(100): right(1)})
    run = record(tmp_path, {checkpoint(200): right(3), checkpoint(300): [1, 1, ..., ...]})
    logged, _ = logged_after(tmp_path, run)
    assert line(logged, ACCURACY) == {100: 0.25, 200: 0.75}
    assert line(logged, "ours/output/direct/vs_100/delta") == {100: 0, 200: 0.5}
    assert set(logged.values) == {100, 200}


def test_a_step_that_was_logged_with_a_failed_request_is_named_once_that_is_answered(tmp_path):
    first, _ = logged_after(tmp_path, record(tmp_path, {checkpoint(100): [1] * 19 + [None]}))
    run = record(tmp_path, {checkpoint(100): right(19, of=20)})
    logged, changed = logged_after(tmp_path, run, first)
    assert (line(logged, ACCURACY), line(logged, "ours/output/direct/n")) == ({100: 1}, {100: 19})
    assert changed == [100]


def test_no_line_joins_unlike_things():
    def series(*points):
        return Series("m", [], [Point("g", curve, step, {"x": x}) for curve, step, x in points])

    first, _ = lacking(series(("a", 1, 0.1)), Logged())
    new, changed = lacking(series(("b", 1, 0.7), ("a", 1, 0.2), ("a", 2, 0.3)), first)
    assert new == Logged({1: {"g/curve_b/x": 0.7}, 2: {"g/x": 0.3}})
    assert changed == [1]


def test_a_model_with_no_step_is_at_step_0_and_other_weights_are_another_curve(tmp_path):
    first, _ = logged_after(tmp_path, record(tmp_path, {checkpoint(None): right(1)}))
    run = record(tmp_path, {checkpoint(None, weights="later"): right(2)})
    logged, changed = logged_after(tmp_path, run, first)
    found = {k: v for k, v in logged.values[0].items() if k.endswith("/accuracy")}
    assert (found.pop(ACCURACY), list(found.values()), changed) == (0.25, [0.5], [])


@given(st.text(), st.text())
def test_any_name_becomes_a_valid_one_of_its_own(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,32}", plain(one))
    assert (plain(one) == plain(other)) == (one == other)


@pytest.mark.long
def test_a_studys_own_view_is_logged(tmp_path, execute):
    problems = [problem(f"p{n}", f"def f(x): return {n} // x", "1", "0") for n in range(1, 3)]
    models = {"m@1": lambda _: tag(-1), "m@2": oracle}
    with run_study(tmp_path, execute, "exceptions", problems, models, samples=2) as views:
        [(run,)] = views.sql("SELECT run FROM runs").fetchall()
    logged, _ = logged_after(tmp_path, run)
    for ending in "/exceptions/ZeroDivisionError/accuracy", "/pass_at_k/2/pass_at_k":
        names = [name for name in logged.values[1] if name.endswith(ending)]
        assert names
        assert all(line(logged, name) == {1: 0, 2: 1} for name in names)


def test_a_missing_extra_is_named_though_a_folder_has_its_name(tmp_path, monkeypatch):
    (tmp_path / "wandb").mkdir()
    monkeypatch.delitem(sys.modules, "wandb", raising=False)
    with monkeypatch.context() as patch, pytest.raises(BadInput, match=r"deskcheck\[wandb\]"):
        patch.setattr(sys, "path", [str(tmp_path)])
        tracking.check_trackers(["wandb"])


def in_mlflow(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("deskcheck").experiment_id])
    return [
        (run.info.run_name, name, metric.step, metric.value)
        for run in runs
        for name in run.data.metrics
        for metric in client.get_metric_history(run.info.run_id, name)
    ], len(runs)


def in_tensorboard(folder):
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    events = EventMultiplexer().AddRunsFromDirectory(f"{folder}/results/tensorboard").Reload()
    found = []
    for run, tags in events.Runs().items():
        for name in tags["scalars"]:
            scalars = events.Scalars(run, name)
            assert [s.step for s in scalars] == sorted(s.step for s in scalars)
            found += [(run, name, s.step, s.value) for s in scalars]
    return found, len(events.Runs())


def in_wandb(folder):
    found, rows = [], []
    for file in folder.glob("wandb/offline-run-*/*.wandb"):
        records = list(wandb_records(file.read_bytes()))
        run = next(one.run for one in records if one.HasField("run"))
        assert any(one.metric.step_metric == "training_step" for one in records)
        for history in (one.history for one in records if one.HasField("history")):
            row = {i.key or i.nested_key[0]: json.loads(i.value_json) for i in history.item}
            rows.append((run.run_id, row["_step"]))
            found += [(run.display_name, k, row["training_step"], v) for k, v in row.items()]
    assert len(set(rows)) == len(rows)  # or one part of a run would hide another once synced
    return found, len({run for run, _ in rows})


def wandb_records(data):
    """An offline run is a LevelDB log, in blocks of 32 KiB, after a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    at, held = 7, b""
    while at < len(data):
        if (room := 32768 - at % 32768) < 7:
            at += room
            continue
        _, size, kind = struct.unpack_from("<IHB", data, at)
        held, at = held + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # whole, or the last part
            yield Record.FromString(held)
            held = b""


def track(folder, run, *trackers):
    said = []
    tracking.track(Store(folder / "results"), run, trackers, said.append)
    return "\n".join(said)


@pytest.mark.parametrize(
    ("tracker", "read"),
    [
        pytest.param("mlflow", in_mlflow, marks=pytest.mark.long),
        pytest.param("wandb", in_wandb, marks=pytest.mark.long),
        ("tensorboard", in_tensorboard),
    ],
)
def test_later_sweeps_continue_a_series_with_each_step_once(
    tmp_path, monkeypatch, silent, tracker, read
):
    pytest.importorskip(tracker)
    monkeypatch.setenv("WANDB_BASE_URL", silent[1])  # with no key, it must not be tried
    for name in "WANDB_RUN_ID", "MLFLOW_RUN_ID":
        monkeypatch.setenv(name, "the-trainers-own")
    store, sets = tmp_path / "results", {"datasets": ("ours", ODD)}
    run = record(store, {checkpoint(100): right(1) * 2, checkpoint(300): right(4) * 2}, **sets)
    assert "logged steps 100, 300 of ours to " in track(tmp_path, run, tracker)
    late = {checkpoint(200): right(2) * 2, checkpoint(300): right(4) * 2}
    run = record(store, late | {checkpoint(None, "base"): right(3) * 2}, **sets)
    assert "logged step 200 of ours to " in track(tmp_path, run, tracker)
    found, runs = read(tmp_path)
    assert runs == 2
    for name in ACCURACY, f"{plain(ODD)}/output/direct/accuracy":
        assert sorted((series, step, x) for series, key, step, x in found if key == name) == [
            ("base", 0, 0.75),
            ("ours", 100, 0.25),
            ("ours", 200, 0.5),
            ("ours", 300, 1.0),
        ]
    silent[0].setblocking(False)
    with pytest.raises(BlockingIOError):
        silent[0].accept()


@pytest.mark.long
def test_a_tracker_that_hangs_or_is_down_is_caught_up_later(tmp_path, monkeypatch, silent):
    pytest.importorskip("mlflow")
    listener, address = silent
    run = record(tmp_path / "results", {checkpoint(100): right(1)})
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", address)
        patch.setenv("WANDB_BASE_URL", address)
        patch.setenv("WANDB_API_KEY", "a" * 40)
        with monkeypatch.context() as impatient:
            impatient.setattr(tracking, "PATIENCE_SECONDS", 10)
            assert track(tmp_path, run, "mlflow", "wandb").count("not up to date") == 2
        listener.close()
        assert "mlflow: not up to date" in track(tmp_path, run, "mlflow")
    assert not (tmp_path / "results/tracked").exists()
    run = record(tmp_path / "results", {checkpoint(200): right(2)})
    assert track(tmp_path, run, "mlflow", "wandb").count("logged steps 100, 200") == 2
    assert track(tmp_path, run, "mlflow", "wandb").count("ours is up to date") == 2


@pytest.mark.long
def test_wandb_resumes_its_run_on_the_server_that_the_user_logged_in_to(tmp_path, monkeypatch):
    pytest.importorskip("wandb")
    with WandbServer() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        login = f"machine 127.0.0.1:{server.server_port} login user password {'a' * 40}\n"
        (tmp_path / ".netrc").write_text(login)
        for step, count in (200, 3), (100, 1):
            run = record(tmp_path / "results", {checkpoint(step): right(count)})
            assert "to the project deskcheck at 127.0.0.1" in track(tmp_path, run, "wandb")
    [(name, rows)] = server.history.items()
    found = [(row["_step"], row["training_step"], row[ACCURACY]) for row in rows if ACCURACY in row]
    assert found == [(0, 200, 0.75), (1, 100, 0.25)]
    assert server.paths == {"/graphql", f"/files/team/deskcheck/{name}/file_stream"}
