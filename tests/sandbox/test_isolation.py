"""Everything that these programs reach for was set up by the test itself."""

import os
import socket
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

from deskcheck.sandbox.protocol import Request

FORBIDDEN = "does what the sandbox forbids"


def run(sandbox, body, cpu_seconds=None):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    code = f"import os, sys, time\ndef f():\n{lines}"
    (outcome,) = sandbox.execute([Request(code, "f", "", cpu_seconds=cpu_seconds)])
    return outcome.value or outcome.raises or outcome.excluded


@pytest.fixture
def open_folder():
    """One that every user may read and write, so that only the sandbox stands in the way."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def test_a_program_cannot_reach_a_listener(confined):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        connect = f"import socket\nsocket.socket().connect({listener.getsockname()})"
        assert run(confined, connect) == FORBIDDEN
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_program_cannot_read_or_change_the_hosts_files(confined, open_folder):
    file = open_folder / "notes"
    file.write_text("private")
    file.chmod(0o666)
    for attempt in ("open({}).read()", "open({}, 'w')", "os.remove({})", "os.chmod({}, 0)"):
        assert run(confined, attempt.format(repr(str(file)))) in (FORBIDDEN, "FileNotFoundError")
    assert run(confined, f"os.listdir({str(open_folder)!r})") in (FORBIDDEN, "FileNotFoundError")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("private", 0o666)


def test_a_program_does_not_get_the_hosts_environment(confined):
    names = run(confined, "return dict(os.environ)")
    assert "PYTHONHASHSEED" in names
    assert "DESKCHECK" not in names


def test_a_program_can_leave_no_file_behind(confined):
    name = f"deskcheck-{uuid.uuid4()}"
    for folder in ("/tmp", "/dev/shm", ".", "/var/tmp", "/run/lock", "/dev", "/"):
        run(confined, f"open('{folder}/{name}', 'w')")
        assert run(confined, f"return os.path.exists('{folder}/{name}')") == "False"
        assert not Path(folder, name).exists()


@pytest.mark.parametrize(
    "mess",
    [
        "for _ in range(1500):\n    os.mkdir('deep' * 9)\n    os.chdir('deep' * 9)",
        "os.makedirs('a/b')\nos.chmod('a', 0)\nos.chmod('.', 0)",
        "os.symlink('/usr/lib', 'link')\nos.rename(os.getcwd(), '/tmp/moved')",
        "os.rmdir(os.getcwd())\nos.symlink('/usr/lib', os.environ['HOME'])",
        "os.chmod('.', 0o555)",
        "if not os.fork():\n    while True: open(f'/tmp/{time.time()}', 'w')\ntime.sleep(0.02)",
    ],
)
def test_the_scratch_folders_are_as_new_whatever_was_done_to_them(sandbox, mess):
    look = "return [(os.listdir(f), os.stat(f).st_mode) for f in ('.', '/tmp', '/dev/shm')]"
    before = run(sandbox, look)
    assert before.startswith("[([], ")
    assert run(sandbox, mess) == "None"
    assert run(sandbox, look) == before


def test_the_scratch_folders_are_small(sandbox):
    large = "for n in range(20):\n    with open(str(n), 'wb') as file: file.write(bytes(10**6))"
    assert run(sandbox, large) == "output limit"
    uncounted = sandbox.kind == "docker" and "podman" in os.environ.get("DOCKER_HOST", "")
    many = "for n in range(5000): os.mkdir(str(n))"
    assert run(sandbox, many) == ("None" if uncounted else "output limit")
    assert run(sandbox, "return open('a', 'w').write('ab')") == "2"


def test_the_standard_library_still_works(confined):
    body = (
        "import asyncio, hashlib, unicodedata, zlib\n"
        "print('quiet', file=open(os.devnull, 'r+'))\n"
        "return asyncio.run(asyncio.sleep(0, hashlib.md5(b'').hexdigest()[:4]))"
    )
    assert run(confined, body) == "'d41d'"


def test_a_program_cannot_signal_or_limit_its_runner(confined):
    parent = run(confined, "return os.getppid()")
    assert run(confined, "os.kill(os.getppid(), 9)") == FORBIDDEN
    limit = "import resource\nresource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (0, 0))"
    assert run(confined, limit) == FORBIDDEN
    assert run(confined, "return os.getppid()") == parent


def test_a_program_cannot_forge_a_reply_on_a_descriptor(confined):
    body = (
        "for descriptor in range(64):\n"
        '    try: os.write(descriptor, b\'\\0\\15\\0\\0\\0\\0\\0\\0\\0{"value":"0"}\')\n'
        "    except OSError: pass\n"
    )
    assert run(confined, body + "os._exit(0)") == "process ended with no result"
    assert run(confined, body + "return 1") == "1"


@pytest.mark.parametrize("ending", ["return 1", "while True: pass"])
def test_children_end_with_the_execution_even_in_a_new_session(confined, ending):
    seconds = f"30.{uuid.uuid4().int % 10**9}"
    body = f"import subprocess\nsubprocess.Popen(['sleep', '{seconds}'], start_new_session=True)\n"
    told = run(confined, body + ending, cpu_seconds=0.3)
    if told == FORBIDDEN and confined.kind == "local":
        assert run(confined, "os.fork()") == FORBIDDEN  # where they cannot be counted
    else:
        assert told == ("1" if ending == "return 1" else "time limit")
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert ["sleep", seconds] not in commands


def test_the_number_of_processes_is_limited(confined):
    body = (
        "for _ in range(200):\n    if not os.fork():\n        time.sleep(30)\n        os._exit(0)"
    )
    assert run(confined, body) in ("process limit", FORBIDDEN)
    assert run(confined, "return 1") == "1"
