"""Where a JavaScript program's functions, variables and tests are."""

import re
from collections.abc import Collection

import tree_sitter_javascript
from tree_sitter import Node

from deskcheck.languages.native.syntax import Function, Source, Syntax, inside, members
from deskcheck.languages.native.values import bare_name

_TEST = re.compile(r"main|test|test[A-Z_\d]\w*")
_SCAFFOLD = re.compile(
    r"""(?:const|let|var) [^=]*= require\(['"](?:node:)?assert|module\.exports\b"""
)


class JavaScriptSyntax(Syntax):
    grammar = tree_sitter_javascript.language
    reads_stdin = re.compile(r"\bstdin\b|readFileSync\(\s*0\b")
    query = """
        [(function_declaration) (generator_function_declaration)] @function
        (variable_declarator name: (identifier)
          value: [(arrow_function) (function_expression)]) @function
        (class_body (method_definition) @function)
        (call_expression) @call
        (comment) @comment
        [(number) (string)] @constant
        (statement_block (statement) @statement)
        (_ body: (statement) @block)
        (if_statement consequence: (_) @block)
        (else_clause (statement_block) @block)
        [(if_statement) (for_statement) (for_in_statement) (while_statement) (do_statement)
         (ternary_expression) (switch_case) (catch_clause) "&&" "||"] @branch
        (identifier) @name
        (variable_declarator name: [(identifier) (array_pattern)] @variable)
        (formal_parameters [(identifier) (array_pattern) (rest_pattern)] @variable)
        (assignment_pattern left: (identifier) @variable)
        (arrow_function parameter: (identifier) @variable)
        (for_in_statement left: [(identifier) (array_pattern)] @variable)
        [(shorthand_property_identifier) (shorthand_property_identifier_pattern)] @fixed
        (class_declaration) @record
        (field_definition property: (_) @field)
        ((method_definition name: (_) @member) @constructor (#eq? @member "constructor"))
    """

    def function(self, source: Source, node: Node) -> Function | None:
        owner = node.parent and node.parent.parent if node.type == "method_definition" else None
        if _statement_of(owner or node) is None or source.field(node, "name") == "constructor":
            return None
        made = node.child_by_field_name("value") or node
        count = len(members(made.child_by_field_name("parameters"))) or bool(
            source.field(made, "parameter")
        )
        name = source.field(node, "name")
        receiver = f"{source.field(owner, 'name')}." if owner else ""
        if receiver and not source.text(node).startswith("static "):
            receiver = f"new {receiver[:-1]}()."
        return Function(
            name, receiver + name, node, made.child_by_field_name("body") or made, ("",) * count
        )

    def tests(self, source: Source, functions: Collection[str]) -> list[Node]:
        defined = self.functions(source)
        testing = [f for f in defined if _TEST.fullmatch(f.name) and f.name not in functions]
        called = {*functions, *(function.name for function in testing)}
        calls = [
            call for call in source["call"] if bare_name(source.field(call, "function")) in called
        ]
        running = [
            statement
            for statement in members(source.root)
            if _SCAFFOLD.match(source.text(statement))
            or (
                statement.type in ("expression_statement", "if_statement")
                and any(inside(c, statement) for c in calls)
            )
        ]
        return [*running, *(_statement_of(function.node) or function.node for function in testing)]


def _statement_of(node: Node) -> Node | None:
    """The statement at the top of the program that declares it."""
    while node.parent and node.parent.type in (
        "lexical_declaration",
        "variable_declaration",
        "export_statement",
    ):
        node = node.parent
    return node if node.parent and node.parent.type == "program" else None
