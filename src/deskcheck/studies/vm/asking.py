"""Makes the questions about one program, generated or from a data set."""

import json
from collections.abc import Iterator, Mapping, Sequence

from deskcheck.identity import rng
from deskcheck.languages.vm.comparison import Excerpt, score_fields
from deskcheck.languages.vm.generator import Generated
from deskcheck.languages.vm.isa import OPCODES, RUN_FAULTS, STACK_OPCODES
from deskcheck.languages.vm.reader import read_states
from deskcheck.records import Case, Exclusion, Message, Problem, Program, Question
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies.vm.grading import asked_states, write_answer
from deskcheck.studies.vm.prompts import excerpt_prompt, run_prompt
from deskcheck.studies.vm.tasks import STEPS_SHOWN, TWO_STEPS, excerpt

_JUMPS = frozenset(name for name, opcode in OPCODES.items() if opcode.conditional)
_MEMORY = frozenset(name for name, opcode in OPCODES.items() if "[m]" in opcode.operands)
_FEATURES = {
    "straight_line": frozenset(name for name, opcode in OPCODES.items() if opcode.flags),
    "branch": _JUMPS | {"CMP", "TEST"},
    "loop": _JUMPS,
    "call": STACK_OPCODES,
    "recursion": STACK_OPCODES,
    "pointer": _MEMORY,
    "concurrency": _MEMORY | {"LOCK", "UNLOCK", None},
}
"""The opcodes that `vm_step` asks about in each tier. None is the step that finds a deadlock."""


def about_generated(
    made: Generated, tasks: Sequence[str], styles: Sequence[str], seed: int
) -> Iterator[Question]:
    program = Program(made.name, made.source, "", made.family, language="vm")
    labels = {"tier": made.tier, **({"form": made.form} if made.form else {})}
    for task in tasks:
        truth = excerpt(made.source)
        if task == "vm_step":
            truth = excerpt(made.source, _telling_step(made, truth, seed), 1)
        for style in styles:
            yield question(program, truth, task, style, labels)


def _telling_step(made: Generated, whole: Excerpt, seed: int) -> int:
    if made.tier == "instruction":
        return 1
    steps = [each for each in whole.steps if each.state["ERROR"] not in RUN_FAULTS]
    telling = [each for each in steps if each.opcode in _FEATURES[made.tier]]
    return rng("vm step", seed, made.name).choice(telling).number


def about_row(
    problem: Problem, tasks: Sequence[str], styles: Sequence[str]
) -> Iterator[Question | Exclusion]:
    """A row's `statement` is JSON of its task and tier, and its example holds its target."""
    program, row = problem.program, json.loads(problem.statement)
    task = row["task"]
    if ("vm_step" if task == TWO_STEPS else task) not in tasks:
        return
    truth = excerpt(program.code, 1, STEPS_SHOWN.get(task))
    target = read_states(problem.examples[0].output or "", truth.program, truth.before)
    if not target or target != asked_states(truth, task):
        yield Exclusion(program.problem, "the data set's target is not what the machine does")
        return
    for style in styles:
        yield question(program, truth, task, style, {"tier": row["tier"]})


def question(
    program: Program, truth: Excerpt, task: str, style: str, labels: Mapping[str, str]
) -> Question:
    true = asked_states(truth, task)
    score = score_fields(truth.program, truth.before, true, true)
    details = {**labels, "steps": len(truth.steps), "fields": score.fields}
    details |= {"changed": score.changed, "error": true[-1]["ERROR"]}
    if task != "vm_final":
        details["opcodes"] = " ".join(each.opcode or "-" for each in truth.steps)
    if task in STEPS_SHOWN:
        details["step"] = truth.done + 1
        prompt = excerpt_prompt(truth, task, style)
    else:
        prompt = run_prompt(truth.program, truth.before, 0, task, style)
    expected = write_answer(truth, task, true)
    inputs = ", ".join(map(str, truth.program.inputs.values()))
    return Question(
        Case(program, inputs, Outcome(value=repr(write_answer(truth, "vm_final", true)))),
        task,
        style,
        (Message(role="user", content=prompt),),
        expected,
        details,
        interactive=task == "vm_rollout",
    )
