"""Where a store is, and how PyArrow and DuckDB each reach it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from deskcheck import telemetry
from deskcheck.errors import BadInput

if TYPE_CHECKING:
    import duckdb

FORMAT = 1
DATABASE = "deskcheck.duckdb"
_WRAPPED_FAULT = re.compile(r"^(?:OS|Permission)Error: (.*(?:AWS Error|S3).*)", re.MULTILINE)


@dataclass(frozen=True)
class Location:
    root: str  # an absolute path, or a URL

    @classmethod
    def of(cls, given: str | Path) -> Self:
        text = str(given).removeprefix("file://")
        if "://" not in text:
            return cls(str(Path(text).expanduser().absolute()))
        if not re.fullmatch(r"s3://[\w.-]+(/[^/@?]+)*/*", text):
            raise BadInput(
                "a store is a folder or s3://bucket/prefix; credentials and the endpoint "
                "come from the usual AWS_* environment variables"
            )
        return cls(text.rstrip("/"))

    def __str__(self) -> str:
        return self.root

    @property
    def local(self) -> bool:
        return "://" not in self.root

    def filesystem(self) -> tuple[Any, str]:
        """A PyArrow file system, and the store's path in it."""
        telemetry.apply()
        from pyarrow import fs

        if self.local:
            return fs.LocalFileSystem(), self.root
        from deskcheck.store import s3

        return s3.client(), self.root.removeprefix("s3://")

    def holds_a_store(self) -> bool:
        """False too for one that cannot be opened, which opening it will explain."""
        try:
            self.require_store()
        except BadInput:
            return False
        return True

    def require_store(self) -> None:
        try:
            if self.local:  # PyArrow takes longer to import than most queries take to run
                marker = Path(self.root, "store.json").read_bytes()
            else:
                system, path = self.filesystem()
                with system.open_input_stream(f"{path}/store.json") as stream:
                    marker = stream.read()
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(
                f"there is no store at {self}; name one with --store, or run a sweep first"
            ) from None
        except OSError as error:
            raise BadInput(f"cannot read the store at {self}: {error}") from None
        check_format(self, marker)

    def admit(self, connection: "duckdb.DuckDBPyConnection") -> None:
        """Lets DuckDB read here."""
        if not self.local:
            telemetry.apply()
            from deskcheck.store import s3

            connection.register_filesystem(s3.ForDuckDB())


@contextmanager
def s3_faults_as_os_errors() -> Iterator[None]:
    """DuckDB reports a fault in `admit`'s file system as an error of its own, with a traceback."""
    try:
        yield
    except Exception as error:
        if not (fault := _WRAPPED_FAULT.search(str(error))):
            raise
        raise OSError(fault[1]) from error


def check_format(location: Location, marker: bytes) -> None:
    try:
        found = int(json.loads(marker)["format"])
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{location}/store.json is damaged, or is not deskcheck's") from None
    if found > FORMAT:
        raise BadInput(
            f"the store at {location} has format {found} and this deskcheck reads up to "
            f"{FORMAT}; upgrade deskcheck"
        )
