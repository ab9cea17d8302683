"""`deskcheck view` as a command and as a server."""

import http.client
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from deskcheck.cli import main
from deskcheck.errors import BadInput
from deskcheck.report.viewer import search
from deskcheck.report.viewer.guard import TOKEN_VARIABLE, Guard
from deskcheck.store.files import Store
from tests.report.serving import served

TOKEN = "sixteen letters+"
JSON = {"Content-Type": "application/json"}


def ask(address, path, headers=None, body=None):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    reply = connection.getresponse()
    return reply.status, reply.read().decode(), reply.headers


@pytest.fixture(scope="module")
def address(store):
    with served(store) as found:
        yield found


@pytest.fixture(scope="module")
def run(address):
    return json.loads(ask(address, "/api/store")[1])[0]["run"]


def test_the_command_prints_its_address_first_and_stops_cleanly(tmp_path):
    Store(tmp_path)
    command = [Path(sys.executable).with_name("deskcheck"), "view", "--store", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, "--port", "0", "--sandbox", "local"], **pipes) as view:
        try:
            printed = view.stdout.readline().strip()
            assert printed.startswith("http://127.0.0.1:")
            assert ask(printed, "/api/store")[:2] == (200, "[]")
        finally:
            view.terminate()
        assert "Traceback" not in view.stdout.read()
    assert view.returncode == 0


def test_a_busy_port_and_a_missing_store_are_named(address, store, tmp_path, capsys):
    assert main(["view", "--store", str(store), "--port", str(urlsplit(address).port)]) == 2
    assert "already in use; --port 0 takes a free one" in capsys.readouterr().err
    assert main(["view", "--store", str(tmp_path / "none"), "--port", "0"]) == 2
    assert "there is no store" in capsys.readouterr().err


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(BadInput, match=TOKEN_VARIABLE):
        Guard(host)
    with pytest.raises(BadInput, match="at least 16 characters"):
        Guard(host, "")
    assert Guard(host, TOKEN).token == TOKEN


def test_the_command_refuses_before_it_listens(store, capsys, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    monkeypatch.setattr("deskcheck.cli.commands.view.bound", lambda *_: pytest.fail("it listened"))
    assert main(["view", "--store", str(store), "--host", "0.0.0.0"]) == 2
    assert "needs a token" in capsys.readouterr().err


def test_with_a_token_nothing_is_served_without_it(tmp_path):
    with served(Store(tmp_path).location.root, token=TOKEN) as address:
        for path in ("/", "/?token=wrong", "/?token=%C3%A9", "/api/store", "/api/pulse"):
            assert ask(address, path)[0] == 403
        status, _, headers = ask(address, f"/?{urlencode({'token': TOKEN})}")
        cookie = headers["Set-Cookie"]
        assert (status, headers["Location"]) == (303, "./")
        assert "HttpOnly" in cookie and "letters" not in cookie
        known = {"Cookie": cookie.partition(";")[0], "Host": "lab.example:7433"}
        assert ask(address, "/api/store", known)[:2] == (200, "[]")
        assert ask(address, "/api/store", {"Cookie": known["Cookie"][:-1]})[0] == 403
        assert ask(address, "/api/store", {**known, "Origin": "http://lab.example:1"})[0] == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through a tunnel
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_host_names_and_origins_are_refused(address, headers, status):
    assert ask(address, "/api/store", headers)[0] == status
    assert ask(address, "/api/review", headers | JSON, "{}")[0] == (400 if status == 200 else 403)


def test_a_form_cannot_write_and_the_page_may_reach_no_other_host(address):
    assert ask(address, "/api/review", {"Content-Type": "text/plain"}, "{}")[0] == 415
    assert ask(address, "/api/review")[0] == 404
    policy = ask(address, "/")[2]["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
    assert "connect-src 'self'" in policy and "unsafe" not in policy and "http" not in policy


@pytest.mark.parametrize(
    ("path", "given", "cause"),
    [
        ("answers", {"modle": "x"}, 'did you mean "model"'),
        ("answers", {"true OR model": "x"}, "there is no filter"),
        ("answers", {"self": "x"}, "there is no filter"),
        ("answers", {"sort": "id; FROM runs"}, "there is no order"),
        ("answers", {"offset": "-1"}, "whole number"),
        ("answers", {"perturbed": "maybe"}, "true or false"),
        ("answers", {"against": "nothing"}, "there is no filter"),
        ("programs", {"1=1 OR model": "x"}, "no filter"),
        ("program", {"dataset": "ours", "problem": "nope"}, 'no program "nope"'),
        ("program", {}, "missing a required argument"),
        ("outline", {"run": "nope"}, 'no run "nope"'),
    ],
)
def test_a_bad_request_says_what_is_wrong(address, run, path, given, cause):
    status, text, _ = ask(address, f"/api/{path}?{urlencode({'run': run, **given})}")
    assert (status, cause in text) == (400, True), text


@pytest.mark.parametrize("text", ["' OR true --", ".*", "_%", "\\E(", "\x00", "$run"])
def test_a_search_or_a_filter_is_only_ever_text(address, run, text):
    for name in ("search", "model"):
        status, reply, _ = ask(address, f"/api/answers?{urlencode({'run': run, name: text})}")
        assert (status, json.loads(reply)["total"]) == (200, 0)


def test_a_long_search_comes_in_parts_that_add_up(address, run, store, monkeypatch):
    def searched(text):
        return json.loads(ask(address, f"/api/answers?run={run}&search={text}")[1])

    while (whole := searched("ValueError"))["searched"] < 1:
        pass
    monkeypatch.setattr(search, "_BATCH_BYTES", Store(store).files("responses")[0].size * 5)
    monkeypatch.setattr(search, "_SECONDS_A_REQUEST", -1)
    parts = [searched("valueerror")]
    while parts[-1]["searched"] < 1:
        parts.append(searched("valueerror"))
    assert len(parts) > 1
    assert parts[-1]["total"] == whole["total"] > parts[0]["total"]
