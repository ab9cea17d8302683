"""Finds studies, data sets, rewrites, engines and languages by name, ours and plugins' alike."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.abc import SourceLoader
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Generic, TypeVar, cast

from deskcheck import terminal
from deskcheck.errors import BadInput, suggestion
from deskcheck.identity import digest

T = TypeVar("T")


@dataclass(frozen=True)
class PluginFile(SourceLoader):
    """A plain file that a sweep names. Its text travels, so a cluster's nodes need no copy."""

    name: str  # of all that it defines
    path: str
    source: bytes

    @property
    def module(self) -> str:
        return f"deskcheck_plugin_{digest(self.name, self.source.hex())}"

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.source

    def load(self) -> None:
        """Raises BadInput if it is broken, and does so again for whoever asks for its name."""
        FILES[self.name] = self
        if self.module in sys.modules:
            return
        module = sys.modules[self.module] = ModuleType(self.module)
        module.__file__, module.__loader__ = self.path, self
        try:
            self.exec_module(module)
        except (Exception, SystemExit) as error:
            del sys.modules[self.module]
            raise broken(self.path, error) from None


FILES: dict[str, PluginFile] = {}  # those that this process has been given


def load_files(paths: Iterable[Path]) -> None:
    """A broken one is named, and stops only what uses it."""
    for path in paths:
        try:
            PluginFile(path.stem, str(path), path.read_bytes()).load()
        except OSError as error:
            raise BadInput(f"cannot read the plugin {path}: {error.strerror}") from None
        except BadInput as error:
            terminal.say(f"deskcheck: {error}")


def adopt(files: Mapping[str, PluginFile]) -> None:
    """For a worker process, which is given the driver's `FILES`."""
    for file in files.values():
        with suppress(BadInput):
            file.load()


class Registry(Generic[T]):
    """Names mapped to `module:attribute`. Nothing is imported until it is asked for.

    A name is a built-in one, that of a plugin file which defines `attribute`, or an entry point.
    """

    def __init__(
        self,
        noun: str,
        group: str,
        attribute: str,
        built_in: Mapping[str, str],
        kind: type = object,
    ) -> None:
        self._noun, self._group, self._attribute = noun, group, attribute
        self.built_in, self._kind = built_in, kind

    @cached_property
    def _installed(self) -> dict[str, str]:
        return {point.name: point.value for point in entry_points(group=self._group)}

    def names(self) -> list[str]:
        files = [name for name in FILES if self.file_of(name)]
        return list(dict.fromkeys([*self.built_in, *files, *self._installed]))

    def file_of(self, name: str) -> PluginFile | None:
        file = FILES.get(name)
        return file if file and hasattr(sys.modules.get(file.module), self._attribute) else None

    def file_id(self, name: str) -> list[str]:
        """What an id must hold of the plugin file behind a name: nothing, if there is none."""
        return [file.module] if (file := self.file_of(name)) else []

    def __getitem__(self, name: str) -> T:
        file = self.file_of(name)
        if name in self.built_in:
            if file:
                raise BadInput(f'{file.path}: "{name}" is a built-in {self._noun}; rename the file')
            return cast(T, resolve_name(self.built_in[name]))
        if file:
            return self._checked(file.path, getattr(sys.modules[file.module], self._attribute))
        if name in FILES:
            FILES[name].load()
        if name not in self._installed:
            lacks = name in FILES and f"{FILES[name].path} defines no {self._attribute}"
            hint = lacks or suggestion(name, self.names())
            raise BadInput(f'unknown {self._noun} "{name}"; {hint}')
        try:
            found = resolve_name(self._installed[name])
        except (Exception, SystemExit) as error:
            raise broken(self._installed[name], error) from None
        return self._checked(self._installed[name], found)

    def _checked(self, plugin: str, found: object) -> T:
        if not isinstance(found, self._kind):
            is_class = issubclass(self._kind, type)
            wanted = (
                "a subclass of its base" if is_class else f"an instance of {self._kind.__name__}"
            )
            raise BadInput(f"the plugin {plugin} is broken: its {self._noun} is not {wanted}")
        return cast(T, found)


def broken(plugin: str, error: BaseException) -> BadInput:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == plugin]
    return BadInput(f"the plugin {plugin}{''.join(lines[-1:])} is broken: {error!r:.300}")


def in_plugin_file(story: str) -> str | None:
    """The end of a traceback, from the last line of a plugin file that it passes through."""
    start = max((story.rfind(f'File "{file.path}"') for file in FILES.values()), default=-1)
    return f"a plugin is broken: {story[start:].rstrip()}" if start >= 0 else None
