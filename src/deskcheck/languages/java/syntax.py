"""Where a Java program's methods, variables and tests are."""

import re
from collections.abc import Collection

import tree_sitter_java
from tree_sitter import Node

from deskcheck.languages.native.syntax import Function, Source, Syntax, members


class JavaSyntax(Syntax):
    grammar = tree_sitter_java.language
    reads_stdin = re.compile(r"\bSystem\.in\b|\bFileDescriptor\.in\b")
    query = """
        (method_declaration body: (block)) @function
        (method_invocation) @call
        [(line_comment) (block_comment)] @comment
        [(decimal_integer_literal) (string_literal) (character_literal)] @constant
        (block (statement) @statement)
        (_ body: (block) @block)
        [(for_statement body: (_) @block) (enhanced_for_statement body: (_) @block)
         (while_statement body: (_) @block) (do_statement body: (_) @block)]
        (if_statement consequence: (_) @block)
        (if_statement alternative: (block) @block)
        [(if_statement) (for_statement) (enhanced_for_statement) (while_statement) (do_statement)
         (ternary_expression) (catch_clause) "case" "&&" "||"] @branch
        (identifier) @name
        [(method_invocation name: (_) @member) (method_declaration name: (_) @member)
         (field_access field: (_) @member) (scoped_identifier (identifier) @member)
         (method_reference "::" (identifier) @member)]
        (local_variable_declaration declarator: (variable_declarator name: (_) @variable))
        [(formal_parameter name: (_) @variable) (enhanced_for_statement name: (_) @variable)
         (catch_formal_parameter name: (_) @variable) (inferred_parameters) @variable
         (lambda_expression parameters: (identifier) @variable)]
        (field_declaration declarator: (variable_declarator name: (_) @fixed))
        (record_declaration parameters: (_) @fixed)
        [(class_declaration) (record_declaration)] @record
        (field_declaration declarator: (variable_declarator name: (_) @field))
        (record_declaration parameters: (_ (formal_parameter name: (_) @field)))
        (constructor_declaration) @constructor
    """

    def function(self, source: Source, node: Node) -> Function | None:
        owner = node.parent and node.parent.parent
        if owner and not (owner.type == "class_declaration" and owner.parent == source.root):
            return None
        name = source.field(node, "name")
        static = any(
            c.type == "modifiers" and "static" in source.text(c).split() for c in node.children
        )
        receiver = "" if static else f"new {source.field(owner, 'name') if owner else 'Program'}()."
        types = tuple(
            _type_of(source, one) for one in members(node.child_by_field_name("parameters"))
        )
        body = node.child_by_field_name("body") or node
        return Function(name, receiver + name, node, body, types, source.field(node, "type"))

    def tests(self, source: Source, functions: Collection[str]) -> list[Node]:
        """A class that holds nothing but `main` goes with it."""
        return [
            main.parent.parent
            if main.parent and main.parent.parent and len(members(main.parent)) == 1
            else main
            for main in super().tests(source, functions)
        ]


def _type_of(source: Source, parameter: Node) -> str:
    if parameter.type == "spread_parameter":
        return source.text(members(parameter)[-2]) + "[]"
    return source.field(parameter, "type") + source.field(parameter, "dimensions")
