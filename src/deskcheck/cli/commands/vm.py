"""`deskcheck vm run`: assemble a program, run it and print its trace."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from deskcheck.errors import BadInput
from deskcheck.languages.vm.assembler import assemble, parse_inputs
from deskcheck.languages.vm.notation import write_run
from deskcheck.sandbox.protocol import Limits


def run(arguments: argparse.Namespace) -> int:
    """A fault is an outcome like any other, so it leaves the exit status at 0."""
    file: Path = arguments.file
    where = "standard input" if file == Path("-") else str(file)
    program = assemble(_source(file, where), where)
    if arguments.input is not None:
        try:
            program = replace(program, inputs=parse_inputs(arguments.input))
        except ValueError as error:
            raise BadInput(f"--input: {error}") from None
    for line in write_run(program, in_full=arguments.states):
        print(line)
    return 0


def _source(file: Path, where: str) -> str:
    most = Limits().program_bytes
    try:
        with sys.stdin.buffer if file == Path("-") else file.open("rb") as stream:
            raw = stream.read(most + 1)
    except OSError as error:
        raise BadInput(f"{where}: cannot be read ({error.strerror})") from None
    if len(raw) > most:
        raise BadInput(f"{where}: a program may have at most {most:,} bytes")
    # What is not UTF-8 does no harm in a comment, and elsewhere the assembler names its line.
    encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return raw.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
