"""A repository's files: which are copied, and which of those are its own code."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from deskcheck.errors import BadInput
from deskcheck.sandbox.protocol import module_name

_MOST_FILE_BYTES = 32 << 20
_MOST_BYTES = 1 << 30
_NEVER_COPIED = ("__pycache__", "node_modules", "site-packages")
_NOT_ITS_CODE = {"test", "tests", "_vendor", "vendor", "vendored", "third_party"}
_NOT_AT_THE_TOP = {"doc", "docs", "example", "examples", "benchmark", "benchmarks", "build", "dist"}
_NOT_ITS_MODULES = {"conftest", "setup", "noxfile", "versioneer", "test", "tests"}


@dataclass(frozen=True)
class Repository:
    folder: Path
    files: dict[str, Path]  # by their paths in it
    modules: dict[str, str]  # the name of each file of its own code
    roots: tuple[str, ...]  # the folders that those are imported from
    too_large: tuple[str, ...]


def survey(folder: Path, out: Path) -> Repository:
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder; unpack or clone the repository first")
    folder = folder.resolve()
    files, too_large = {}, []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if _is_copied(Path(parent, name), out))
        for file in (Path(parent, name) for name in sorted(names)):
            # A link out of the repository would bring a file of the host's into the sandbox.
            if file.is_file() and file.resolve().is_relative_to(folder):
                path = file.relative_to(folder).as_posix()
                if file.stat().st_size > _MOST_FILE_BYTES:
                    too_large.append(path)
                else:
                    files[path] = file
    if (size := sum(file.stat().st_size for file in files.values())) > _MOST_BYTES:
        raise BadInput(f"{folder}: it holds {size >> 20:,} MB; mine a copy without its data")
    if "__init__.py" in files and folder.name.isidentifier():
        raise BadInput(f"{folder}: this is a package; name the folder that holds it and its tests")
    places = {path: _root_of(path, files) for path in files if _is_own_code(path)}
    named = {path: module_name(path.removeprefix(f"{root}/")) for path, root in places.items()}
    modules = {p: name for p, name in named.items() if all(map(str.isidentifier, name.split(".")))}
    if not modules:
        raise BadInput(f"{folder}: it holds no Python modules besides tests")
    roots = {places[path] for path in modules} - {"."}
    return Repository(folder, files, modules, (*sorted(roots), "."), tuple(too_large))


def _is_copied(folder: Path, out: Path) -> bool:
    environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    hidden = folder.name.startswith(".") or folder.name in _NEVER_COPIED
    return not (environment or hidden or folder == out.resolve())


def _is_own_code(path: str) -> bool:
    file = PurePosixPath(path)
    of_tests = file.stem.startswith("test_") or file.stem.endswith(("_test", "_tests"))
    aside = file.stem in _NOT_ITS_MODULES or not _NOT_ITS_CODE.isdisjoint(file.parts[:-1])
    return file.suffix == ".py" and not (of_tests or aside or file.parts[0] in _NOT_AT_THE_TOP)


def _root_of(path: str, files: dict[str, Path]) -> str:
    """`src`, or else the folder above its outermost package, or else the top."""
    if path.startswith("src/") and "src/__init__.py" not in files:
        return "src"
    above = PurePosixPath(path).parents[:-1]
    packages = [folder for folder in above if f"{folder}/__init__.py" in files]
    return str(packages[-1].parent) if packages else "."
