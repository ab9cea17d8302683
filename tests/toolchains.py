"""The languages that need a toolchain. A test skips without one, and fails on a broken one."""

import pytest

from deskcheck.languages import LANGUAGES, outcome_text
from deskcheck.records import Case, Example, Program
from deskcheck.sandbox.protocol import SandboxError

NATIVE = ("javascript", "java", "cpp", "rust")


def require(language, execute):
    try:
        LANGUAGES[language].release("", execute)
    except SandboxError as error:
        if not str(error).startswith(f"there is no {language} toolchain"):
            raise
        pytest.skip(str(error))


def outcomes(execute, language, code, *inputs, entry_point="f"):
    """For each input, its outcome as an answer would give it, or the reason for its exclusion."""
    require(language, execute)
    program = Program("p", code, entry_point, "p", language=language)
    settled = LANGUAGES[language].settle(program, [*map(Example, inputs)], execute)
    return [outcome_text(one.outcome) if isinstance(one, Case) else one.reason for one in settled]
