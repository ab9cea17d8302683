import json

import pytest

from tests.support import problem, rows, run_study


@pytest.fixture(scope="session")
def asked(tmp_path_factory, execute):
    """Gives the exported questions that a study makes of one call."""
    made = {}

    def questions(code, input, study="output", entry_point="f", **options):
        key = json.dumps([code, input, study, options])
        if key not in made:
            problems = [problem("p", code, input, entry_point=entry_point)] if code else []
            folder = tmp_path_factory.mktemp("store")
            with run_study(folder, execute, study, problems, {}, options) as views:
                made[key] = rows(views, "FROM questions")
        return made[key]

    return questions
