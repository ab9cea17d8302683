"""TensorBoard's event files.

TensorBoard drops every later step of a metric when it meets an earlier one. So a series has one
file, which is written anew in the order of the steps.
"""

import json
import os
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from deskcheck.report.tracking.series import Logged, Series, joined, plain
from deskcheck.store.atomic import replacing
from deskcheck.store.location import Location


class TensorBoardRun:
    def __init__(self, series: Series, location: Location) -> None:
        usual = Path(location.root if location.local else "", "tensorboard")
        root = Path(os.getenv("TENSORBOARD_LOGGING_DIR") or usual).expanduser().absolute()
        self._folder, self.where = root / plain(series.name), str(root)
        self._files = sorted(self._folder.glob("events.out.tfevents.*.deskcheck"))
        self._curves = self._folder / "curves.json"
        curves = json.loads(self._curves.read_text()) if self._files else {}
        self.logged, self._times = Logged(curves=curves), dict[int, float]()
        for file in self._files:
            for event in LegacyEventFileLoader(str(file)).Load():
                for value in event.summary.value:
                    self.logged.values.setdefault(event.step, {})[value.tag] = value.simple_value
                    self._times[event.step] = event.wall_time

    def add(self, new: Logged) -> None:
        whole, now = joined(self.logged, new), time.time()
        with replacing(self._curves) as draft:
            draft.write_text(json.dumps(whole.curves))
        # A TensorBoard that is running reads only a file whose name sorts after the last.
        stamp = max([int(now), *(int(file.name.split(".")[-2]) + 1 for file in self._files)])
        path = self._folder / f"events.out.tfevents.{stamp}.deskcheck"
        with replacing(path) as draft, draft.open("wb") as file:
            writer = RecordWriter(file)
            writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
            for step, values in whole.values.items():
                event = Event(wall_time=self._times.get(step, now), step=step)
                for name, value in values.items():
                    event.summary.value.add(tag=name, simple_value=value)
                writer.write(event.SerializeToString())
        for earlier in self._files:
            earlier.unlink()
