"""Tells which of another store's replies we hold, and gives the others serials that are free here.

A serial names a reply, and of two replies to one request the higher counts. It is a time in
nanoseconds, so two machines may have taken the same.
"""

import itertools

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
# All replies to a request, if one of them has a serial that is taken here or is held under another.
_DOUBTFUL = """
WITH marked AS (SELECT *, serial IN (SELECT serial FROM our_replies) AS taken FROM places)
SELECT request, model_id, serial, here, taken FROM marked
WHERE request IN (SELECT request FROM marked WHERE taken OR here IS NOT NULL)
ORDER BY request, serial
"""
_TAKEN = "SELECT serial, serial + 1 FROM (FROM our_replies UNION ALL FROM their_replies)"


def moves(connection: Connection) -> Moves:
    """The connection has each table as `our_TABLE` and `their_TABLE`. A second try agrees."""
    connection.execute(_REPLIES.format(side="our") + _REPLIES.format(side="their") + _PLACES)
    doubtful = connection.execute(_DOUBTFUL).fetchall()
    after: dict[int, int] = {}  # read only if needed, since it holds every serial
    moved: Moves = {}
    for _, replies in itertools.groupby(doubtful, key=lambda row: row[0]):
        least = 0  # the replies to one request keep their order
        for _, model_id, serial, here, taken in replies:
            if here is None and (taken or serial < least):
                after = after or dict(connection.execute(_TAKEN).fetchall())
                here = _take_free(after, max(serial, least))
            if here is not None:
                moved[model_id, serial] = here
            least = moved.get((model_id, serial), serial) + 1
    return moved


def renumbered(table: str, batch: pa.RecordBatch, moved: Moves) -> pa.RecordBatch:
    for column, owner in SERIALS.get(table, {}).items() if moved else ():
        pairs = zip(batch[owner].to_pylist(), batch[column].to_pylist(), strict=True)
        serials = pa.array([moved.get(pair, pair[1]) for pair in pairs], pa.int64())
        batch = batch.set_column(batch.schema.get_field_index(column), column, serials)
    return batch


def _take_free(after: dict[int, int], least: int) -> int:
    """The first free serial from `least` on. `after` leads from each taken one to a higher one."""
    tried = [least]
    while tried[-1] in after:
        tried.append(after[tried[-1]])
    after.update(dict.fromkeys(tried, tried[-1] + 1))  # so that no stretch is walked twice
    return tried[-1]
