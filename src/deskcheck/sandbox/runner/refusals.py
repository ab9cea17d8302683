"""Knows the exceptions that only the sandbox brings about, which are no program's true outcome."""

from __future__ import annotations

import errno
from os import environ, fsdecode

from .encoding import TOO_LONG
from .objects import class_name

FORBIDDEN = "does what the sandbox forbids"
NO_MODULE = "the sandbox lacks a module"
NOT_SHOWN = "not shown"  # the message that a function raises whose body was left out

_BY_NUMBER = {
    errno.ENOMEM: "memory limit",
    errno.ENOSPC: TOO_LONG,
    errno.EFBIG: TOO_LONG,
    **dict.fromkeys((errno.EPERM, errno.EACCES, errno.EROFS, errno.ENOSYS), FORBIDDEN),
    **dict.fromkeys((errno.EMFILE, errno.EXDEV, errno.EBUSY), FORBIDDEN),
}
# Libraries meet these in their ordinary work, so they count only if they reach the program.
_BY_NUMBER_IF_PASSED_ON = {errno.EAGAIN: "process limit", errno.ENOTTY: FORBIDDEN}
_BY_WORDS = {
    "NotImplementedError": {NOT_SHOWN: "it reaches code that is not shown"},
    "RuntimeError": {"can't start new thread": "process limit"},
    "FileNotFoundError": {"No usable temporary directory": FORBIDDEN},
    "OSError": {"source code": FORBIDDEN, "cannot open shared object": FORBIDDEN},
    "ValueError": {"maximum limit": FORBIDDEN},  # `resource.setrlimit`
    "Error": {"unsupported locale setting": FORBIDDEN},
    "OperationalError": {
        "disk is full": TOO_LONG,
        **dict.fromkeys(("unable to open database", "readonly database", "disk I/O"), FORBIDDEN),
    },
    "gaierror": {"": FORBIDDEN},
    "herror": {"": FORBIDDEN},
    "URLError": {"": FORBIDDEN},
}
# A file that is missing from one of these may well be there on an ordinary machine.
_SYSTEM_FOLDERS = "bin boot dev etc home lib lib64 media mnt opt proc root run sbin srv sys usr var"


def refusal(error: BaseException, passed_on: bool = True) -> str | None:
    """The reason to leave the outcome out, if any. `passed_on`: it has reached the program."""
    if isinstance(error, MemoryError):
        return "memory limit"
    for words, reason in _BY_WORDS.get(class_name(type(error)), {}).items():
        if words in message_of(error):
            return reason
    if not isinstance(error, OSError) or type(error.errno) is not int:
        return None
    if error.errno == errno.ENOENT:
        path = path_text(error.filename)
        of_the_system = path[:1] == "/" and path.split("/")[1] in _SYSTEM_FOLDERS.split()
        at_home = passed_on and path.startswith(f"{environ.get('HOME')}/")
        return FORBIDDEN if of_the_system or at_home else None
    if passed_on and error.errno in _BY_NUMBER_IF_PASSED_ON:
        return _BY_NUMBER_IF_PASSED_ON[error.errno]
    return _BY_NUMBER.get(error.errno)


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:2000]
    except BaseException:
        return ""


def path_text(path: object) -> str:
    try:
        return fsdecode(path)  # type: ignore[arg-type]
    except TypeError:
        return ""  # a descriptor, or nothing
