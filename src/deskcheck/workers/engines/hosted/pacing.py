"""Spaces a model's requests by the user's limits, and by what the server's 429s show of its own."""

import asyncio
import math
from collections import deque
from dataclasses import dataclass

_MINUTE = 60.0
_FIRST_RATE = 5.0  # requests a second
_UNPACED = 2000.0
_WINDOWS = (1.0, 10.0, _MINUTE)  # over which servers count
_CALM = 60  # requests that a rate is kept for, before a higher one is tried
_SHORT_RUNS = 7  # in a row, each at a lower rate, show that the rate is not what is refused
_MOST_PAUSES = 10  # in a row with nothing accepted, which is longer than any window
_REMEMBERED = 30  # outcomes


@dataclass(eq=False)
class Ticket:
    tokens: int
    at: float


class Pacer:
    """Speeds up until it is refused, drops to what was getting through, and later tries higher."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._most = requests_per_minute / _MINUTE if requests_per_minute else math.inf
        self._rate = self._most if requests_per_minute else _FIRST_RATE
        self._line = asyncio.Lock()
        self._sent_at = self._paused_until = -math.inf
        self._accepted: deque[float] = deque()  # times, over the last minute
        self._outcomes: deque[bool] = deque(maxlen=_REMEMBERED)  # whether each was refused
        self._cut_at, self._cut_to = -math.inf, 0.0  # the latter is 0 while no limit is known
        self._run = self._paced = self._short_runs = self._empty_runs = 0  # since the last cut
        self._shut_at, self._refusals = -math.inf, 0  # of the last stretch of refusals
        self._rate_before = 0.0  # a few short runs ago
        self._noise = 0.0  # the share that is refused at any rate
        self._most_tokens, self._tokens = tokens_per_minute, 0
        self._finished: deque[Ticket] = deque()

    async def turn(self, most_tokens: int) -> Ticket:
        """Waits until a request may be sent. Give the ticket to `done`, whatever becomes of it."""
        async with self._line:
            waited = False
            while (seconds := self._wait(most_tokens)) > 1e-4:
                waited = True
                await asyncio.sleep(min(seconds, 0.25))  # a reply may change the plan
            self._sent_at = _now()
            self._tokens += most_tokens
            if waited:
                self._speed_up()
            return Ticket(most_tokens, self._sent_at)

    def accepted(self, ticket: Ticket) -> None:
        if ticket.at > self._cut_at:
            if self._empty_runs and not self._run:  # how long it stayed shut tells its window
                lately = self._lately(self._shut_at, (ticket.at - self._shut_at) * 0.7)
                self._cut_to = self._rate = min(self._rate, 0.97 * lately or math.inf)
            self._run += 1
        self._outcomes.append(False)
        self._accepted.append(ticket.at)
        while self._accepted[0] < ticket.at - _MINUTE:
            self._accepted.popleft()
        if not self._cut_to:
            self._rate = min(self._most, self._rate * 1.1, _UNPACED)

    def refused(self, ticket: Ticket, after_seconds: float) -> None:
        """Of the requests that were out together, only the first refusal lowers the rate."""
        self._outcomes.append(True)
        self._refusals += 1
        now, share = _now(), sum(self._outcomes) / _REMEMBERED
        if ticket.at <= self._cut_at or share < self._noise:
            return
        self._empty_runs = 0 if self._run else self._empty_runs + 1
        if self._run:
            self._short_runs = self._short_runs + 1 if self._run < _CALM / 2 else 0
            self._cut_to = self._rate = self._sustainable(now, after_seconds)
            self._shut_at, self._refusals = now, 1
        self._cut_to = self._cut_to or self._rate
        if self._empty_runs >= _MOST_PAUSES:  # let each request use up its tries, and fail
            return
        guess = min(0.15 * 3**self._empty_runs, _MINUTE / 4)
        # A hint of one second is rounded up, so only the refused request waits for all of it.
        self._paused_until = now + (guess if after_seconds in (0, 1) else after_seconds)
        self._cut_at, self._run, self._paced, self._noise = now, 0, 0, 0.0
        if self._short_runs == _SHORT_RUNS - 4:
            self._rate_before = self._rate
        elif self._short_runs >= _SHORT_RUNS:
            self._short_runs = 0
            if self._rate < 0.75 * self._rate_before:  # and it has not come to rest at a limit
                self._noise, self._cut_to = min(0.7, share + 0.25), 0.0

    def done(self, ticket: Ticket, tokens: int) -> None:
        """What it really took counts for a minute more."""
        self._tokens += tokens - ticket.tokens
        if self._most_tokens:
            self._finished.append(Ticket(tokens, _now()))

    def _wait(self, tokens: int) -> float:
        now = _now()
        while self._finished and self._finished[0].at < now - _MINUTE:
            self._tokens -= self._finished.popleft().tokens
        if self._most_tokens and self._tokens and self._tokens + tokens > self._most_tokens:
            return _MINUTE
        gap = 1 / self._rate if self._rate < _UNPACED else 0
        return max(self._sent_at + gap, self._paused_until) - now

    def _speed_up(self) -> None:
        self._paced += 1
        if self._cut_to:
            calm = _CALM * max(1, self._refusals / 2)  # longer, where finding the limit is dear
            rate = self._cut_to * (1 + 0.03 * min(self._paced / calm, 100) ** 3)
        else:
            rate = self._rate + 1
        self._rate = min(self._most, rate, _UNPACED)

    def _sustainable(self, now: float, after_seconds: float) -> float:
        """At most what was lately accepted, and at least what got through since the last cut."""
        lately = 0.97 * self._lately(now, after_seconds) or self._rate
        if len(self._accepted) < _FIRST_RATE and after_seconds <= 1:  # too few to count by
            lately = max(lately, 0.95 * _FIRST_RATE)
        if not self._cut_to:
            return min(self._rate, lately)
        through = 0.97 * self._run / (now - self._cut_at)
        lowered = 0.95 * 0.88**self._short_runs * self._rate
        return min(lately, max(through, lowered), 0.95 * self._rate)

    def _lately(self, until: float, shut_seconds: float) -> float:
        """The highest rate of acceptance, over the windows that could keep it shut for so long."""
        windows = [w for w in _WINDOWS if 1.5 * w >= shut_seconds] or [shut_seconds]
        return max(sum(at > until - w for at in self._accepted) / w for w in windows)


def _now() -> float:
    return asyncio.get_running_loop().time()
