import time

import pytest

from deskcheck.cli.commands.status import _headline


@pytest.mark.parametrize(
    ("progress", "said"),
    [
        ({"done": 0}, "The time left is not known yet."),
        ({"done": 4, "seconds_left": 7200}, " is left."),
        ({"done": 9, "failed": 1}, "No request is waiting."),
        ({"done": 10, "plans_left": 1}, "The time left is not known yet."),
    ],
)
def test_a_live_run_says_how_much_is_left(progress, said):
    run = {"run": "r", "name": "ours", "status": "started", "answered": 0, "unanswered": 10}
    model = {"host": "h", "pid": 1, "heard": time.time(), "known": 10, "failed": 0, "plans_left": 0}
    assert _headline(run, [model | progress], lives=True).endswith(said)
