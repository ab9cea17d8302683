"""How long `deskcheck.grade` takes for one response, against one Python process for each.

python benchmarks/reward.py STORE [SANDBOX]
"""

import statistics
import subprocess
import sys
import time

import deskcheck

THINKING = "<think>" + "Then the loop adds x to total, so total = 12. " * 350 + "</think>"
QUESTIONS = """
SELECT task, list((answer_key, expected))[:100] FROM questions
WHERE task IN ('output', 'input', 'vm_trace') GROUP BY task ORDER BY task
"""


def milliseconds(work, *arguments, **keywords) -> float:
    start = time.perf_counter()
    work(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def main(store: str, sandbox: str = "auto") -> None:
    def grade(response: str, key: str) -> None:
        assert deskcheck.grade(response, key, sandbox=sandbox).correct

    empty = [sys.executable, "-S", "-c", "pass"]
    process = statistics.median(milliseconds(subprocess.run, empty) for _ in range(20))
    print(f"an empty Python process: {process:.2f} ms")
    for task, questions in deskcheck.connect(store).sql(QUESTIONS).fetchall():
        # With a space before its bracket, a call is not `expected` itself, and has to be run.
        answers = [
            (key, expected.replace("(", " ( ", 1) if task == "input" else expected)
            for key, expected in questions
        ]
        for label, thinking in (("no thinking", ""), (f"{len(THINKING):,} characters", THINKING)):
            times = [
                milliseconds(grade, f"{thinking}[ANSWER]{answer}[/ANSWER]", key)
                for key, answer in answers * (200 // len(answers))
            ]
            median = statistics.median(times)
            print(f"{task}, {label}: {median:.2f} ms, {median / process:.3f} of a process")


if __name__ == "__main__":
    main(*sys.argv[1:])
