"""A seccomp filter that allows only the system calls that computing needs.

So there are no sockets, no signals to other processes, no kernel objects that outlive a process,
and no way out of the process group.
"""

from __future__ import annotations

import errno
import os
from struct import pack

from .kernel import address_of, prctl

# Each machine's audit code, and its column in the table.
_MACHINES = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}

# name:x86-64:arm64, with "-" where a machine lacks the call.
_ALLOWED = """
    read:0:63 write:1:64 open:2:- close:3:57 stat:4:- fstat:5:80 lstat:6:- poll:7:- lseek:8:62
    mmap:9:222 mprotect:10:226 munmap:11:215 brk:12:214 rt_sigaction:13:134
    rt_sigprocmask:14:135 rt_sigreturn:15:139 pread64:17:67 pwrite64:18:68 readv:19:65
    writev:20:66 access:21:- pipe:22:- select:23:- sched_yield:24:124 mremap:25:216
    madvise:28:233 dup:32:23 dup2:33:- pause:34:- nanosleep:35:101 getitimer:36:102 alarm:37:-
    setitimer:38:103 getpid:39:172 recvfrom:45:207 getsockname:51:204 execve:59:221 exit:60:93
    wait4:61:260 uname:63:160 getcwd:79:17 chdir:80:49 fchdir:81:50 readlink:89:- umask:95:166
    gettimeofday:96:169 getrlimit:97:163 getrusage:98:165 sysinfo:99:179 times:100:153
    getuid:102:174 getgid:104:176 geteuid:107:175 getegid:108:177 getppid:110:173 getpgrp:111:-
    getgroups:115:158 getpgid:121:155 getsid:124:156 rt_sigpending:127:136
    rt_sigtimedwait:128:137 rt_sigsuspend:130:133 sigaltstack:131:132 arch_prctl:158:-
    gettid:186:178 time:201:- futex:202:98 sched_getaffinity:204:123 getdents64:217:61
    set_tid_address:218:96 restart_syscall:219:128 fadvise64:221:223 clock_gettime:228:113
    clock_getres:229:114 clock_nanosleep:230:115 exit_group:231:94 epoll_wait:232:-
    epoll_ctl:233:21 waitid:247:95 openat:257:56 newfstatat:262:79 readlinkat:267:78
    faccessat:269:48 pselect6:270:72 ppoll:271:73 set_robust_list:273:99 epoll_pwait:281:22
    eventfd2:290:19 epoll_create1:291:20 dup3:292:24 pipe2:293:59 getcpu:309:168
    getrandom:318:278 memfd_create:319:279 statx:332:291 rseq:334:293 close_range:436:436
    sendto:44:206 fork:57:- vfork:58:-
"""
# Landlock does not cover all of these, so they need a file system that is ours or read-only.
_CHANGES = """
    sendfile:40:71 flock:73:32 fsync:74:82 fdatasync:75:83 truncate:76:45 ftruncate:77:46
    rename:82:- mkdir:83:- rmdir:84:- creat:85:- link:86:- unlink:87:- symlink:88:- chmod:90:-
    fchmod:91:52 listxattr:194:11 llistxattr:195:12 flistxattr:196:13 mkdirat:258:34
    unlinkat:263:35 renameat:264:38 linkat:265:37 symlinkat:266:36 fchmodat:268:53
    utimensat:280:88 renameat2:316:276 copy_file_range:326:285 msync:26:227
"""
_SPECIAL = """
    ioctl:16:29 socketpair:53:199 clone:56:220 fcntl:72:25 setpgid:109:154 setsid:112:157
    prctl:157:167 prlimit64:302:261 socket:41:198 kill:62:129
"""
_FIRST_RECENT_CALL = 424  # from here on, "not implemented" makes the C library use an older call

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_CLONE_THREAD, _CLONE_PARENT, _CLONE_NEW_NAMESPACES = 0x10000, 0x8000, 0x7E020000
_SIGCHLD, _AF_UNIX = 17, 1
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2


def restrict_system_calls(may_change_files: bool, may_create_files: bool) -> None:
    """Filters this process and all its descendants."""
    allow, pretend = _op(_RETURN, _ALLOW), _op(_RETURN, _FAIL_WITH | 0)
    clone_flags = _CLONE_THREAD | _CLONE_PARENT | _CLONE_NEW_NAMESPACES | 0xFF
    allowed = _ALLOWED + _CHANGES if may_change_files else _ALLOWED
    locks = (5, 6, 7) if may_change_files else ()
    actions = {entry.partition(":")[0]: allow for entry in allowed.split()}
    if not may_create_files:
        actions.update(open=_allow_if(1, (0,), os.O_CREAT), openat=_allow_if(2, (0,), os.O_CREAT))
    actions.update(
        ioctl=_allow_if(1, (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)),  # queries, flags
        fcntl=_allow_if(1, (0, 1, 2, 3, 4, 1030, *locks)),  # duplicate, flags; no owner or lease
        socketpair=_allow_if(1, (1,), mask=0xF),  # a stream, which cannot be readdressed
        prlimit64=_allow_if(0, (0,)),  # its own limits, which it can only lower
        prctl=_allow_if(0, (_PR_SET_SECCOMP,)),  # a further filter, which can only forbid more
        clone=_allow_if(0, (_CLONE_THREAD, _SIGCHLD), mask=clone_flags),
        setpgid=pretend,
        setsid=pretend,
    )
    unknown = _op(_IF_AT_LEAST, _FIRST_RECENT_CALL, 0, 1) + _op(_RETURN, _FAIL_WITH | errno.ENOSYS)
    install(_filter(actions, unknown + _op(_RETURN, _FAIL_WITH | errno.EPERM)))


def threads_only() -> bytes:
    """A second filter, for each execution where the kernel cannot count its processes."""
    refuse = _op(_RETURN, _FAIL_WITH | errno.EPERM)
    clone = _allow_if(0, (_CLONE_THREAD,), mask=_CLONE_THREAD)
    return _filter({"clone": clone, "fork": refuse, "vfork": refuse}, _op(_RETURN, _ALLOW))


def no_way_out() -> bytes:
    """A second filter, for a program that is not Python and so cannot be watched from inside.

    It ends one that tries a process, a signal or the network, which could otherwise make a result
    of the refusal. The C library tries local sockets by itself, so those are only refused.
    """
    end = _op(_RETURN, _KILL)
    clone = _allow_if(0, (_CLONE_THREAD,), mask=_CLONE_THREAD, otherwise=_KILL)
    socket = _allow_if(0, (_AF_UNIX,), otherwise=_KILL)
    actions = {"clone": clone, "fork": end, "vfork": end, "kill": end, "socket": socket}
    return _filter(actions, _op(_RETURN, _ALLOW))


def install(program: bytes) -> None:
    prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, pack("HP", len(program) // 8, address_of(program)))


def _filter(actions: dict[str, bytes], otherwise: bytes) -> bytes:
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise OSError(f"there is no system call filter for {machine}, only for x86-64 and arm64")
    audit_code, column = _MACHINES[machine]
    program = _op(_LOAD, 4) + _op(_IF_EQUAL, audit_code, 1) + _op(_RETURN, _KILL) + _op(_LOAD, 0)
    for row in (entry.split(":") for entry in (_SPECIAL + _ALLOWED + _CHANGES).split()):
        if row[column] != "-" and (action := actions.get(row[0])):
            program += _op(_IF_EQUAL, int(row[column]), 0, len(action) // 8) + action
    return program + otherwise


def _allow_if(
    argument: int,
    values: tuple[int, ...],
    mask: int = 0xFFFFFFFF,
    otherwise: int = _FAIL_WITH | errno.EPERM,
) -> bytes:
    program = _op(_LOAD, 16 + 8 * argument) + _op(_AND, mask)
    for value in values:
        program += _op(_IF_EQUAL, value, 0, 1) + _op(_RETURN, _ALLOW)
    return program + _op(_RETURN, otherwise)


def _op(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return pack("HBBI", code, skip_if_true, skip_if_false, operand)
