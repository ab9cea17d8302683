"""Tells which of another store's replies we hold, and gives the others serials that are free here.

A serial names a reply, and of two replies to one request the higher counts. It is a time in
nanoseconds, so two machines may have taken the same.
"""

import itertools
from collections.abc import Iterator

import pyarrow as pa

from deskcheck.store.database import Connection

Moves = dict[tuple[str, int], int]  # from a model's id and a serial there to the serial here

# For each table, its columns that hold a serial, each with the column of the model that replied.
# A batch's line keeps its own, by which the vendor knows it.
SERIALS = {
    **{table: {"serial": "model_id"} for table in ("responses", "grades", "reviews", "retakes")},
    "turns": {"serial": "model_id", "after": "model_id"},
    "batch_lines": {"after": "model_id"},
    "diagnoses": {"serial": "model_id", "reader_serial": "reader_id"},
}

# `reply` names one without its serial. Answers that are scored twice are the same in each attempt.
_REPLIES = """
CREATE OR REPLACE TEMP TABLE {side}_replies AS
SELECT DISTINCT model_id, serial, hash(model_id, prompt_id, sample_index) AS request,
       md5_number([model_id, prompt_id, sample_index::VARCHAR, kept::VARCHAR, finish,
                   completion_tokens::VARCHAR, seconds::VARCHAR,
                   if(model_id IN (SELECT model_id FROM their_run_models WHERE engine = 'external'),
                      NULL, attempt)]::VARCHAR) AS reply
FROM (FROM {side}_responses UNION ALL BY NAME FROM {side}_turns);
"""
# An earlier merge, in either direction, may have given one reply two serials.
_PLACES = """
CREATE OR REPLACE TEMP TABLE places AS
WITH theirs AS (
    SELECT *, row_number() OVER (PARTITION BY reply ORDER BY serial) AS nth
    FROM their_replies ANTI JOIN our_replies USING (reply, serial)
), ours AS (
    SELECT reply, serial AS here, row_number() OVER (PARTITION BY reply ORDER BY serial) AS nth
    FROM our_replies ANTI JOIN their_replies USING (reply, serial)
)
SELECT request, model_id, serial, here FROM theirs LEFT JOIN ours USING (reply, nth);
"""
_UNSETTLED = """
WITH marked AS (SELECT *, serial IN (SELECT serial FROM our_replies) AS taken FROM places)
SELECT request, model_id, serial, here, taken FROM marked
WHERE request IN (SELECT request FROM marked WHERE taken OR here IS NOT NULL)
ORDER BY request, serial
"""
_TAKEN = "SELECT serial FROM our_replies UNION SELECT serial FROM their_replies"


def moves(connection: Connection) -> Moves:
    """The connection has each table as `our_TABLE` and `their_TABLE`. A second try agrees."""
    connection.execute(_REPLIES.format(side="our") + _REPLIES.format(side="their") + _PLACES)
    unsettled = connection.execute(_UNSETTLED).fetchall()
    free = _Free(connection)
    moved: Moves = {}
    for _, replies in itertools.groupby(unsettled, key=lambda row: row[0]):
        least = 0  # the replies to one request keep their order
        for _, model_id, serial, here, taken in replies:
            if here is None:
                here = free.take(max(serial, least)) if taken or serial < least else serial
            if here != serial:
                moved[model_id, serial] = here
            least = here + 1
    return moved


def renumbered(table: str, batch: pa.RecordBatch, moved: Moves) -> pa.RecordBatch:
    for column, owner in SERIALS.get(table, {}).items() if moved else ():
        pairs = zip(batch[owner].to_pylist(), batch[column].to_pylist(), strict=True)
        serials = pa.array([moved.get(pair, pair[1]) for pair in pairs], pa.int64())
        batch = batch.set_column(batch.schema.get_field_index(column), column, serials)
    return batch


class _Free:
    """The serials that neither store has."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._after: dict[int, int] = {}  # from a taken serial to a higher one worth trying

    def take(self, least: int) -> int:
        if not self._after:
            self._after = {n: n + 1 for (n,) in self._connection.execute(_TAKEN).fetchall()}
        *passed, found = self._tries(least)
        self._after |= dict.fromkeys([*passed, found], found + 1)
        return found

    def _tries(self, serial: int) -> Iterator[int]:
        yield serial
        while serial in self._after:
            yield (serial := self._after[serial])
