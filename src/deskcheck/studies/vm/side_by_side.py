"""A model's trace beside the true one, for `deskcheck show` and the report."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from deskcheck.languages.vm.comparison import Deviation, first_deviation, slips
from deskcheck.languages.vm.notation import write_fields, write_instruction
from deskcheck.languages.vm.state import State, differences
from deskcheck.records import Question, Response
from deskcheck.studies.vm.grading import asked_states, claimed_states
from deskcheck.studies.vm.tasks import truth_of

_COLUMN = 34
_RIGHT = "The model agrees with the machine."
_UNREAD = "No state could be read from the response."


@dataclass(frozen=True)
class StepPair:
    """Both sides give the fields that either of them changed in this step."""

    step: int
    instruction: str  # of the true run
    true: str | None  # None past the end of that side
    claimed: str | None
    wrong: tuple[str, ...]  # every field in which the two states differ
    slip: bool  # wrong even given the model's own state before
    first: bool  # the first deviation


@dataclass(frozen=True)
class SideBySide:
    rows: tuple[StepPair, ...]
    summary: str

    def text(self) -> str:
        table = [("", "step", "instruction", "true", "model"), *self._lines()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
        return "\n".join([*lines, "", self.summary])

    def _lines(self) -> Iterator[tuple[str, ...]]:
        for row in self.rows:
            mark = ">>" if row.first else "x" if row.slip else "~" if row.wrong else ""
            sides = [textwrap.wrap(side or "-", _COLUMN) for side in (row.true, row.claimed)]
            yield from zip_longest([mark], [str(row.step)], [row.instruction], *sides, fillvalue="")


def side_by_side(question: Question, response: Response) -> SideBySide:
    truth, claimed = truth_of(question), claimed_states(question, response)
    true = asked_states(truth, question.task)
    if question.task == "vm_final":
        ((real, said, wrong),) = _sides(truth.before, true, claimed)
        row = StepPair(len(truth.steps), "(whole run)", real, said, wrong, False, claimed != true)
        summary = f">> The last state is wrong in {', '.join(wrong)}." if wrong else _RIGHT
        return SideBySide((row,), summary if claimed else _UNREAD)
    deviation = first_deviation(truth, claimed)
    slipped = dict(enumerate(slips(truth, claimed), truth.done + 1))
    ran = {each.number: write_instruction(truth.program, each) for each in truth.steps}
    first = deviation and deviation.step
    rows = tuple(
        StepPair(number, ran.get(number, ""), *sides, slipped.get(number, False), number == first)
        for number, sides in enumerate(_sides(truth.before, true, claimed), truth.done + 1)
    )
    if not claimed or not deviation:
        return SideBySide(rows, _RIGHT if claimed else _UNREAD)
    return SideBySide(rows, _summary(deviation, sum(slipped.values()), claimed[-1] == true[-1]))


def _sides(
    before: State, true: list[State], claimed: list[State]
) -> Iterator[tuple[str | None, str | None, tuple[str, ...]]]:
    pairs = zip_longest(pairwise([before, *true]), pairwise([before, *claimed]))
    for real, said in pairs:
        moved = [name for side in (real, said) if side for name in differences(*side)]
        names = dict.fromkeys(moved)
        yield (
            write_fields(real[1], names) if real else None,
            write_fields(said[1], names) if said else None,
            tuple(differences(real[1], said[1])) if real and said else (),
        )


def _summary(deviation: Deviation, slipped: int, cancelled: bool) -> str:
    field = f", in {deviation.field}" if deviation.field else ""
    lines = [
        f">> First deviation: step {deviation.step}, {deviation.kind}{field}.",
        f"Slips in all: {slipped}. x is a further slip; ~ only carries an earlier one forward.",
    ]
    if cancelled:
        lines.append("The last state is right all the same: the error cancelled.")
    return "\n".join(lines)
