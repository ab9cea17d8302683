"""Every name of Prefect's that we use and that it does not promise to keep.

Any release may drop one, so each is looked up when it is needed, and has a fallback or a message.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch


@contextmanager
def outliving_the_lease(log: Callable[[str], None]) -> Iterator[None]:
    """A deployment's limit of one run is a lease, which a server that restarts or is away can lose.

    Prefect then ends the run, and has no setting against that. An overlap costs far less.
    """

    def go_on(*_: object, **__: object) -> None:
        log("Prefect has lost this run's lease. It goes on, but another may now start beside it")

    with ExitStack() as stack:
        with suppress(ImportError, AttributeError):
            handler = "prefect.concurrency._leases._handle_lease_renewal_failure"
            stack.enter_context(patch(handler, go_on))
        yield


def drain_events() -> None:
    """Or Prefect would try at exit to send them to a server that is gone."""
    with suppress(ImportError, AttributeError):
        resolve_name("prefect.events.worker:EventsWorker.drain_all")(timeout=5)


def create_tables(database: Path) -> bool:
    """Makes today's schema at once. False where the server must migrate to it, which is slower."""
    import sqlalchemy

    try:
        tables = resolve_name("prefect.server.database.orm_models:Base.metadata.tables")
    except (ImportError, AttributeError):
        return False
    # Not `create_all`: Prefect declares some of its indexes twice.
    with sqlalchemy.create_engine(f"sqlite:///{database}").begin() as connection:
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        for table in tables.values():
            connection.execute(sqlalchemy.schema.CreateTable(table))
            for index in table.indexes:
                if index.unique:
                    connection.execute(sqlalchemy.schema.CreateIndex(index, if_not_exists=True))
    return True


def server_app() -> Any:
    """The API alone, with no scheduler and no UI."""
    try:
        return resolve_name("prefect.server.api.server:create_app")(ephemeral=True)
    except (ImportError, AttributeError, TypeError) as error:
        raise SystemExit(
            f"this Prefect's server cannot be embedded ({error}); "
            "start one with `deskcheck up`, or set PREFECT_API_URL"
        ) from None
