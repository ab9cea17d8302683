"""Where the functions, variables and tests of a program in C++ are."""

import re

import tree_sitter_cpp
from tree_sitter import Node

from deskcheck.languages.native.syntax import Function, Source, Syntax, members

_QUALIFIERS = re.compile(r"\b(?:static|inline|constexpr|virtual)\s+")


class CppSyntax(Syntax):
    grammar = tree_sitter_cpp.language
    reads_stdin = re.compile(r"\b(?:cin|scanf|stdin|getchar\w*|gets)\b|\bread\(\s*0\b")
    query = """
        (function_definition body: (compound_statement)) @function
        (call_expression) @call
        (comment) @comment
        [(number_literal) (string_literal) (char_literal)] @constant
        (compound_statement [(declaration) (expression_statement) (if_statement) (for_statement)
          (for_range_loop) (while_statement) (do_statement) (return_statement)] @statement)
        [(function_definition body: (compound_statement) @block)
         (lambda_expression body: (_) @block)
         (for_statement body: (_) @block) (for_range_loop body: (_) @block)
         (while_statement body: (_) @block) (do_statement body: (_) @block)]
        (if_statement consequence: (_) @block)
        (else_clause (compound_statement) @block)
        [(if_statement) (for_statement) (for_range_loop) (while_statement) (do_statement)
         (conditional_expression) (catch_clause) "case"] @branch
        (binary_expression operator: ["&&" "||" "and" "or"] @branch)
        (identifier) @name
        [(qualified_identifier name: (identifier) @member)
         (template_function name: (identifier) @member)]
        [(init_declarator declarator: (_) @variable)
         (parameter_declaration declarator: (_) @variable)
         (declaration declarator: [(identifier) (array_declarator)] @variable)
         (optional_parameter_declaration declarator: (_) @variable)
         (for_range_loop declarator: (_) @variable)]
        [(preproc_def) (preproc_function_def)] @fixed
        (call_expression function: (identifier) @fixed)
        (field_declaration declarator: (field_identifier) @fixed)
        [(alias_declaration) (type_definition) (preproc_def)] @alias
        [(struct_specifier name: (_) body: (_)) (class_specifier name: (_) body: (_))] @record
        (field_declaration declarator: [(field_identifier) @field
          (pointer_declarator (field_identifier) @field)
          (array_declarator (field_identifier) @field)])
        (field_declaration_list (function_definition !type
          declarator: (function_declarator declarator: (identifier))) @constructor)
        (compound_statement (declaration declarator: [(identifier) (array_declarator)] @unset))
    """

    def function(self, source: Source, node: Node) -> Function | None:
        declarator = node.child_by_field_name("declarator")
        while declarator and declarator.type != "function_declarator":  # it returns a reference
            declarator = next(reversed(members(declarator)), None)
        owner = node.parent
        generic = owner is not None and owner.type == "template_declaration"
        owner = owner and (owner.parent if generic else owner)
        name = source.field(declarator, "declarator") if declarator else ""
        if not (declarator and owner and name.isidentifier() and source.field(node, "type")):
            return None
        returns = source.between(node.start_byte, declarator.start_byte)
        receiver = ""
        if owner.type == "field_declaration_list" and owner.parent:
            receiver = source.field(owner.parent, "name") + (
                "::" if "static" in returns.split() else "()."
            )
        elif owner != source.root:
            return None
        given = [
            one
            for one in members(declarator.child_by_field_name("parameters"))
            if source.text(one) != "void"
        ]
        types = tuple(_type_of(source, one) for one in given)
        fixed = (
            not generic
            and all(one.type == "parameter_declaration" for one in given)
            and not re.search(r"\bauto\b|\[", str(types))
        )
        body = node.child_by_field_name("body") or node
        return Function(
            name,
            receiver + name,
            node,
            body,
            types if fixed else None,
            _QUALIFIERS.sub("", returns).strip(),
        )

    def aliases(self, source: Source) -> dict[str, str]:
        found = {}
        for node in source["alias"]:
            name = source.field(node, "name") or source.field(node, "declarator")
            found[name] = source.field(node, "type") or source.field(node, "value").strip()
        return found


def _type_of(source: Source, parameter: Node) -> str:
    """Its text, less its name."""
    text, declarator = source.text(parameter), source.field(parameter, "declarator")
    return (
        text.removesuffix(declarator) + re.sub(r"\w+(?=[^\w]*\Z|\s*\[)", "", declarator, count=1)
    ).strip()
