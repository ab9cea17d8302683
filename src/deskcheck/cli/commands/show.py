"""`deskcheck show`: one answer beside the real execution."""

import argparse

from rich.console import Console

from deskcheck.report.answers import find_answer
from deskcheck.report.console import shown
from deskcheck.report.reader import Reader
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Outcome, SandboxError
from deskcheck.store.database import despite_compaction
from deskcheck.store.location import Location


def run(arguments: argparse.Namespace) -> int:
    with Reader(Location.of(arguments.store)) as reader:
        answer = despite_compaction(lambda: find_answer(reader, arguments.id))
    traced: Outcome | str = answer.no_trace
    if request := answer.tracing():
        try:
            with open_sandbox(arguments.sandbox) as sandbox:
                [traced] = sandbox.execute([request])
        except SandboxError as error:
            traced = str(error)
    console = Console(soft_wrap=True)
    with console.capture() as capture:  # Rich would answer a closed pipe with its own exit status
        console.print(*shown(answer, traced, arguments.full), sep="\n")
    print(capture.get(), end="")
    return 0
