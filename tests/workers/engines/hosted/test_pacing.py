"""The pacer against simulated rate limiters, on a clock that does not wait."""

import asyncio
import math
import random
import selectors
from collections import deque

import pytest

from deskcheck.workers.engines.hosted.pacing import Pacer


class Skipping(asyncio.SelectorEventLoop):
    now = 0.0

    def __init__(self):
        selector = selectors.SelectSelector()
        selector.select = lambda seconds: setattr(self, "now", self.now + seconds) or []
        super().__init__(selector)

    def time(self):
        return self.now


def bucket(rate, size):
    state = {"tokens": size, "at": 0.0}

    def wait(now):
        tokens = min(size, state["tokens"] + (now - state["at"]) * rate)
        state.update(tokens=tokens - (tokens >= 1), at=now)
        return max(0, 1 - tokens) / rate

    return wait


def sliding(rate, seconds):
    times = deque()

    def wait(now):
        while times and times[0] <= now - seconds:
            times.popleft()
        if len(times) >= rate * seconds:
            return times[0] + seconds - now
        times.append(now)
        return 0

    return wait


def fixed(rate, seconds):
    counts = {}

    def wait(now):
        window = (now + 0.3) // seconds
        counts[window] = counts.get(window, 0) + 1
        return 0 if counts[window] <= rate * seconds else (window + 1) * seconds - now - 0.3

    return wait


HINTS = {"none": lambda wait: 0, "exact": lambda wait: wait, "whole seconds": math.ceil}


def simulate(limiter, hint, count, pacer=None, trip=0.02, answering=0.3, tokens=(0, 0)):
    """When each request was accepted, and how many were refused."""
    accepted, refused, draws = [], [], random.Random(0)
    loop, left = Skipping(), iter(range(count))

    async def slot(pacer):
        for _ in left:
            while True:
                ticket = await pacer.turn(tokens[0])
                await asyncio.sleep(trip * draws.uniform(0.3, 0.7))
                wait, at = limiter(loop.time()), loop.time()
                await asyncio.sleep(trip / 2)
                if not wait:
                    break
                refused.append(at)
                pacer.refused(ticket, HINTS[hint](wait))
                pacer.done(ticket, 0)
                await asyncio.sleep(HINTS[hint](wait) + 0.4)
            accepted.append(at)
            pacer.accepted(ticket)
            await asyncio.sleep(answering)
            pacer.done(ticket, tokens[1])

    async def run():
        shared = pacer or Pacer(None, None)
        await asyncio.gather(*(slot(shared) for _ in range(32)))

    try:
        loop.run_until_complete(run())
    finally:
        loop.close()
    return sorted(accepted), len(refused)


LIMITERS = [(bucket, 5), (bucket, 20), (sliding, 1), (fixed, 1)]


@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize(("kind", "size"), LIMITERS)
def test_an_unknown_limit_is_found_with_few_refusals_and_little_waste(kind, size, hint):
    accepted, refused = simulate(kind(5, size), hint, 300)
    assert refused / (300 + refused) < 0.05
    assert 300 / accepted[-1] >= 0.9 * 5


@pytest.mark.parametrize("hint", HINTS)
def test_a_refusal_before_anything_can_be_counted_does_not_choke_the_model(hint):
    accepted, refused = simulate(bucket(5, 1), hint, 300)
    assert refused < 15 and 300 / accepted[-1] >= 0.85 * 5


@pytest.mark.parametrize("hint", ["none", "whole seconds"])
@pytest.mark.parametrize(
    ("kind", "size"), [(bucket, 60), (sliding, 10), (sliding, 60), (fixed, 60)]
)
def test_limits_over_longer_windows_are_found_too(kind, size, hint):
    accepted, refused = simulate(kind(20, size), hint, 12_000, trip=0.2)
    assert refused / (12_000 + refused) < 0.05
    assert 12_000 / accepted[-1] >= 0.8 * 20


def test_refusals_that_come_at_any_rate_do_not_choke_the_model():
    draws = random.Random(1)
    accepted, _ = simulate(lambda now: 0.1 * (draws.random() < 0.2), "exact", 2000)
    assert 2000 / accepted[-1] > 15


def test_a_server_that_refuses_everything_does_not_hold_up_each_requests_own_tries():
    _, refused = simulate(lambda now: 1 if now < 300 else 0, "none", 32)
    assert refused > 32 * 12


def test_a_server_with_no_limit_is_soon_asked_at_full_speed():
    accepted, _ = simulate(lambda now: 0, "none", 5000, trip=0.002, answering=0)
    assert accepted[-1] < 3


def test_the_users_request_limit_is_kept_and_used():
    accepted, refused = simulate(sliding(5, 60), "none", 900, Pacer(295, None))
    assert refused == 0 and 900 / accepted[-1] > 4.9


def test_the_users_token_limit_counts_the_most_at_first_and_then_what_was_used():
    accepted, _ = simulate(lambda now: 0, "none", 300, Pacer(None, 10_000), tokens=(1000, 100))
    in_a_minute = max(sum(at <= other < at + 60 for other in accepted) for at in accepted)
    assert 90 <= in_a_minute <= 100
