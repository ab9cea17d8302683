"""The pages of the manual, and their code blocks. CONTRIBUTING.md explains the markup."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [*sorted(DOCS.rglob("*.md")), ROOT / "README.md", ROOT / "CONTRIBUTING.md"]

_MARK = re.compile(r"<!-- (?:exit (\d+)|(not run|not checked): (.+?)) -->", re.S)
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)")


@dataclass(frozen=True)
class Command:
    text: str
    shown: str = ""  # its output, as the page gives it

    @property
    def deskcheck_arguments(self):
        """Those of each `deskcheck` in it, also within a pipeline or another command."""
        line = self.text.replace("\\\n", " ")
        line = re.sub(r"\s\d>", " >", line.partition("\n")[0] if _HEREDOC.search(line) else line)
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        simple = [[]]
        for word in lexer:
            if word and set(word) <= set(lexer.punctuation_chars):
                simple.append([])
            else:
                simple[-1].append(word)
        return [
            words[at + 1 :]
            for words in simple
            for at, word in enumerate(words[:-1])
            if word.split("/")[-1] == "deskcheck" and not {"install", "clone"} & {*words[:at]}
        ]


@dataclass(frozen=True)
class Block:
    place: str
    heading: str
    language: str
    text: str
    file: str | None  # that the reader is told to write
    status: int  # of its last command
    not_run: str | None  # why a test of its guide leaves it out
    checked: bool

    @property
    def commands(self):
        if self.file or self.language not in ("sh", "console"):
            return []
        found = []
        for line in self.text.splitlines(keepends=True):
            if found and _unfinished(found[-1][0]):
                found[-1][0] += line
            elif self.language == "console" and not line.startswith("$ "):
                assert found, f"{self.place}: a console block starts with `$ COMMAND`"
                found[-1][1] += line
            elif line.strip() and not line.startswith("#"):
                found.append([line.removeprefix("$ "), ""])
        return [Command(*pair) for pair in found]


def _unfinished(command):
    if opened := _HEREDOC.search(command.partition("\n")[0]):
        return opened[1] not in command.splitlines()[1:]
    try:
        shlex.split(command, comments=True)
    except ValueError:  # within quotes
        return True
    return command.endswith("\\\n")


def blocks(page):
    """`page` is a path, or a name within docs/."""
    path, found, heading = DOCS / page, [], ""
    name = path.relative_to(ROOT) if path.is_relative_to(ROOT) else path.name
    tokens = MarkdownIt().parse(path.read_text())
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            heading = token.content
        if token.type != "fence":
            continue
        place = f"{name}:{token.map[0] + 1}"
        comment = before.content.strip() if before.type == "html_block" else ""
        mark = _MARK.fullmatch(comment)
        assert mark or not comment.startswith(("<!-- not ", "<!-- exit")), (
            f"{place}: unknown mark {comment}"
        )
        status, kind, reason = mark.groups() if mark else (None, None, None)
        language, title = token.info.partition(" ")[0], re.search('title="(.+?)"', token.info)
        facts = title and title[1], int(status or 0), reason, kind != "not checked"
        found.append(Block(place, heading, language, token.content, *facts))
    return found


def write_file(block, folder, text=None):
    path = Path(folder, block.file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block.text if text is None else text)
