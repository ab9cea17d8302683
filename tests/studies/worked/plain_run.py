"""Runs in the sandbox. Follows a call with `sys.settrace`, and holds a worked answer against it.

It shares no code with the tracer that worked answers come from, and knows only their text.
"""
# ruff: noqa: S102, S307

import ast
import copy
import re
import sys

UNKNOWN = object()
TOLD = re.compile(
    r" *(?:Line (\d+), `(?:[^`]|`` .*? ``)*`|Back to line (\d+)|line (\d+))[:.] ?(.*)"
)
PART = re.compile(r"`([^`]*)` is ")
ASSIGNED = re.compile(r"([^\W\d]\w*) = ")
WORDS = re.compile(r"(?:the )?condition (?:is )?(True|False)|(?:it )?(returns|yields|raises) ?")


def copied(scope):
    copies = {}
    for name, value in scope.items():
        try:
            copies[name] = copy.deepcopy(value)
        except Exception:
            copies[name] = UNKNOWN
    return copies


def follow(code, call):
    """Each statement as it ends: its line, the variables before and after, and what came next."""
    starts, ended, under_way = {}, [], {}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            starts.update(dict.fromkeys(range(node.lineno, node.end_lineno + 1), node))

    def watch(frame, event, argument):
        if frame.f_code.co_filename != "program" or frame.f_code.co_name.startswith("<"):
            return None
        node, last = starts.get(frame.f_lineno), under_way.get(frame)
        if event == "exception" and last:
            last["raises"] = argument[0].__name__
        spread = node and not hasattr(node, "body") and node.end_lineno > node.lineno
        if event == "return" or (event == "line" and not (spread and last and last["at"] is node)):
            now = copied(frame.f_locals)
            if last:
                gives = copied({"": argument})[""] if event == "return" else UNKNOWN
                next_ = node if event == "line" else None
                ended.append(under_way.pop(frame) | {"after": now, "next": next_, "gives": gives})
            if event == "line":
                under_way[frame] = {"at": node, "before": now, "raises": None}
        return watch

    module = {"__name__": "program"}
    exec(compile(code, "program", "exec"), module)
    sys.settrace(watch)
    try:
        eval(call, module)
    except Exception:
        pass
    finally:
        sys.settrace(None)
    return ended, module


def value_at(text):
    """The literal that the text opens with, and the rest. Anything else is UNKNOWN."""
    for end in re.finditer(r"; |, (?=\w[\w.]* = |the |so |returns|raises|yields)|$", text):
        try:
            tree = ast.parse(text[: end.start()], mode="eval")
        except SyntaxError:
            if not re.fullmatch(r"<[\w.]+ object>", text[: end.start()]):
                continue
            return UNKNOWN, text[end.end() :]
        try:
            return ast.literal_eval(tree), text[end.end() :]
        except ValueError:
            return UNKNOWN, text[end.end() :]
    return UNKNOWN, ""


def claims_in(text):
    while text:
        if found := PART.match(text) or ASSIGNED.match(text):
            value, text = value_at(text[found.end() :])
            yield "part" if found.re is PART else "variable", found[1], value
        elif (found := WORDS.match(text)) and found[1]:
            yield "condition", "", found[1] == "True"
            text = text[found.end() :]
        elif found and found[2] == "raises":
            yield "raises", "", text[found.end() :]
            return
        elif found:
            value, text = value_at(text[found.end() :])
            yield "gives", "", value
        else:
            text = re.sub(r"^(?:[\w.]+|.)", "", text)


def same(one, other):
    return one == other and (type(one) is type(other) or not isinstance(one, int | float))


def true_value(kind, name, step, module):
    if kind == "variable":
        return step["after"].get(name, UNKNOWN)
    if kind == "condition":
        body = step["at"].body
        return step["next"] is not None and body[0].lineno == step["next"].lineno
    if kind != "part":
        return step[kind]
    # On a copy of the state before the statement, which is right unless the statement changes it.
    if re.search(r"\.pop(item|left)?\(|\bnext\(|:=", ast.unparse(step["at"]).partition("\n")[0]):
        return UNKNOWN
    try:
        return eval(name, module | copied(step["before"]))
    except Exception:
        return UNKNOWN


def check(code, call, text):
    """How many claims hold, and those that do not. None if its lines are not the run's."""
    real, module = follow(code, call)
    real = [step for step in real if not isinstance(step["at"], ast.Global | ast.Nonlocal)]
    definitions = {n.lineno for n in ast.walk(ast.parse(code)) if isinstance(n, ast.FunctionDef)}
    told = [
        (
            int(found[1] or found[2] or found[3]),
            found[4] if found[3] else found[4].removesuffix("."),
        )
        for found in map(TOLD.fullmatch, text.split("\n"))
        if found and not found[4].endswith("it makes a call.")
    ]
    told = [(line, said) for line, said in told if line not in definitions]
    real = [step for step in real if step["at"].lineno not in definitions]
    lines = [node.lineno for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)]
    if len(set(lines)) < len(lines):
        return None  # `settrace` does not part the statements of one line
    if [line for line, _ in told] != [step["at"].lineno for step in real]:
        return None
    held, false = 0, []
    for (line, said), step in zip(told, real, strict=True):
        claims = list(claims_in(said))
        for kind, name, value in claims:
            true = true_value(kind, name, step, module)
            if value is not UNKNOWN and true is not UNKNOWN:
                held += same(value, true)
                false += [f"line {line}: {kind} {name} is {true!r}"] * (not same(value, true))
        named = {name for kind, name, _ in claims if kind == "variable"}
        for name, value in step["after"].items():
            plain = type(value) in (int, float, str, bool, list, dict, set, tuple)
            if plain and name not in named and repr(step["before"].get(name)) != repr(value):
                false.append(f"line {line}: nothing is said of {name}, which becomes {value!r}")
    return held, false
