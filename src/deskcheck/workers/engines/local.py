"""What the engines that load weights themselves have in common."""

import contextlib
import copy
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from deskcheck.identity import digest
from deskcheck.sweep.models import Model, is_local
from deskcheck.workers.engines.engine import Engine, ResolvedModel
from deskcheck.workers.engines.fetching import adapter_folder, read_ahead


class LocalEngine(Engine):
    """Each entry is answered by a shallow copy of the started engine, with its own settings."""

    loads_weights = True

    @classmethod
    def load_key(cls, resolved: ResolvedModel) -> str:
        model = resolved.model
        source = None if is_local(model.model) else model.model  # a folder is its content
        layout = [model.gpus, model.pipeline_parallel]
        return digest(model.engine, source, resolved.revision, layout, model.engine_args)

    @classmethod
    def fetch(cls, entries: Sequence[ResolvedModel]) -> None:
        # What fails here fails again in `start`, which knows whose failure it is.
        for entry in entries:
            with contextlib.suppress(Exception):
                if entry.model.lora:
                    folder = adapter_folder(entry.model.lora, entry.lora_revision)
                    read_ahead(list(Path(folder).glob("adapter_*")))
        with contextlib.suppress(Exception):
            read_ahead(cls._files(entries[0].model, entries[0].revision))

    async def start(self) -> None:
        await self._load()
        if list(self.entries) == [self.resolved]:
            await self._prepare_entry()

    async def for_entry(self, resolved: ResolvedModel) -> Engine:
        if list(self.entries) == [resolved]:
            return self
        view = copy.copy(self)
        view.resolved, view.model = resolved, resolved.model
        await view._prepare_entry()
        return view

    @classmethod
    @abstractmethod
    def preload(cls) -> None:
        """Import the library, with the settings that it reads as it is imported."""

    @classmethod
    @abstractmethod
    def _files(cls, model: Model, revision: str | None) -> list[Path]:
        """The files that `_load` reads, downloaded if need be."""

    @abstractmethod
    async def _load(self) -> None:
        """Set what all entries share."""

    @abstractmethod
    async def _prepare_entry(self) -> None:
        """Set what belongs to `self.resolved` alone."""
