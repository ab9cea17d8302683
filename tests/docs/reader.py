"""Follows a guide as its reader would: every block in order, in one folder and one shell."""

import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.command import BIN, environment
from tests.docs.pages import Command, blocks, write_file

_KEEP_STATE = (
    "import json, os, sys; json.dump([os.getcwd(), {**os.environ}], open(sys.argv[1], 'w'))"
)
_TABLE_HEAD = re.compile(r"^(\|.*\|)\n\|[-:| ]+\|$", re.M)


def follow(page, folder, swap=None, env=None):
    """Gives all that the page's commands printed.

    `swap` maps text in the page to what stands in for it here, and `env` adds variables. A command
    must exit as the page says, and print a table with the columns of each table shown under it.
    """
    swap, said = swap or {}, []
    found = blocks(page)
    for text in swap:
        assert any(text in block.text for block in found), f"{page} no longer has {text!r}"
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    shell = _Shell(folder, environment(**{"PATH": path, **(env or {})}))
    python = []
    for block in found:
        if block.not_run:
            print(f"{block.place} is not run: {block.not_run}")
            continue
        if block.file:
            write_file(block, shell.folder, _swapped(block.text, swap))
            continue
        commands = block.commands
        if block.language == "sql":
            commands = [Command(f"deskcheck sql {shlex.quote(block.text)}")]
        elif block.language == "python":  # each block sees the names of those before it
            python.append(block.text)
            commands = [Command("python - <<'PYTHON'\n" + "\n".join(python) + "PYTHON\n")]
        for command in commands:
            status, output = shell.run(_swapped(command.text, swap))
            said.append(output)
            print(f"$ {command.text.strip()}\n{output}")
            expected = block.status if command is commands[-1] else 0
            assert status == expected and "Traceback" not in output, f"{block.place}\n{output}"
            for head in _heads(command.shown):
                assert head in _heads(output), f"{block.place}: no table of {head} in\n{output}"
    assert said, f"{page} has nothing to run"
    return "".join(said)


def not_run(page):
    """The reasons for the blocks that `follow` leaves out, for a test to state."""
    return [block.not_run for block in blocks(page) if block.not_run]


def _swapped(text, swap):
    for shown, stand_in in swap.items():
        text = text.replace(shown, str(stand_in))
    return text


def _heads(text):
    return [head.replace("|", " ").split() for head in _TABLE_HEAD.findall(text)]


class _Shell:
    """The working folder and the exported variables carry over from one command to the next."""

    def __init__(self, folder, variables):
        self.folder, self._variables = folder, variables

    def run(self, command):
        with tempfile.TemporaryDirectory() as scratch:
            state, log = Path(scratch, "state"), Path(scratch, "log")
            keep = shlex.join([str(BIN / "python"), "-I", "-c", _KEEP_STATE, str(state)])
            with log.open("w") as output:
                process = subprocess.Popen(
                    ["bash", "-o", "pipefail", "-c", f"{command}\nended=$?; {keep}; exit $ended"],
                    cwd=self.folder,
                    env=self._variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            try:
                process.wait()
            finally:
                if process.poll() is None:  # the test timed out, or was interrupted
                    os.killpg(process.pid, signal.SIGTERM)
            if state.exists():
                self.folder, self._variables = json.loads(state.read_text())
            return process.returncode, log.read_text()
