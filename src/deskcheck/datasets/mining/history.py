"""When each line of a repository last changed, by Git."""

import re
import subprocess
from datetime import UTC, date, datetime
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

_BLAMED = re.compile(rb"^([0-9a-f]{40,}) .*?^author-time (\d+)$.*?^\t([^\n]*)", re.M | re.S)


class History:
    """Only commits are read. Git would run a repository's own filters to read its working files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        tracked = self._git("ls-tree", "--name-only", "HEAD")
        self.commit = self._git("rev-parse", "HEAD").decode().strip() if tracked else None
        shallow = self._git("rev-parse", "--is-shallow-repository").strip() == b"true"
        # What a shallow clone blames on its oldest commit is of any age.
        self._cut = self._git("rev-list", "--max-parents=0", "HEAD").split() if shallow else []
        self.shallow = bool(self.commit and shallow)
        self.dates = cache(self._dates)

    def _dates(self, path: str) -> list[date | None]:
        """For each line of the file as it is now. One that is not committed is of today."""
        lines = [line.strip() for line in (self._folder / path).read_bytes().splitlines()]
        if not self.commit:
            return [None] * len(lines)
        blame = self._git(
            "blame", "--line-porcelain", "--no-textconv", "-w", "-C", "HEAD", "--", path
        )
        if not blame and self._git("ls-tree", "HEAD", "--", path):
            return [None] * len(lines)  # as in a partial clone, which lacks the earlier versions
        blamed = _BLAMED.findall(blame)
        dates: list[date | None] = [datetime.now(UTC).date()] * len(lines)
        matcher = SequenceMatcher(None, [text.strip() for *_, text in blamed], lines)
        for then, now, size in matcher.get_matching_blocks():
            dates[now : now + size] = [
                None if commit in self._cut else datetime.fromtimestamp(int(time), UTC).date()
                for commit, time, _ in blamed[then : then + size]
            ]
        return dates

    def _git(self, *arguments: str) -> bytes:
        command = ["git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", *arguments]
        try:
            done = subprocess.run(command, cwd=self._folder, capture_output=True, check=False)
        except FileNotFoundError:
            return b""
        return b"" if done.returncode else done.stdout
