"""`deskcheck score`: grades answers made elsewhere, with no Ray or Prefect."""

import argparse
import gc

from deskcheck.errors import BadInput
from deskcheck.records import Reading
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.sandbox.protocol import Limits


def run(arguments: argparse.Namespace) -> int:
    if arguments.model is not None and not arguments.model.strip():
        raise BadInput("--model needs a name")
    if bool(arguments.dataset) != bool(arguments.task):
        raise BadInput(
            "--dataset and --task go together; leave both out if the rows have a question_id"
        )
    try:
        Reading(arguments.answer_pattern)
    except ValueError as error:
        raise BadInput(f"--answer-pattern: {error}") from None
    gc.set_threshold(50_000)  # the work makes many rows and few cycles
    if not arguments.dataset:
        from deskcheck.cli.scoring import by_question

        return by_question(arguments)
    with SandboxPool(arguments.sandbox, Limits()) as pool:
        # The sandboxes start while Arrow and DuckDB are imported.
        from deskcheck.cli.scoring import by_problem

        return by_problem(arguments, pool)
