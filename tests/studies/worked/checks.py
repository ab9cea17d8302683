"""Three ways to hold a worked answer against the truth, none of which wrote it."""

import ast
import re
from pathlib import Path

from deskcheck.diagnosis.python.diagnoser import Inquiry, Subject
from deskcheck.diagnosis.python.reading.rules import read_claims
from deskcheck.sandbox.protocol import Request
from tests.languages.vm.naive import Naive

PLAIN_RUN = Path(__file__).with_name("plain_run.py").read_text()


def working(text):
    return text.rpartition("[ANSWER]")[0]


def by_plain_execution(case, text, execute):
    """Claims that hold and the false ones, or None if the two runs cannot be set side by side."""
    call = f"{case.program.entry_point}({case.input})"
    given = repr((case.program.code, call, working(text)))[1:-1]
    [outcome] = execute([Request(PLAIN_RUN, "check", given)])
    assert outcome.value, outcome
    return ast.literal_eval(outcome.value)


def by_the_claim_checker(case, text, execute):
    """Claims that hold, and the false ones. It looks only at wrong answers, so it is given one."""
    subject = Subject(case.program, case.input, working(text), "'some other answer'")
    inquiry = Inquiry.into(subject, execute)
    checks = inquiry.checks(read_claims(inquiry.run, inquiry.prose)[0])
    false = [inquiry.prose.quote(c.claim.start, c.claim.end) for c in checks if not c.holds]
    return len(checks) - len(false), false


def by_a_second_interpreter(prompt, text):
    """It knows only the prompt. Each step must read what it holds, and name all that changes."""
    machine, held, false = Naive.from_prompt(prompt), 0, []
    for line in re.findall(r"(?m)^Step \d+: (.*)", text):
        reading, _, effect = line.rpartition(". ")
        before = _fields(machine)
        machine.run(1)
        after = _fields(machine)
        changed = {name: value for name, value in after.items() if before.get(name) != value}
        changed |= {name: _blank(name) for name in before.keys() - after.keys()}
        read = _said(reading.rpartition("`")[2])
        if ran := re.match(r"(?:(T\d+) runs )?`(.*)` at index (\d+)", reading):
            read[f"{ran[1]}.IP" if ran[1] else "IP"] = ran[3]
            false += [line] * (machine.code[int(ran[3])].split() != ran[2].split())
        false += [line] * (_said(effect) != changed or not read.items() <= before.items())
        held += len(changed) + len(read)
    return held, false


def _said(text):
    return dict(re.findall(r"([\w.]+(?:\[\d+\])?)=(\[.*?\]|-?\w+)", text))


def _blank(name):
    return "0" if name.startswith("M") else "_"


def _fields(machine):
    several = len(machine.threads) > 1
    fields = {
        f"T{number}." * several + name: value
        for number, thread in enumerate(machine.threads)
        for name, value in thread.items()
    }
    fields |= {f"M[{at}]": value for at, value in enumerate(machine.memory) if value}
    fields |= {f"OUT[{at}]": value for at, value in machine.out.items()}
    fields |= {f"LOCK[{at}]": f"T{holder}" for at, holder in machine.locks.items()}
    fields |= {"ERROR": machine.error, **({"TURN": machine.turn} if several else {})}
    return {name: str(value) for name, value in fields.items()}
