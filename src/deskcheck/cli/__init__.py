"""The `deskcheck` command. A command's module is imported only when it runs, to start fast."""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from threading import current_thread, main_thread

from deskcheck import telemetry, terminal
from deskcheck.cli.flags import build_parser
from deskcheck.errors import BadInput, BrokeOff, breaking_off

DONE, INCOMPLETE, BAD_INPUT, REGRESSION = 0, 1, 2, 3


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    telemetry.apply()
    try:
        with breaking_off():
            return _run(arguments)
    except (BadInput, BrokeOff) as error:
        terminal.say(f"deskcheck: {error}")
        return BAD_INPUT if isinstance(error, BadInput) else INCOMPLETE


def _run(arguments: argparse.Namespace) -> int:
    try:
        with _signals_interrupt():
            command = import_module(f"deskcheck.cli.commands.{arguments.command}")
            status: int = command.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `deskcheck sql ... | head`
        terminal.discard_output()
        return DONE
    return status


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """SIGTERM and a closed terminal end a command as Ctrl-C does. Under `nohup` it goes on."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell and the kernel each send one
        raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) == signal.SIG_DFL and current_thread() is main_thread():
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield
