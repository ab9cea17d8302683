"""Counts the lines that a call runs and how deep its calls go, and notes which follows which."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

PROGRAM_FILE = "<program>"
INPUT_FILE = "<input>"


class LineCounter:
    """A trace function for `sys.settrace`. It calls `give_up` once `most` lines have run."""

    def __init__(self, most: int | None, arcs: bool, give_up: Callable[[], None]) -> None:
        self.most = float("inf") if most is None else most
        self.give_up = give_up
        self.lines = self.depth = self.deepest = 0
        self.arcs: set[tuple[int, int]] = set()
        self.wants_arcs = arcs

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        file = frame.f_code.co_filename
        if file != PROGRAM_FILE and file != INPUT_FILE:
            return None
        # A comprehension has a frame in some versions of Python only.
        nests = file == PROGRAM_FILE and not frame.f_code.co_name.endswith(("comp>", "expr>"))
        self.depth += nests
        self.deepest = max(self.deepest, self.depth)
        if frame.f_trace:
            return frame.f_trace  # a generator that resumes
        arcs = self.arcs if self.wants_arcs and file == PROGRAM_FILE else None
        last = 0

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            nonlocal last
            if event == "exception":
                return
            line = frame.f_lineno or last if event == "line" else 0
            if arcs is not None:
                arcs.add((last, line))
            last = line
            if event == "line":
                self.lines += 1
                if self.lines > self.most:
                    self.give_up()
            else:
                self.depth -= nests

        return on_event
