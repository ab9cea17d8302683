"""`restate`, `answer_pattern` and `--ask-again` through the command: what each does ask for."""

import pytest

from deskcheck.grading.restating import REQUEST
from tests.command import deskcheck, doubling_programs, number_in, served, sql, write_sweep
from tests.scripted_server import ScriptedServer
from tests.support import tag

FIRST = [tag(0), "Twice one makes two, I say.", "It grows somehow.", "<<6>>", "Nine, I reckon."]
RESTATED = {FIRST[1]: tag(2), FIRST[2]: tag(4), FIRST[4]: tag(9)}


def script(request):
    if request.prompt == REQUEST:
        return RESTATED[request.messages[-2]["content"]]
    return FIRST[number_in(request)]


@pytest.mark.long
def test_a_restatement_is_one_further_turn_and_never_a_second_try(tmp_path):
    data = doubling_programs(tmp_path, len(FIRST))

    def run(*flags, **keys):
        before = server.count
        sweep = write_sweep(tmp_path, datasets=[data], models=[served(server, **keys)])
        said = deskcheck(tmp_path, "run", sweep, *flags).stdout
        ours = (
            f"SELECT verdict, read_by FROM results WHERE run = '{said.split()[1]}' ORDER BY problem"
        )
        return server.count - before, [tuple(row.values()) for row in sql(tmp_path, ours)], said

    unread, keys = ("unparsed", None), {"restate": True, "answer_pattern": "<<(.*)>>"}
    read = [("correct", "tags"), ("correct", "restate"), unread, ("correct", "pattern")]
    read.append(("wrong", "restate"))
    with ScriptedServer(script) as server:
        asked, found, said = run()
        assert (asked, found) == (5, [("correct", "tags"), *[unread] * 4])
        assert "80% in ours/output" in said and "restate: true" in said
        assert run(**keys)[:2] == (3, read)
        assert run("--ask-again", "served", **keys)[:2] == (8, read)
