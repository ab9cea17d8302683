"""The one shape that every study has."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from deskcheck.languages import LANGUAGES
from deskcheck.records import Exclusion, Grade, Message, Problem, Question, Response, Tools
from deskcheck.sandbox.protocol import Execute, Map
from deskcheck.settings import Settings

Options = TypeVar("Options", bound=Settings)
Grader = Callable[[Question, Response, Execute], Grade]
NextTurn = Callable[[Question, Response, Execute], Sequence[Message] | None]
Ask = Callable[[str, Sequence[Sequence[Message]]], list[Response]]
"""One response for each conversation, from the sweep's model of that name, kept in the store."""


def no_models(model: str, conversations: Sequence[Sequence[Message]]) -> list[Response]:
    raise LookupError(f'the model "{model}" cannot be asked from here')


@dataclass(frozen=True)
class Context:
    """The means that a study is handed."""

    seed: int
    map: Map
    ask: Ask = no_models
    limit: int | None = None  # data sets are already cut to it; for studies that make programs


@dataclass(frozen=True)
class Study(Generic[Options]):
    options: type[Options]

    questions: Callable[[Iterable[Problem], Options, Context], Iterable[Question | Exclusion]]
    """Streams one data set's questions: the same for the same seed, a program's side by side.

    The problems can be iterated more than once.
    """

    judge: Grader
    """Sees finished responses only: failed and cut-off ones are graded before it.

    Of a cut-off `interactive` one it sees the finished turns, and only its `details` are kept.
    """

    follow_up: NextTurn | None = None
    """For `interactive` questions: the whole next request given the turns so far, or None."""

    asks: Callable[[Options], Sequence[str]] = lambda options: ()
    """The sweep's models that `questions` will call through `Context.ask`."""

    generates: str | None = None
    """For a study that makes its own programs: the `dataset` they go under. It gets no problems."""

    language: str | None = "python"
    """It is given the data sets in this language or, with None, in any language that has calls."""

    version: int = 1
    """Raise it when the same options give other questions, or stores will serve the old ones."""

    judge_version: int = 0
    """Raise it when `judge` changes, and stored responses are graded again."""

    tools: Callable[[Question], Tools | None] = lambda question: question.tools
    """What the model may call. A style adds tools to any study, which then never sees the calls."""

    needs_inputs: bool = False
    """With no `language`, it takes only those in which inputs can be made and tried."""

    def takes(self, language: str) -> bool:
        if self.language:
            return language == self.language
        return (
            LANGUAGES[language].has_inputs if self.needs_inputs else LANGUAGES[language].has_calls
        )
