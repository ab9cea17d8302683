"""Replays an output question from its prompt alone, in a plain CPython on real files.

It shares nothing with the product but the confinement: not the loader, not the writer of values,
and not the comparison.
"""

import re
from pathlib import Path

from deskcheck.sandbox.protocol import Request

_BLOCK = re.compile(r"^(`{3,})python\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^# ---- file: (\S+) ----$\n?", re.MULTILINE)
_START = """
import os, subprocess, sys

def run(files, script):
    os.umask(0)
    for path, text in files.items():
        folder = "/tmp/shown"
        for part in path.split("/")[:-1]:
            os.makedirs(folder := f"{folder}/{part}", exist_ok=True)
            open(f"{folder}/__init__.py", "a").close()
        os.makedirs(folder, exist_ok=True)
        with open(f"/tmp/shown/{path}", "w") as file:
            file.write(text)
    environment = {**os.environ, "PYTHONPATH": "/tmp/shown", "PYTHONHASHSEED": "random"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    return (done.stdout + done.stderr * bool(done.returncode)).decode().strip().split("\\n")[-1]
"""
_CHECK = Path(__file__).with_name("plain_check.py").read_text()


def replayed(question, execute, environment):
    """`agrees`, or what happened instead."""
    listing, setup, call = [text for _, text in _BLOCK.findall(question.messages[-1]["content"])]
    _, *parts = _HEADING.split(listing)
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    script = f"{_CHECK}\ncheck{(setup, call, question.expected)!r}"
    request = Request(_START, "run", f"{files!r}, {script!r}", environment=environment)
    [outcome] = execute([request])
    return (outcome.value or str(outcome)).strip("'\"")
