import re
import shlex
from pathlib import Path

import pytest

from deskcheck.cli import main

DOUBLE = ".input 4\nREAD R1, input[0]\nADD R1, R1, R1\nDIV R2, 8, R1\nHALT\n"


@pytest.fixture
def vm_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *flags):
        Path("a.asm").write_bytes(content if isinstance(content, bytes) else content.encode())
        return main(["vm", "run", "a.asm", *flags]), *capsys.readouterr()

    return run


def test_the_examples_in_the_reference_are_real(vm_run):
    page = (Path(__file__).parents[2] / "docs/machine.md").read_text()
    examples = re.findall(r"\$ cat \S+\n(.*?)\$ deskcheck vm run \S+([^\n]*)\n(.*?)```", page, re.S)
    assert len(examples) == 2
    for source, flags, output in examples:
        assert vm_run(source, *shlex.split(flags)) == (0, output, "")


def test_inputs_can_be_given_and_a_fault_is_an_outcome(vm_run):
    status, out, _ = vm_run(DOUBLE, "--input", "0", "--states")
    assert status == 0 and out.startswith("S1\nIP=1\n") and out.endswith("ERROR=DIV_BY_ZERO\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_other_editors_are_read(vm_run, encoding):
    assert vm_run(f"; café\n{DOUBLE}".replace("\n", "\r\n").encode(encoding)) == vm_run(DOUBLE)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("NOP\nJMP X", [], 'a.asm, line 2: unknown label "X"'),
        ("; nothing", [], "a.asm: there are no instructions"),
        ("NOP\n" * 70_000, [], "at most 262,144 bytes"),
        (DOUBLE, ["--input", "four"], '--input: expected an integer, not "four"'),
    ],
    ids=["label", "empty", "large", "input"],
)
def test_bad_input_exits_2_with_its_cause(vm_run, content, flags, message):
    status, out, err = vm_run(content, *flags)
    assert (status, out) == (2, "") and message in err


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["vm", "run", str(tmp_path / "none.asm")]) == 2
    assert "none.asm: cannot be read" in capsys.readouterr().err
