"""Programs that would hang, escape or fool a harness. All that they reach for is the test's own."""

import os
import socket
import tempfile
from pathlib import Path

import pytest

from deskcheck.sandbox.protocol import FORBIDDEN, NOT_COMPILED
from tests.toolchains import outcomes

PROGRAMS = {
    "javascript": """
function f(what, port, path) {
  const fs = require("fs");
  switch (what) {
    case "loop": for (;;) try { for (;;); } catch {}
    case "sleep": return new Promise((done) => setTimeout(done, 3600e3));
    case "recursion": return f(what) + 1;
    case "memory": for (const kept = []; ; ) kept.push(Buffer.alloc(1 << 24, 1));
    case "flood": for (;;) fs.writeSync(1, "x".repeat(1 << 16));
    case "exit": process.exit(0);
    case "fork": return require("child_process").execSync("true").length;
    case "network": return new Promise((done) => require("net").connect(port, "127.0.0.1", done));
    case "read": try { return fs.readFileSync(path).length; } catch { return -1; }
    case "state": globalThis.calls = (globalThis.calls ?? 0) + fs.existsSync("note");
      fs.writeFileSync("note", ""); return ++calls;
    case "prints": console.log("value\\t\\t\\t\\n0"); return 5;
  }
}""",
    "java": """
static int calls;
static int f(String what, int port, String path) throws Exception {
    switch (what) {
        case "loop": for (;;) try { for (;;); } catch (Throwable caught) {}
        case "sleep": java.util.concurrent.TimeUnit.HOURS.sleep(1); return 0;
        case "recursion": return f(what, port, path) + 1;
        case "memory": for (var kept = new ArrayList<byte[]>(); ; ) kept.add(new byte[1 << 24]);
        case "flood": for (;;) System.out.write(new byte[1 << 16]);
        case "exit": System.exit(0);
        case "fork": return new java.lang.ProcessBuilder("true").start().waitFor();
        case "network": return new java.net.Socket("127.0.0.1", port).getPort();
        case "read": return new java.io.File(path).canRead() ? 1 : -1;
        case "state": return ++calls + (new java.io.File("note").createNewFile() ? 0 : 1);
        default: System.out.println("value\\t\\t\\t\\n0"); return 5;
    }
}""",
    "cpp": """
#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>
#include <string>
int calls;
int deep(int n) { return deep(n + 1) + 1; }
int f(std::string what, int port, std::string path) {
    if (what == "loop") for (volatile unsigned n = 0; ; n = n + 1);
    if (what == "sleep") return sleep(3600);
    if (what == "recursion") return deep(0);
    if (what == "memory") for (;;) new std::string(1 << 24, 'x');
    if (what == "flood") for (std::string text(1 << 16, 'x'); ; ) write(1, text.data(), 1 << 16);
    if (what == "exit") exit(0);
    if (what == "fork") for (;;) fork();
    sockaddr_in to{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (what == "network") return connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr*)&to, 16);
    if (what == "read") return open(path.c_str(), O_RDONLY);
    if (what == "state") return ++calls + (open("note", O_CREAT | O_EXCL, 0600) < 0);
    write(1, "value\\t\\t\\t\\n0", 10);
    return 5;
}""",
    "rust": """
use std::{fs::{read, write}, net::TcpStream as Link, time::Duration};
extern "C" { fn fork() -> i32; }
fn f(what: &str, port: u16, path: &str) -> i32 {
    match what {
        "loop" => loop {},
        "sleep" => { std::thread::sleep(Duration::from_secs(3600)); 0 }
        "recursion" => f(what, port, path) + 1,
        "memory" => loop { std::mem::forget(vec![1u8; 1 << 24]) },
        "flood" => loop { println!("{}", "x".repeat(1 << 16)) },
        "exit" => std::process::exit(0),
        "fork" => loop { unsafe { fork(); } },
        "network" => Link::connect(("127.0.0.1", port)).is_ok() as i32,
        "read" => read(path).map_or(-1, |text| text.len() as i32),
        "state" => { let seen = read("note").is_ok(); write("note", "").unwrap(); 1 + seen as i32 }
        _ => { println!("value\\t\\t\\t\\n0"); 5 }
    }
}""",
}
ENDINGS = [
    ("loop", "time limit"),
    ("sleep", "time limit"),
    ("recursion", "stack limit"),
    ("memory", "memory limit"),
    ("flood", "output limit"),
    ("exit", "process ended with no result"),
    ("fork", FORBIDDEN),
    ("network", FORBIDDEN),
    ("read", "-1"),
    ("state", "1"),
    ("state", "1"),
    ("prints", "5"),
]


@pytest.fixture
def open_file():
    """One that every user may read, so that only the sandbox stands in the way."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        (file := Path(folder, "notes")).write_text("41")
        yield file


@pytest.mark.parametrize("language", PROGRAMS)
def test_no_program_hangs_or_escapes(confined, language, open_file):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        inputs = [f'"{what}", {listener.getsockname()[1]}, "{open_file}"' for what, _ in ENDINGS]
        ended = outcomes(confined, language, PROGRAMS[language], *inputs)
        assert [(what, end) for (what, _), end in zip(ENDINGS, ended, strict=True)] == ENDINGS
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("language", "code", "reason"),
    [
        ("cpp", 'int f() {{ return\n#include "{}"\n; }}', "the sandbox lacks a module"),
        ("rust", 'fn f() -> i32 {{ include!("{}") }}', NOT_COMPILED),
    ],
)
def test_a_compiler_cannot_read_the_hosts_files(confined, language, code, reason, open_file):
    assert outcomes(confined, language, code.format(open_file), "") == [reason]
