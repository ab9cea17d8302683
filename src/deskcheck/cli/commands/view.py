"""`deskcheck view`: a local web app over the whole store."""

import argparse
import os
import sys
import threading
from contextlib import ExitStack, suppress

from deskcheck import terminal
from deskcheck.report.viewer.endpoints import Endpoints
from deskcheck.report.viewer.guard import TOKEN_VARIABLE, Guard
from deskcheck.report.viewer.live import LiveReader
from deskcheck.report.viewer.server import address, bound, serving
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.store.location import Location

_SILENT_SECONDS = 3
_PATIENT_SECONDS = 30  # after that the page does the waiting


def run(arguments: argparse.Namespace) -> int:
    token = os.environ.get(TOKEN_VARIABLE) or None if arguments.token is None else arguments.token
    guard = Guard(arguments.host, token)
    with suppress(KeyboardInterrupt), ExitStack() as stack:

        def sandbox() -> Sandbox:
            return stack.enter_context(open_sandbox(arguments.sandbox))

        listener = stack.enter_context(bound(guard, arguments.port))
        reader = stack.enter_context(LiveReader(Location.of(arguments.store)))
        endpoints = Endpoints(reader, lambda: sandbox().execute)
        stack.enter_context(serving(endpoints, guard, listener))
        ready = endpoints.warm_up()
        if not ready.wait(_SILENT_SECONDS) and sys.stdout.isatty():
            sys.stderr.write("Reading the store...\r")  # the address is written over it
            sys.stderr.flush()
        ready.wait(_PATIENT_SECONDS)
        print(address(guard, listener.getsockname()[1]), flush=True)
        terminal.say(f"Showing {reader.location}. Ctrl-C stops the viewer.")
        threading.Event().wait()
    return 0
