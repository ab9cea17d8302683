"""Locks an interpreter down, once, before it forks: each execution inherits all of it for free."""

from __future__ import annotations

import os
import resource
import sys
from struct import pack

from .kernel import call, hide_memory, prctl
from .scratch import FOLDERS
from .syscalls import restrict_system_calls, threads_only

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_PROCESSES = 64  # threads included

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64")
_FILES = ("/etc/ld.so.cache", "/dev/null", "/dev/zero", "/dev/urandom")
_UNUSED_USER_IDS = 0x70000000
_PR_SET_NO_NEW_PRIVS = 38
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 0x20, 0x1000, 0x4000, 0x40000
_LANDLOCK_CREATE, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8


def confine(settings: dict[str, Any]) -> tuple[bytes | None, bool]:
    """Gives the filter that each fork must add, if any, and whether it has scratch folders.

    Raises OSError if it cannot confine.
    """
    _limit_resources(settings["output_bytes"])
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    if settings["place"] == "docker":
        counted, scratch, guarded = settings["counted"], True, True
        _attempt(_landlock, ["/"], FOLDERS)  # for an image that declares a writable volume
    else:
        faults = _hide_files(settings)
        scratch, guarded = faults.get("namespaces") == "", not all(faults.values())
        if not guarded and settings["place"] == "host":
            causes = "; ".join(f"{method}: {fault}" for method, fault in faults.items())
            raise OSError(f"the host's files cannot be hidden ({causes})")
        counted = _count_processes(in_namespace=scratch, wholly="compiles" in settings)
        call("capset", pack("Ii", 0x20080522, 0), bytes(24))  # version 3, and no capability at all
    os.chdir("/")
    hide_memory()
    restrict_system_calls(may_change_files=scratch, may_create_files=guarded)
    return None if counted else threads_only(), scratch


def _hide_files(settings: dict[str, Any]) -> dict[str, str]:
    """For each method, why it failed or nothing."""
    methods = settings["methods"]
    readable = [*_SYSTEM, *_FILES, f"{sys.base_prefix}/lib", sys.executable, *sys.path]
    readable += settings.get("readable", [])  # a toolchain's folders
    readable += [] if sys.flags.no_site else _to_start_python()
    readable = sorted({path for path in readable if os.path.exists(path)})
    faults = {}
    if "namespaces" in methods:
        faults["namespaces"] = _attempt(_private_root, readable, settings["scratch_options"])
    if "landlock" in methods:
        writable = FOLDERS if faults.get("namespaces") == "" else ()
        faults["landlock"] = _attempt(_landlock, readable, writable)
    return faults


def _to_start_python() -> list[str]:
    """What a program needs of a virtual environment to run its commands."""
    paths, link = [os.path.dirname(sys.executable), f"{sys.prefix}/pyvenv.cfg"], sys.executable
    while os.path.islink(link):
        link = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
        paths.append(link)
    return paths


def _count_processes(in_namespace: bool, wholly: bool) -> bool:
    """Limits the processes started here, if they can be counted.

    Root must become another user `wholly` to run a toolchain, which would take itself for setuid.
    """
    # The kernel counts processes by real user, never for root, and by namespace from 5.14 on.
    if os.getuid() == 0:
        user = _UNUSED_USER_IDS + os.getpid()
        counted = not _attempt(os.setresuid, *([user] * 3 if wholly else [user, -1, -1]))
    else:
        release = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
        counted = in_namespace and release >= (5, 14)
    if counted:
        lower_limit(resource.RLIMIT_NPROC, MOST_PROCESSES)
    return counted


def _private_root(readable: list[str], scratch_options: str) -> None:
    """Moves into a file system that holds only these paths, read-only, and the scratch folders."""
    user, group = os.getuid(), os.getgid()
    call("unshare", _CLONE_NEWNS | (_CLONE_NEWUSER if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    root = "/sys"  # any folder will do that exists everywhere and holds nothing we need
    call("mount", b"tmpfs", root.encode(), b"tmpfs", 0, b"mode=755")
    for folder in FOLDERS:
        os.makedirs(root + folder)
        call("mount", b"tmpfs", f"{root}{folder}".encode(), b"tmpfs", 0, scratch_options.encode())
    for path in readable:
        target = root + path
        if os.path.lexists(target):
            continue  # it came with a folder above it
        os.makedirs(target if os.path.isdir(path) else os.path.dirname(target), exist_ok=True)
        if not os.path.isdir(path):
            os.close(os.open(target, os.O_CREAT))
        _bind_read_only(path, target)
    for folder in FOLDERS:  # Python itself may be installed in one, and the way to it must stay
        for name in os.listdir(root + folder):
            _bind_read_only(f"{root}{folder}/{name}", f"{root}{folder}/{name}", _MS_REC)
    call("mount", None, root.encode(), None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY, None)
    os.chroot(root)


def _bind_read_only(path: str, target: str, flags: int = 0) -> None:
    call("mount", os.fsencode(path), os.fsencode(target), None, _MS_BIND | flags, None)
    locked = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    flags = _MS_REMOUNT | _MS_BIND | _MS_RDONLY | locked
    call("mount", None, os.fsencode(target), None, flags, None)


def _landlock(readable: list[str], writable: tuple[str, ...]) -> None:
    """Lets nothing else be read or written, but for /dev/null."""
    version = call("syscall", _LANDLOCK_CREATE, None, 0, 1)
    handled = (1 << (13 if version == 1 else 14 if version == 2 else 15)) - 1
    ruleset = call("syscall", _LANDLOCK_CREATE, pack("Q", handled), 8, 0)
    rights = {p: _EXECUTE | _READ_FILE | (_READ_DIR if os.path.isdir(p) else 0) for p in readable}
    rights["/dev/null"] = _READ_FILE | _WRITE_FILE
    rights.update(dict.fromkeys(writable, handled))
    for path, allowed in rights.items():
        descriptor = os.open(path, os.O_PATH)
        call("syscall", _LANDLOCK_ADD_RULE, ruleset, 1, pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    call("syscall", _LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)


def limit_memory(statm: int, memory_mb: int) -> None:
    """Beyond what is mapped now. `statm` is /proc/self/statm, opened while that was there."""
    mapped = int(os.pread(statm, 64, 0).split()[0]) * resource.getpagesize()
    os.close(statm)
    lower_limit(resource.RLIMIT_AS, mapped + (memory_mb << 20))


def _limit_resources(output_bytes: int) -> None:
    lower_limit(resource.RLIMIT_STACK, 64 << 20)
    lower_limit(resource.RLIMIT_FSIZE, output_bytes + 1)  # standard output is a file in memory
    lower_limit(resource.RLIMIT_NOFILE, 64 * max(1, output_bytes >> 22))
    lower_limit(resource.RLIMIT_MSGQUEUE, 0)
    lower_limit(resource.RLIMIT_CORE, 0)


def lower_limit(kind: int, limit: int) -> None:
    hard = resource.getrlimit(kind)[1]
    limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
    resource.setrlimit(kind, (limit, limit))


def _attempt(action: Callable[..., None], *arguments: object) -> str:
    """Why the action failed, or nothing."""
    try:
        action(*arguments)
    except OSError as error:
        return str(error)
    return ""
