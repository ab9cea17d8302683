"""Runs the installed commands as a user does."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

BIN = Path(sys.executable).parent


def environment(**more):
    """Without what an in-process Ray or a developer's shell may have set."""
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "PREFECT_"))}
    return clean | more


def start(folder, *arguments, env=None):
    return subprocess.Popen(
        [BIN / "deskcheck", *map(str, arguments)],
        cwd=folder,
        env=env or environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, seconds=400):
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def deskcheck(folder, *arguments, status=0, env=None):
    done = finish(start(folder, *arguments, env=env))
    assert done.returncode == status, done.stderr
    return done


def sql(folder, query, *more, env=None):
    return json.loads(deskcheck(folder, "sql", query, "--format", "json", *more, env=env).stdout)


def plant_namesakes(folder):
    """A user's own files, named as modules that we import. None may be imported in their place."""
    ours = ["deskcheck", "flows", "workers", "sandbox"]
    for name in *ours, "prefect", "ray", "duckdb", "aiohttp", "uvicorn", "secrets":
        Path(folder, f"{name}.py").write_text(f"raise SystemExit('{name}.py was imported')")


def doubling_programs(folder, count):
    """Program `p7` is `f(7)`, which gives 14. `number_in` finds the 7 in its prompt."""
    rows = [
        {
            "id": f"p{n}",
            "code": "def f(n):\n    return n * 2\n",
            "input": str(n),
            "output": str(2 * n),
        }
        for n in range(count)
    ]
    Path(folder, "ours.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {"format": "programs", "path": "ours.jsonl"}


def number_in(request):
    return int(request.prompt.rpartition("\nf(")[2].partition(")")[0])


def served(server, name="served", **more):
    return {"name": name, "engine": "openai", "model": name, "base_url": server.url, **more}


def write_sweep(folder, **sweep):
    Path(folder, "sweep.yaml").write_text(yaml.safe_dump({"studies": ["output"], **sweep}))
    return "sweep.yaml"


def wait_until(happened, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := happened()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]
