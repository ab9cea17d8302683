"""Whole sweeps against simulated servers, each beside its baseline: `python -m benchmarks.sweep`.

Name the measures to take only some: long-tail, instant, replicas, start, scale, driver.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

import deskcheck
from deskcheck import telemetry
from tests.command import (
    doubling_programs,
    environment,
    finish,
    number_in,
    served,
    start,
    write_sweep,
)
from tests.scripted_server import Reply, ScriptedServer

HERE = Path(__file__).parent
STYLES = 100  # templates for each program, so that executing does not take most of the time


class Timed(ScriptedServer):
    """Notes when requests come and when the last reply is due."""

    def __init__(self, delay=lambda request: 0):
        self.arrivals, self.ended = [], 0.0
        self.fullest_since = self._most = 0  # the first request that came with most in flight

        def script(request):
            if self.in_flight > self._most:
                self.fullest_since, self._most = request.number, self.in_flight
            seconds = delay(request)
            self.arrivals.append(now := time.time())
            self.ended = max(self.ended, now + seconds)
            return Reply(f"[ANSWER]{2 * number_in(request)}[/ANSWER]", delay_seconds=seconds)

        super().__init__(script, record=False)

    def rate(self, until=None):
        return len(self.arrivals) / ((until or self.ended) - self.arrivals[0])


def sweep_of(folder, server, questions, **model):
    styles = []
    for number in range(STYLES):
        template = f"{{{{ code }}}}\nQuestion {number}: what does this call give?\n{{{{ call }}}}\n"
        (folder / f"{number}.txt").write_text(template)
        styles.append({"name": f"s{number}", "template": f"{number}.txt"})
    data = [doubling_programs(folder, questions // STYLES)]
    studies = {"output": {"styles": styles}}
    return write_sweep(folder, datasets=data, studies=studies, models=[served(server, **model)])


def run(folder, sweep):
    """Seconds for the whole command, and the driver's peak memory in MB."""
    began, process, peak = time.time(), start(folder, "run", sweep), 0
    driver = psutil.Process(process.pid)
    while process.poll() is None:
        peak = max(peak, driver.memory_info().rss)
        time.sleep(0.1)
    done = finish(process)
    if done.returncode:
        sys.exit(done.stderr)
    return time.time() - began, peak / 1e6


def graded_at(folder):
    """When the last grade was stored; the sweep's end may have merged that file since."""
    return max(path.stat().st_mtime for path in folder.glob("results/tables/grades/*.parquet"))


def saved_questions(folder, most=None):
    with deskcheck.connect(folder / "results") as views:
        rows = views.sql("SELECT prompt, expected FROM _questions ORDER BY position").fetchall()
        assert views.sql("SELECT count(*) FILTER (correct) FROM results").fetchall() == [
            (len(rows),)
        ]
    path = folder / "questions.jsonl"
    path.write_text("".join(json.dumps({"input": p, "target": e}) + "\n" for p, e in rows[:most]))
    return path


def bare(server, questions, slots):
    command = [sys.executable, "-m", __spec__.name, "--bare", server.url, questions, str(slots)]
    subprocess.run(command, check=True)
    return server.rate()


async def bare_client(url, questions, slots):
    prompts = iter([json.loads(line)["input"] for line in Path(questions).read_text().splitlines()])

    async def keep_full(session):
        for prompt in prompts:
            body = {"model": "m", "messages": [{"role": "user", "content": prompt}]}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                await reply.json()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(keep_full(session) for _ in range(int(slots))))


def long_tail(folder):
    def delay(request):
        return min(8, random.Random(request.prompt).lognormvariate(-0.7, 1))

    with Timed(delay) as ours, Timed(delay) as theirs:
        run(folder, sweep_of(folder, ours, 6000, concurrency=256))
        base = bare(theirs, saved_questions(folder), 256)
    print(f"256 slots, long tail: {ours.rate():.0f}/s, {ours.rate() / base:.1%} of a bare client")


def instant(folder):
    with Timed() as ours, Timed() as theirs, Timed() as inspects:
        run(folder, sweep_of(folder, ours, 40_000, concurrency=64))
        rate = ours.rate(until=graded_at(folder))
        base = bare(theirs, saved_questions(folder), 64)
        print(f"instant server: {rate:.0f}/s graded and stored, {rate / base:.0%} of a bare client")
        python = HERE.parent / ".venv-inspect/bin/python"
        if not python.exists():
            return print("  Inspect AI is not installed; `make bench` installs it")
        command = [python, HERE / "sweep_inspect.py", inspects.url, saved_questions(folder, 1000)]
        ended = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        inspect = inspects.rate(until=float(ended.stdout.split()[-1]))
    return print(f"  {rate / inspect:.0f} times Inspect AI ({inspect:.0f}/s)")


def replicas(folder):
    """The rate counts from when every replica has filled its slots until the work runs low."""
    rates = {}
    for count in 1, 2, 4, 8, 16:
        (own := folder / str(count)).mkdir()
        with Timed(lambda request: 0.25) as server:
            run(own, sweep_of(own, server, 1200 * count, replicas=count, concurrency=8 * count))
        first, last = server.fullest_since, 1100 * count
        times = server.arrivals
        rates[count] = (last - first) / (times[last] - times[first])
        print(
            f"{count} replicas: {rates[count]:.0f}/s, {rates[count] / rates[1] / count:.0%} of "
            f"linear; {times[first] - times[0]:.1f} s until all have started, and "
            f"{server.ended - times[last] - 100 * count / rates[count]:.1f} s lost at the end"
        )


EMPTY_FLOW = """
from prefect import flow
from deskcheck.workers import cluster

@flow
def empty():
    with cluster.connect():
        pass

empty()
"""


def start_up(folder):
    env = environment(
        PREFECT_HOME=str(folder / "prefect"), PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="120"
    )
    for _ in range(2):  # the first also creates Prefect's database
        began = time.time()
        subprocess.run(
            [sys.executable, "-c", EMPTY_FLOW], cwd=folder, env=env, check=True, capture_output=True
        )
        empty = time.time() - began
    with Timed() as server:
        sweep = write_sweep(
            folder, datasets=[doubling_programs(folder, 100)], models=[served(server)]
        )
        began = time.time()
        run(folder, sweep)
        first, (again, _) = server.arrivals[0] - began, run(folder, sweep)
    print(f"an empty flow that starts Ray: {empty:.1f} s")
    print(f"  to the first request: {first:.1f} s, {first / empty:.2f} times that")
    print(f"  a finished sweep again: {again:.1f} s, {again / empty:.2f} times that")


def scale(folder):
    costs = []
    for questions in 100_000, 1_000_000:
        (own := folder / str(questions)).mkdir()
        with Timed() as server:
            costs.append(run(own, sweep_of(own, server, questions, concurrency=64)))
        print(f"{questions:,} questions: {costs[-1][0]:.0f} s, driver {costs[-1][1]:.0f} MB")
    longer, larger = (large / small for small, large in zip(*costs, strict=True))
    print(f"  {longer:.1f} times the time, {larger:.2f} times the memory")


def driver_cost(folder):
    """With answers as long as a reasoning model's: 4,096 tokens, or 16 KB."""
    for name, questions, delay, model in [
        ("in crowds", 24_000, 0, {"concurrency": 64}),
        ("mostly alone", 6000, 4, {"replicas": 16, "concurrency": 256}),
    ]:
        (own := folder / str(questions)).mkdir()
        rate, cpu_ms = long_answers(own, questions, delay, model)
        print(f"answers of 16 KB, {name}: {rate:.0f}/s, driver {cpu_ms:.2f} CPU-ms each")


def long_answers(folder, questions, mean_delay, model):
    rng, marks = random.Random(0), []
    words = [f"{rng.getrandbits(12):03x}" for _ in range(100_000)]
    first, last = questions // 3, questions * 5 // 6

    def script(request):
        if request.number in (first, last):
            marks.append((time.time(), sum(psutil.Process(process.pid).cpu_times()[:2])))
        thinking = " ".join(words[(at := rng.randrange(90_000)) : at + 4096])
        text = f"<think>{thinking}</think>[ANSWER]{2 * number_in(request)}[/ANSWER]"
        return Reply(text, delay_seconds=mean_delay * rng.uniform(0.5, 1.5))

    with ScriptedServer(script, record=False) as server:
        process = start(folder, "run", sweep_of(folder, server, questions, **model))
        if (done := finish(process)).returncode:
            sys.exit(done.stderr)
    seconds, cpu_seconds = (after - before for before, after in zip(*marks, strict=True))
    return (last - first) / seconds, 1000 * cpu_seconds / (last - first)


MEASURES = {
    "long-tail": long_tail,
    "instant": instant,
    "replicas": replicas,
    "start": start_up,
    "scale": scale,
    "driver": driver_cost,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(MEASURES))
    parser.add_argument("--bare", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    telemetry.apply()
    if arguments.bare:
        return asyncio.run(bare_client(*arguments.bare))
    for name in arguments.measures:
        with tempfile.TemporaryDirectory() as folder:
            MEASURES[name](Path(folder))
    return None


if __name__ == "__main__":
    main()
