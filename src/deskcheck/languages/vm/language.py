"""The small machine as a language. Its study runs it in process, and reads whole states."""

from collections import Counter

from deskcheck.languages.language import Language, Unreadable
from deskcheck.languages.vm.assembler import assemble
from deskcheck.languages.vm.machine import run
from deskcheck.languages.vm.state import NO_ERROR
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute, Outcome, Request


class SmallMachine(Language):
    title, fence, has_calls = "assembly", "", False

    def request(self, program: Program, input: str) -> Request:
        raise TypeError("the small machine's programs have no calls")

    def read_value(self, text: str) -> object:
        raise Unreadable("the small machine has states, and no values")

    def counted(self, program: Program, input: str, most_steps: int, execute: Execute) -> Outcome:
        """As for a function, the depth is 1 until something is called."""
        calls: Counter[int | None] = Counter()  # under way in each thread
        steps = deepest = 0
        for step in run(assemble(program.code)):
            if step.state["ERROR"] == NO_ERROR:
                calls[step.thread] += (step.opcode == "CALL") - (step.opcode == "RET")
            steps, deepest = step.number, max(deepest, calls[step.thread])
        return Outcome(steps=steps, depth=deepest + 1)


LANGUAGE = SmallMachine()
