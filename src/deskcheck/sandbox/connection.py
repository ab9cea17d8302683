"""A started runner: sends it requests and reads its replies, keeping it busy meanwhile."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

from deskcheck.sandbox import transport
from deskcheck.sandbox.protocol import Limits, Request
from deskcheck.sandbox.replies import RunnerReply
from deskcheck.sandbox.runner import wire

# What is under way fits in a pipe, so neither side can block the other by writing, and the runner
# sees at once when the host has gone. A larger request travels alone.
_WINDOW_BYTES = 32 * 1024
_BUNCH_BYTES = _WINDOW_BYTES // 3
_TIME_FACTORS = {"trace": 4, "outside": 10}  # for how much watching slows a program


def destination(request: Request) -> tuple[int, int]:
    """Which interpreter runs it: its number and its role."""
    imports = request.prelude or "import" in request.code or "import" in request.setup
    observed = request.watch == "trace" or request.state or request.probe
    role = "preloaded" if observed or imports else "lean"
    return request.interpreter, wire.ROLES.index("watching" if request.watch == "outside" else role)


class RunnerClient:
    def __init__(
        self, runner: transport.Transport, limits: Limits, imports: Sequence[str] = ()
    ) -> None:
        """`imports` are loaded once, for all the programs."""
        self.transport = runner
        self._limits = limits
        self._received = bytearray()
        try:
            runner.send(transport.runner(limits, runner.settings, imports))
            (size,) = wire.SIZE.unpack(self._read(wire.SIZE.size))
            self.python, *self.packages = self._read(size).decode().split()
        except BaseException:
            runner.close()
            raise

    def exchange(self, requests: Iterable[Request]) -> Iterator[RunnerReply]:
        """One reply for each request, in order. Raises `transport.Lost`."""
        under_way: deque[tuple[int, int]] = deque()  # each bunch's requests and bytes
        for count, data in self._bunches(requests):
            while under_way and sum(size for _, size in under_way) + len(data) > _WINDOW_BYTES:
                yield from self._replies(under_way.popleft()[0])
            self.transport.send(data)
            under_way.append((count, len(data)))
        yield from self._replies(sum(count for count, _ in under_way))

    def command(self, body: bytes, cpu_seconds: float) -> RunnerReply:
        """For a runner of `transport.COMMAND_ROLES`."""
        self.transport.send(wire.REQUEST.pack(0, 0, True, cpu_seconds, len(body)) + body)
        return next(self._replies(1))

    def _bunches(self, requests: Iterable[Request]) -> Iterator[tuple[int, bytes]]:
        bunch: list[tuple[Request, bytes]] = []
        size = 0
        for request in requests:
            call = request.prelude, request.code, request.setup, request.entry_point, request.input
            probe = request.probe and astuple(request.probe)
            how = request.watch, request.max_steps, request.state, probe, request.detailed
            body = transport.pack((*call, *how))
            if bunch and size + len(body) > _BUNCH_BYTES:
                yield len(bunch), self._framed(bunch)
                bunch, size = [], 0
            bunch.append((request, body))
            size += wire.REQUEST.size + len(body)
        if bunch:
            yield len(bunch), self._framed(bunch)

    def _framed(self, bunch: list[tuple[Request, bytes]]) -> bytes:
        frames = []
        for position, (request, body) in enumerate(bunch, 1):
            cpu_seconds = min(request.cpu_seconds or float("inf"), self._limits.cpu_seconds)
            cpu_seconds *= _TIME_FACTORS.get(request.watch, 1)
            flush = position == len(bunch)
            frames += [
                wire.REQUEST.pack(*destination(request), flush, cpu_seconds, len(body)),
                body,
            ]
        return b"".join(frames)

    def _replies(self, count: int) -> Iterator[RunnerReply]:
        for _ in range(count):
            ending, report_size, printed_size = wire.REPLY.unpack(self._read(wire.REPLY.size))
            yield RunnerReply(ending, self._read(report_size), self._read(printed_size))

    def _read(self, size: int) -> bytes:
        while len(self._received) < size:
            self._received += self.transport.receive()
        data = bytes(self._received[:size])
        del self._received[:size]
        return data
