"""What an engine is: it turns messages and a seed into a completion."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

from deskcheck.errors import BrokeOff
from deskcheck.identity import digest
from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.access import Access


@dataclass(frozen=True)
class ResolvedModel:
    """A model entry pinned to exact weights."""

    model: Model  # with `engine` and `gpus` filled in
    identity: Mapping[str, Any]  # JSON: all that determines a response, and nothing else
    revision: str | None = None  # a hub commit, a checkpoint's fingerprint or a server's label
    lora_revision: str | None = None

    @property
    def id(self) -> str:
        return digest(self.identity)


class _Foreseen(Exception):
    paid: Completion | None = None

    def costing(self, reply: Completion) -> Self:
        """For a reply that is of no use, but is billed."""
        self.paid = reply
        return self


class Refused(_Foreseen):
    """This request cannot be answered, however often it is sent. Others may be fine."""


class NoTools(Refused):
    """The model has no tool calls of its own, so they must be offered through text tags."""


class Overflow(Refused):
    """The request does not fit the model's context."""


class TooLong(Overflow):
    """The prompt and `max_tokens` pass the context. `still_too_long` reads its stored message."""

    def __init__(self, prompt_tokens: int, max_tokens: int, context: int, advice: str) -> None:
        super().__init__(prompt_tokens, max_tokens, context, advice)

    def __str__(self) -> str:
        prompt_tokens, max_tokens, context, advice = self.args
        return (
            f"the prompt ({prompt_tokens} tokens) and max_tokens ({max_tokens}) "
            f"pass the context of {context} tokens; {advice}"
        )


_TOO_LONG = re.compile(r"the prompt \((\d+) tokens\) and max_tokens \((\d+)\) pass the context of")


def still_too_long(error: str | None, model: Model) -> bool:
    """Whether the request that failed with `error` would only pass the context again.

    All that sets the context is part of a response's id, except vLLM's `max_model_len`.
    """
    found = _TOO_LONG.search(error or "")
    if not found:
        return False
    limit = model.engine_args.get("max_model_len")
    if isinstance(limit, int) and limit > 0:
        return limit < int(found[1]) + int(found[2])
    return "raise max_model_len" not in found.string  # advised only below the model's own limit


class Misconfigured(_Foreseen):
    """No request can be answered until the user changes something."""


class Crashed(_Foreseen):
    """The engine has died. Its replica is replaced and its requests are sent again."""


def described(error: Exception) -> str:
    plain = isinstance(error, _Foreseen | BrokeOff) or type(error) is ValueError
    return (str(error) if plain else f"{type(error).__name__}: {error}")[:2000]


def failure(error: Exception) -> Completion:
    """What a request that raised `error` comes to."""
    paid = (isinstance(error, _Foreseen) and error.paid) or Completion()
    failed = replace(paid, finish="failed", error=described(error))
    if isinstance(error, NoTools | Overflow):
        return replace(failed, fault="no tools" if isinstance(error, NoTools) else "too long")
    return failed


class Engine(ABC):
    """One replica's model. Keep its module light: the driver imports it too.

    `fetch` is called before any GPU is taken. A replica then calls `start`, `for_entry` once for
    each of `entries`, `complete` on what that returned, and at last `close` on this engine alone.
    For an adapter that has nothing to answer yet, `for_entry` waits for its first request.
    """

    keys: ClassVar[frozenset[str]] = frozenset()  # the optional keys of a model entry that it takes
    loads_weights: ClassVar[bool] = False  # `model` is a hub id or a folder, to be pinned
    packages: ClassVar[tuple[str, ...]] = ()  # from the extra of its own or its vendor's name
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)  # if it takes `api_key_env`
    needs_key: ClassVar[bool] = False
    url_variable: ClassVar[str | None] = None  # holds the address, unless `base_url` does
    usual_url: ClassVar[str | None] = None
    speed_args: ClassVar[frozenset[str]] = frozenset()  # `engine_args` that change no response
    adapters_at_once: ClassVar[int] = 4  # that are given requests; the others wait for their turn

    # A replica's requests in flight, over all its entries, unless `concurrency` says.
    # `start` may set it to the capacity of the engine that it started.
    slots: int = 32
    version = "unknown"  # known once started

    def __init__(self, resolved: ResolvedModel, api_key: str | None = None) -> None:
        self.resolved = resolved
        self.model = resolved.model
        self.api_key = api_key
        self.access = Access(api_key)  # with its address and headers, before `start`
        # All that will share this engine, `resolved` among them. Set before `start`.
        self.entries: Sequence[ResolvedModel] = (resolved,)

    @classmethod  # noqa: B027
    def check(cls, model: Model) -> None:
        """Raise ValueError for an entry that cannot work. Instant and offline."""

    @classmethod
    def default_gpus(cls, available: float) -> int:
        return int("gpus" in cls.keys and available >= 1)

    @classmethod
    def load_key(cls, resolved: ResolvedModel) -> str | None:
        """Entries with the same key share one started engine. With None, each has its own."""
        return None

    @classmethod  # noqa: B027
    def fetch(cls, entries: Sequence[ResolvedModel]) -> None:
        """Bring the files that `start` will load to this machine, and into its page cache.

        Blocks. It only saves time: `start` must work without it.
        """

    @abstractmethod
    async def start(self) -> None:
        """Load what all of `entries` share."""

    async def for_entry(self, resolved: ResolvedModel) -> "Engine":
        """What answers for one of `entries`. An error here fails that entry alone."""
        return self

    @abstractmethod
    async def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        """Called many times at once. Any error but those above fails just this request."""

    async def complete_with_tools(
        self, messages: Sequence[Message], seed: int, tools: Sequence[ToolSpec]
    ) -> Completion:
        """As `complete`, with tools that the model may call in its own way."""
        raise NoTools("the engine has no native tool calls")

    @abstractmethod
    async def close(self) -> None: ...


E = TypeVar("E", bound=Engine)


def new_engine(kind: type[E], entries: Sequence[ResolvedModel], access: Access) -> E:
    """Ready for `start`."""
    engine = kind(entries[0], access.key)
    engine.entries, engine.access = entries, access
    return engine
