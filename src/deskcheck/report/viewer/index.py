"""Holds a store's graded answers in DuckDB's memory, underneath the store's own views.

The views that all others are built on are pointed at tables here, so every metric keeps its one
definition. No long text is held: `prompt` and `dialogue` read as NULL, and responses stay in their
files. When the store changes, only the answers of the models that changed are read again.
"""

import re
from collections.abc import Mapping

import pyarrow as pa
from pyarrow import fs

from deskcheck.store import catalog
from deskcheck.store.database import Connection
from deskcheck.store.location import Location
from deskcheck.store.schema import TABLES

Listing = Mapping[str, Mapping[str, tuple[int, int]]]  # table, then file's stem: size and time

BY_NAME = ("rtrim(problem, '0123456789')", "strlen(problem)", "problem")  # p9 before p10

_SOURCES = ("questions", "grades", "run_models", "run_plans", "diagnoses")
_SMALL = ("_run_models", "_run_plans", "_asked")
_DERIVED = ("_our_mistakes", "_follow_ups", "_hunted", "_robustness_pairs")
_OF_A_PART = "run, model, dataset, study, about, model_id, reading"
_OF_A_QUESTION = {*TABLES["questions"].names, "question_details", "perturbed"}
_PART = "hash(run, model, dataset, study, about, plan)"
_QUESTION = "hash(plan, position, question_id)"

# A part is one model's answers to one plan in one run. A plan's file can be written anew.
_PARTS = f"""
CREATE OR REPLACE TABLE parts AS
SELECT {_PART} AS part, * FROM _asked JOIN plan_files USING (plan)
"""
_NEW_PARTS = """
CREATE OR REPLACE TABLE new_parts AS FROM parts ANTI JOIN held_parts USING (part, stamp, written)
"""
_PLANS = """
CREATE OR REPLACE TABLE plans AS
SELECT DISTINCT ON (plan) plan, study, written FROM _run_plans JOIN plan_files USING (plan)
"""
_NEW_QUESTIONS = f"""
SELECT {_QUESTION} AS question, * EXCLUDE (filename, prompt, dialogue, study, written),
       _perturbed(study, variant, input_kind, details) AS perturbed
FROM _table('questions') JOIN (FROM plans ANTI JOIN held_plans USING (plan, written)) USING (plan)
"""
_KEPT_QUESTIONS = """
FROM held_questions SEMI JOIN (FROM plans JOIN held_plans USING (plan, written)) USING (plan)
"""
# The usual order of a list of answers. There are far fewer questions, so those are sorted.
_PLACES = f"""
CREATE OR REPLACE TABLE held_places AS
SELECT plan, question_id, min(place) AS place FROM (
    SELECT plan, question_id,
           row_number() OVER (ORDER BY {", ".join(BY_NAME)}, dataset, study <> 'output', study,
                                       position)::INTEGER AS place
    FROM held_questions
    JOIN (SELECT DISTINCT plan, dataset, study FROM _run_plans WHERE about IS NULL) USING (plan))
GROUP BY ALL
"""
_KEPT_ANSWERS = (
    "FROM held_answers SEMI JOIN (FROM parts ANTI JOIN new_parts USING (part)) USING (part)"
)
_HELD = """
CREATE OR REPLACE TABLE held_plans AS FROM plans; CREATE OR REPLACE TABLE held_parts AS FROM parts
"""
_LOST_COPIES = """
FROM new_parts WHERE copy IS NOT NULL
AND copy NOT IN (SELECT parse_filename(file, true) FROM glob(_files('settled')))
"""
_NO_TEXT = "NULL::VARCHAR AS prompt, NULL::VARCHAR AS dialogue"
_VIEWS = f"""
CREATE OR REPLACE VIEW _held AS
SELECT {_OF_A_PART}, a.* EXCLUDE (part, question), q.* EXCLUDE (question, details, echoes),
       details AS question_details, {_NO_TEXT}
FROM held_answers a JOIN held_parts USING (part) JOIN held_questions q USING (question);
CREATE OR REPLACE MACRO _graded_in(chosen) AS TABLE
SELECT * EXCLUDE (id) FROM _held SEMI JOIN query_table(chosen) USING (run, model, plan);
CREATE OR REPLACE MACRO _graded(later) AS TABLE
SELECT * EXCLUDE (id) FROM _held WHERE (about IS NOT NULL) = later;
CREATE OR REPLACE VIEW _answers AS SELECT * EXCLUDE (about) FROM _held WHERE about IS NULL;
CREATE OR REPLACE VIEW _questions AS
SELECT run, dataset, study, q.* EXCLUDE (question), {_NO_TEXT}
FROM held_questions q JOIN _run_plans USING (plan) WHERE about IS NULL
"""


def listing(location: Location) -> Listing:
    system, root = location.filesystem()
    found: dict[str, dict[str, tuple[int, int]]] = {table: {} for table in TABLES}
    for info in system.get_file_info(fs.FileSelector(f"{root}/tables", recursive=True)):
        table = info.path.rsplit("/", 2)[-2]
        if info.extension == "parquet" and table in found and info.size is not None:
            found[table][info.base_name.removesuffix(".parquet")] = info.size, info.mtime_ns or 0
    return found


class Index:
    """Other cursors of the same database see each update whole, or not at all."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._read: Listing = {}
        self._new_answers = self._prepared()

    def update(self, files: Listing) -> None:
        if all(files[table] == self._read.get(table) for table in _SOURCES):
            return
        plans = files["questions"]
        written = {"plan": list(plans), "written": list(map(str, plans.values()))}
        self._connection.register("plan_files", pa.table(written))
        self._connection.begin()
        try:
            self._update()
        except BaseException:
            self._connection.rollback()
            raise
        self._connection.commit()
        self._read = files

    def _update(self) -> None:
        run = self._connection.execute
        self._copy(_SMALL)
        run(f"{_PLANS}; {_PARTS}; {_NEW_PARTS}")
        if self._differ("plans", "plan, written"):
            run(f"""CREATE OR REPLACE TABLE held_questions AS
                    {_KEPT_QUESTIONS} UNION ALL {_NEW_QUESTIONS}; {_PLACES}""")
        if self._differ("parts", "part, stamp, written"):
            run(f"""CREATE OR REPLACE TABLE held_answers AS
                    {_KEPT_ANSWERS} UNION ALL {self._new_answers}""")
        if run(_LOST_COPIES).fetchall():  # which would otherwise read as no answers, for good
            raise FileNotFoundError("No such file any more: a settled copy")
        run(_HELD)
        self._copy(_DERIVED)

    def _differ(self, table: str, columns: str) -> bool:
        now, before = (
            set(self._connection.execute(f"SELECT {columns} FROM {name}").fetchall())
            for name in (table, f"held_{table}")
        )
        return now != before

    def _copy(self, views: tuple[str, ...]) -> None:
        for name in views:
            query = catalog.definitions()[name].sql.partition(f"VIEW {name} AS")[2]
            self._connection.execute(f"CREATE OR REPLACE TABLE held{name} AS {query}")
            self._connection.execute(f"CREATE OR REPLACE VIEW {name} AS FROM held{name}")

    def _prepared(self) -> str:
        """Makes the tables, empty, and gives the query for the answers that they lack."""
        run = self._connection.execute
        from_files = re.sub(r"\b_graded\w*", r"\g<0>_files", catalog.definitions()["_graded"].sql)
        run("CREATE OR REPLACE TEMP VIEW plan_files AS SELECT '' AS plan, '' AS written LIMIT 0")
        run(f"{_PLANS}; {_PARTS}; DROP VIEW plan_files")
        run(_HELD)
        run(f"{_NEW_PARTS}; {from_files}")
        elsewhere = {*_OF_A_QUESTION, *_OF_A_PART.split(", ")}
        columns = [c for c, *_ in run("DESCRIBE FROM _graded(false)").fetchall()]
        new_answers = f"""
            SELECT {_PART} AS part, {_QUESTION} AS question,
                   CASE WHEN about IS NULL
                        THEN _answer_id(run, model, question_id, sample_index) END AS id,
                   {", ".join(column for column in columns if column not in elsewhere)}
            FROM _graded_in_files('new_parts')"""
        run(f"CREATE OR REPLACE TABLE held_questions AS {_NEW_QUESTIONS} LIMIT 0; {_PLACES}")
        run(f"CREATE OR REPLACE TABLE held_answers AS {new_answers} LIMIT 0; {_VIEWS}")
        return new_answers
