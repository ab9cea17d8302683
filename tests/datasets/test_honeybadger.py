import json
import shutil

import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.records import Exclusion
from deskcheck.studies.study import Context
from deskcheck.studies.vm import Options, questions
from deskcheck.studies.vm.grading import asked_states
from deskcheck.studies.vm.tasks import truth_of
from tests.languages.vm.naive import Naive


def loaded(path):
    return load(DatasetEntry.model_validate({"format": "honeybadger", "path": str(path)}))


def asked(path, **options):
    return list(questions(loaded(path).problems, Options(**options), Context(0, map=None)))


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data/honeybadger"


def test_all_233_rows_replay_to_the_byte(folder):
    targets = {
        f"{file.parent.name}/{file.stem}/{number}": row["target"]
        for file in folder.glob("*/*.jsonl")
        for number, row in enumerate(rows(file), 1)
    }
    made = asked(folder)
    assert len(made) == 233
    assert {question.case.program.problem: question.expected for question in made} == targets
    assert len({question.case.program.family for question in made}) == 12


def test_every_row_can_be_answered_from_its_prompt(folder):
    for question in asked(folder):
        true = asked_states(truth_of(question), question.task)
        most = {"vm_step": 1, "vm_two_steps": 2}.get(question.task)
        rebuilt = Naive.from_prompt(question.messages[-1]["content"]).run(most)
        assert rebuilt[-len(true) :] == true


def test_tasks_choose_rows(folder):
    assert [question.task for question in asked(folder, tasks=["vm_final"])] == ["vm_final"] * 35


def test_one_tasks_file_finds_its_labels_in_the_folders_beside_it(folder):
    assert len(asked(folder / "single_step/train.jsonl")) == 87


def test_without_the_programs_only_jumps_are_left_out(folder, tmp_path):
    file = shutil.copy(folder / "single_step/train.jsonl", tmp_path)
    kept = [row for row in rows(tmp_path / "train.jsonl") if row["instruction"][0] != "J"]
    assert [question.expected for question in asked(file)] == [row["target"] for row in kept]
    assert {e.reason for e in loaded(file).exclusions} == {
        "the index of the row's label is unknown"
    }


def test_bad_rows_are_excluded_with_their_place_and_cause(folder, tmp_path):
    (good,) = rows(folder / "terminal_state/val.jsonl")
    changed = [
        good,
        {**good, "prompt": good["prompt"].replace("LOAD", "LOOD")},
        {**good, "target": good["target"].replace("R2=42", "R2=41")},
    ]
    file = tmp_path / "rows.jsonl"
    file.write_text("\n".join(map(json.dumps, changed)))
    (unassembled,) = loaded(file).exclusions
    assert "rows.jsonl" in unassembled.detail and 'unknown opcode "LOOD"' in unassembled.detail
    assert asked(file)[1] == Exclusion(
        "terminal_state/rows/3", "the data set's target is not what the machine does"
    )
