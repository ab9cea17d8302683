"""What a passage predicts of a call: a value, an exception, or the text that is printed."""

import ast
import builtins
import re
from dataclasses import dataclass

from deskcheck.grading.marks import Likeness, Passage
from deskcheck.grading.wrapping import retyped, unfenced, unwrapped
from deskcheck.parsing import parse_expression, squeezed
from deskcheck.values import Unreadable, read_value, same_value
from deskcheck.values.building import Record
from deskcheck.values.classes import arguments_of, as_named_tuple, exception_named

_CLASS = r"""(?:<class )?[`*'"]*+(?P<module>(?:\w++\.)*+)(?P<name>[^\W\d]\w*+)[`*'"]*+>?"""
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
_MAX_PARSED_CHARS = 10_000  # a syntax tree takes some hundred times the room of its text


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
        if text.startswith("assert "):
            return None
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
        if record.name.startswith("<") and " " in record.name:  # `<class 'int'>`, and not `<p>`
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
        if said and name in ("exception", "error") and not match["module"] and " a" in text:
            return "Error"  # "raises an error" predicts a failure, but names no class
        return exception_named(match["module"] + name, self.code) or (name if said else None)

    def likeness(self, arguments: str, result: str | None) -> Likeness:
        """Arguments are compared as values. A name or `...` stands for the asked ones."""
        if arguments == self.input or _STAND_IN.fullmatch(arguments):
            return Likeness.SAME
        said, asked = (self._arguments(retyped(text)) for text in (arguments, self.input))
        if same_value(said, asked, exact=True):
            return Likeness.SAME
        near = same_value(said, asked) or squeezed(arguments) == squeezed(self.input)
        return Likeness.MISCOPIED if near else Likeness.OTHER

    def _arguments(self, text: str) -> object:
        """Their values in the order of the parameters; or their syntax, if they must be run."""

        def in_order(call: Record) -> object:
            return arguments_of(call, self.code, self.entry_point) if call.name == "_" else call

        try:
            return read_value(f"_({text}\n)", fold=True, other=in_order)
        except Unreadable:
            tree = parse_expression(f"_({text}\n)") if len(text) <= _MAX_PARSED_CHARS else None
        try:
            return ast.dump(tree) if tree else text
        except (RecursionError, ValueError):
            return text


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
