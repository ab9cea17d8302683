"""The small folders that a program may write in, which every execution finds empty."""

from __future__ import annotations

from os import chdir, chmod, listdir, lstat, makedirs, rmdir, unlink, utime
from os.path import dirname
from stat import S_ISDIR

FOLDERS = ("/tmp", "/dev/shm")  # the second holds `multiprocessing`'s locks


class Scratch:
    """Only for a process whose `FOLDERS` are its own: it deletes all that is in them."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.watched = {*FOLDERS, dirname(home), home}
        self.fresh: object = None

    def renew(self) -> None:
        """Before each execution and not after, when its children may still be writing."""
        if self.fresh and self._state() == self.fresh:
            return
        for folder in FOLDERS:
            if lstat(folder).st_mode & 0o7777 != 0o1777:
                chmod(folder, 0o1777)
            for name in listdir(folder):
                chdir(folder)
                try:
                    _remove(name)
                except OSError as error:
                    if error.filename != name:  # else it is read-only, as a Python in /tmp is
                        raise
            utime(folder)
        makedirs(self.home)
        chdir(self.home)
        self.fresh = self._state()

    def _state(self) -> object:
        try:
            return [((s := lstat(f)).st_mode, s.st_ctime_ns, listdir(f)) for f in self.watched]
        except OSError:
            return None


def _remove(top: str) -> None:
    """With no recursion, long path or open descriptor, so that no tree is too deep for it."""
    trail = [("", [top])]
    while True:
        folder, names = trail[-1]
        if not names:
            if not folder:
                return
            chdir("..")
            rmdir(trail.pop()[0])
        elif S_ISDIR(lstat(name := names.pop()).st_mode):
            chmod(name, 0o700)
            chdir(name)
            trail.append((name, listdir()))
        else:
            unlink(name)
