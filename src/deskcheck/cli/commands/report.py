"""`deskcheck report`: one run as one HTML file."""

import argparse
from contextlib import ExitStack

from deskcheck.errors import BadInput
from deskcheck.report.document import write_report
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SandboxError
from deskcheck.store.location import Location
from deskcheck.terminal import printable, say


def run(arguments: argparse.Namespace) -> int:
    location, out = Location.of(arguments.store), arguments.out
    location.require_store()
    with ExitStack() as stack:
        try:
            execute = stack.enter_context(open_sandbox(arguments.sandbox)).execute
        except SandboxError as error:
            execute = None
            say(f"The report will hold no true traces: {error}")
        html = write_report(location, arguments.run, execute)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(html.encode())
    except OSError as error:
        raise BadInput(f"cannot write {out}: {error.strerror}") from None
    print(printable(str(out)))
    return 0
