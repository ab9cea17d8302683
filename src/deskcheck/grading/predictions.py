"""What a passage predicts of a call: a value, an exception, or the text that is printed."""

import builtins
import re
from dataclasses import dataclass

from deskcheck.grading.marks import Passage
from deskcheck.grading.wrapping import retyped, unfenced, unwrapped
from deskcheck.parsing import squeezed
from deskcheck.values import Unreadable, read_value, same_value
from deskcheck.values.building import Record
from deskcheck.values.classes import as_named_tuple, bound, exception_named

_CLASS = r"""(?:<class )?[`*'"]*+(?:\w++\.)*+(?P<name>[^\W\d]\w*+)[`*'"]*+>?"""
_REMARK = (
    r"(?: (?:exception|error))?(?: (?:is|will be|would be) (?:raised|thrown))?\.?"
    r"(?P<remark>\s*+[:(#,\n][\s\S]*+| (?:-|because|since|due to) .*+)?"
)
_RAISES = re.compile(
    r"(?:(?:it|the (?:call|code|function|program)|this) )?(?:will |would )?"
    rf"[\"'`*]*+(?:raise[sd]?|throws?)[\"'`*]*+[:\s]++(?:an? |the )?{_CLASS}{_REMARK}",
    re.IGNORECASE,
)
_NAMED = re.compile(rf"(?:(?:Error|Exception): |[Aa]n? )?(?!['\"<]){_CLASS}{_REMARK}")
_CONTEXT = re.compile(rf"with (?:pytest\.raises|self\.assertRaises)\({_CLASS}(?P<remark>)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d++)?")
_HEDGE = re.compile(
    r"(?:,|\bor(?: maybe| perhaps| possibly)?|\n) ?(?:raises |an? )?\w*(?:Error|Exception)\b"
    r"|\bor returns\b"
)
_STAND_IN = re.compile(r"(?:(?:[a-z_]\w*+|\[?(?:\.\.\.|…)\]?)(?:, ?|\Z))++")
_GOES_ON = re.compile(r"[`\"]? [a-z]")  # as in "the [ANSWER] tag"


@dataclass(frozen=True)
class Prediction:
    text: str  # a value's source text, or `raises Class`
    value: object = None
    raises: str | None = None
    computed: bool = False  # it took arithmetic, as in `[0] * 5`


@dataclass
class Call:
    """The call that the model was asked about."""

    code: str
    entry_point: str
    input: str
    prints: bool = False  # it is a script, and its answer is the printed text
    wanted = "output"

    def read(self, passage: Passage) -> Prediction | None:
        text = unwrapped(passage.text)
        found = self._plain(text) or (not text.isascii() and self._plain(unwrapped(retyped(text))))
        return found or (_printed(passage) if self.prints else None)

    def _plain(self, text: str) -> Prediction | None:
        if raises := self._exception(text):
            return Prediction(f"raises {raises}", raises=raises)
        for fold in (False, True):
            try:
                return Prediction(text, read_value(text, fold=fold, other=self._object), None, fold)
            except Unreadable:
                continue
        number = grouped_number(text)  # `1,024` is no tuple, since no integer begins with 0
        return None if number is None else Prediction(text, number)

    def _object(self, record: Record) -> object:
        """An object of a class is a value; a bare word, or a call of a function, is not."""
        if record.name.startswith("<"):
            return record
        is_function = re.search(rf"\bdef {re.escape(record.name)}\b", self.code)
        if is_function or not (record.fields or record.keywords):
            raise Unreadable(f"{record.name} is not a value")
        if record.name in vars(builtins) and record.name != "slice":
            raise Unreadable(f"{record.name}() would have to be run")
        return as_named_tuple(record, self.code)

    def _exception(self, text: str) -> str | None:
        if text.startswith("Traceback"):
            text = text.rpartition("\n")[2].strip()
        said = _RAISES.fullmatch(text) or _CONTEXT.match(text)
        match = said or _NAMED.fullmatch(text)
        if match is None or _HEDGE.search(match["remark"] or "") or _is_string(text):
            return None
        name = match["name"]
        if said and name in ("exception", "error") and f".{name}" not in text and " a" in text:
            return "Error"  # "raises an error" predicts a failure, but names no class
        return exception_named(name, self.code) or (name if said else None)

    def is_asked(self, arguments: str, result: str | None) -> bool:
        """However they are spelt. A name or `...` stands for the asked arguments."""
        if squeezed(arguments) == squeezed(self.input) or _STAND_IN.fullmatch(arguments):
            return True
        name = re.escape(self.entry_point.rpartition(".")[2])
        signature = re.search(rf"def {name}\((.*)", self.code)
        order = re.findall(r"\w+", signature[1]) if signature else []

        def in_order(call: Record) -> object:
            return bound(call, order) if call.name == "_" else call

        try:
            said, asked = (
                read_value(f"_({one}\n)", other=in_order) for one in (arguments, self.input)
            )
        except Unreadable:
            return False
        return same_value(said, asked)


def grouped_number(text: str) -> object:
    """The number that `1,234` spells to a person, or None. Python takes it for a tuple."""
    return read_value(text.replace(",", "")) if _THOUSANDS.fullmatch(text) else None


def _printed(passage: Passage) -> Prediction | None:
    """Any tagged or fenced text can be what a script prints, as can a label's several lines."""
    raw = passage.text
    text = None if raw.lstrip().startswith("```py") else unfenced(raw.strip())
    whole = "\n" in raw if passage.rule == "label" else passage.rule == "tags"
    if whole and not text and not _GOES_ON.match(raw):
        text = raw.strip()
    return Prediction(text.rstrip(), text) if text else None


def _is_string(text: str) -> bool:
    try:
        return isinstance(read_value(text), str)
    except Unreadable:
        return False
