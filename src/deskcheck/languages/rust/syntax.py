"""Where a Rust program's functions, variables and tests are."""

import re
from collections.abc import Collection

import tree_sitter_rust
from tree_sitter import Node

from deskcheck.languages.native.syntax import Function, Source, Syntax, members

_STRING_OR_MACRO = re.compile(
    r'"(?:[^"\\]|\\.)*+"|\'"\'|\b(vec!)(?=\s*\[)|\b(assert(?:_eq)?|println|dbg)!(?=\s*\()'
)
_TEST = re.compile(r"#\[(?:cfg\(test\)|test)\]")


class RustSyntax(Syntax):
    grammar = tree_sitter_rust.language
    reads_stdin = re.compile(r"\bstdin\b")
    query = """
        (function_item) @function
        (call_expression) @call
        [(line_comment) (block_comment)] @comment
        [(integer_literal) (string_literal) (char_literal)] @constant
        (block [(let_declaration) (expression_statement) (_expression)] @statement)
        (_ body: (block) @block)
        (if_expression consequence: (_) @block)
        (else_clause (block) @block)
        [(if_expression) (for_expression) (while_expression) (loop_expression) (match_arm)] @branch
        (binary_expression operator: ["&&" "||"] @branch)
        (identifier) @name
        [(scoped_identifier (identifier) @member) (macro_invocation macro: (identifier) @member)
         (token_tree "." . (identifier) @member) (token_tree "::" . (identifier) @member)]
        [(let_declaration pattern: (_) @variable) (parameter pattern: (_) @variable)
         (for_expression pattern: (_) @variable) (let_condition pattern: (_) @variable)
         (closure_parameters) @variable]
        [(shorthand_field_initializer) (shorthand_field_identifier)] @fixed
        (function_item name: (_) @fixed)
        (type_item) @alias
        (struct_item) @record
        (struct_item body: (_ (field_declaration name: (_) @field)))
    """

    def masked(self, text: str) -> str:
        """The parser sees mere tokens in a macro, so the commonest become a slice or a call."""

        def mask(found: re.Match[str]) -> str:
            return "&   " if found[1] else f"{found[2]} " if found[2] else found[0]

        return _STRING_OR_MACRO.sub(mask, text)

    def function(self, source: Source, node: Node) -> Function | None:
        name, given = source.field(node, "name"), members(node.child_by_field_name("parameters"))
        owner = node.parent and node.parent.parent
        if (owner and owner.type != "impl_item") or any(one.type != "parameter" for one in given):
            return None
        entry_point = f"{source.field(owner, 'type')}::{name}" if owner else name
        types = tuple(source.field(one, "type") for one in given)
        body = node.child_by_field_name("body") or node
        return Function(
            name, entry_point, node, body, types, source.field(node, "return_type") or "()"
        )

    def tests(self, source: Source, functions: Collection[str]) -> list[Node]:
        marks = [node for node in members(source.root) if _TEST.fullmatch(source.text(node))]
        marked = [node for mark in marks if (node := mark.next_named_sibling)]
        return [*super().tests(source, functions), *marks, *marked]

    def aliases(self, source: Source) -> dict[str, str]:
        return {source.field(node, "name"): source.field(node, "type") for node in source["alias"]}
