"""The small machine as a language. Its study runs it in process, and reads whole states."""

from deskcheck.languages.language import Language, Unreadable
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Request


class SmallMachine(Language):
    title, fence, has_calls = "assembly", "", False

    def request(self, program: Program, input: str) -> Request:
        raise TypeError("the small machine's programs have no calls")

    def read_value(self, text: str) -> object:
        raise Unreadable("the small machine has states, and no values")


LANGUAGE = SmallMachine()
