"""Finds the answers that a search means: a program's, or those whose text holds the words."""

import itertools
import json
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from deskcheck.report.viewer.live import LiveReader

_KEPT = 8
_BATCH_BYTES = 8 * 1024**2
_SECONDS_A_REQUEST = 0.7
_PROGRAMS = """
SELECT DISTINCT problem FROM _questions WHERE run = $run AND lower(problem) = lower($text)
"""
_MATCHES = "regexp_matches({}, $text, 'il')"
_IN_RESPONSES = f"""
INSERT INTO found SELECT $search, serial FROM _table('responses')
WHERE parse_filename(filename, true) IN $stems
  AND ({" OR ".join(map(_MATCHES.format, ("response", "reasoning")))}
       OR regexp_matches(earlier_turns, $as_json, 'il'))
"""
_IN_TEXT = f"""
starts_with(id, lower($text)) AND length($text) >= 6
OR serial IN (SELECT serial FROM found WHERE search = $search AND $batches > 0)
OR question_id IN (SELECT question_id FROM _questions WHERE run = $run AND (
    {" OR ".join(map(_MATCHES.format, ("problem", "code", "input", "expected")))}))
"""


@dataclass(frozen=True)
class Matches:
    condition: str = "true"  # on a row of `listed`
    parameters: dict[str, object] = field(default_factory=dict)
    program: bool = False  # the text was a program's name
    searched: float = 1.0  # the share of the responses that has been read


@dataclass
class _Scan:
    number: int
    read: set[str] = field(default_factory=set)


class Search:
    """Responses are too large to hold, so each request reads on in them for a moment, and the page
    asks again until all are read. A file never changes, so none is read twice for one search."""

    def __init__(self, reader: LiveReader) -> None:
        self._reader = reader
        self._scans: OrderedDict[str, _Scan] = OrderedDict()
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def find(self, run: str, typed: str) -> Matches:
        """Quotes ask for the text itself, with its spaces, even if it names a program."""
        text = typed.strip()
        if len(text) > 2 and text[0] == text[-1] == '"':
            text = text[1:-1]
        elif not text:
            return Matches()
        elif names := [row["problem"] for row in self._reader.rows(_PROGRAMS, run=run, text=text)]:
            return Matches("problem IN $names", {"names": names}, program=True)
        with self._lock:
            scan = self._scan_for(text)
            searched = self._read_on(scan, text)
            given = {"text": text, "search": scan.number, "batches": len(scan.read)}
        return Matches(_IN_TEXT, given, searched=searched)

    def _scan_for(self, text: str) -> _Scan:
        if not self._scans:
            self._write("CREATE TABLE IF NOT EXISTS found (search INTEGER, serial BIGINT)")
        if text not in self._scans:
            self._scans[text] = _Scan(next(self._numbers))
        self._scans.move_to_end(text)
        if len(self._scans) > _KEPT:
            _, oldest = self._scans.popitem(last=False)
            self._write("DELETE FROM found WHERE search = $search", search=oldest.number)
        return self._scans[text]

    def _read_on(self, scan: _Scan, text: str) -> float:
        """The first request shows what one batch holds, unless it has the time to read them all."""
        sizes = {stem: size for stem, (size, _) in self._reader.files["responses"].items()}
        left = [stem for stem in sizes if stem not in scan.read]
        first, start, share = not scan.read, time.monotonic(), 1.0
        while left:
            stems = [left.pop()]
            while left and sum(sizes[stem] for stem in stems) < _BATCH_BYTES:
                stems.append(left.pop())
            as_json = json.dumps(text)[1:-1]
            self._write(_IN_RESPONSES, search=scan.number, stems=stems, text=text, as_json=as_json)
            scan.read.update(stems)
            share = 1 - sum(sizes[stem] for stem in left) / sum(sizes.values())
            if time.monotonic() - start > _SECONDS_A_REQUEST * (share if first else 1):
                break
        return share

    def _write(self, sql: str, **parameters: object) -> None:
        self._reader.read(sql, lambda row: row, **parameters)
