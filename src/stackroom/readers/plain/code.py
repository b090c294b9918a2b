"""Reads source code, with a heading for each class and function, so that it is cut at those.

The parser is native code, so it runs in the worker. The text is kept as it stands.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from stackroom.document import Block, Document, Heading
from stackroom.readers.plain.grammars import Grammar, grammar_of
from stackroom.text.decoding import decode

# The functions within a function are cut out of it only if it has more characters than this.
_LONG_FUNCTION = 2500
_LONGEST_NAME = 80
_DEEPEST_LEVEL = 6
# These stand above a definition, and belong to it.
_LEADING_KINDS = ("comment", "decorator", "attribute_item", "annotation")
# These wrap a definition, as `export` does.
_WRAPPING_KINDS = (
    "decorated_definition",
    "export_statement",
    "expression_statement",
    "lexical_declaration",
    "template_declaration",
    "type_declaration",
    "variable_declaration",
)
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function", "class")


class _Definition(NamedTuple):
    name: str
    first_line: int  # with the comments and decorators above it
    last_line: int
    has_members: bool


def read_code(data: bytes, suffix: str) -> Document:
    text = decode(data)
    grammar = grammar_of(suffix)
    nodes = SgRoot(text, grammar.language).root().find_all(any=grammar.rules())
    definitions = filter(None, (_definition(node, grammar) for node in nodes))
    headings = {heading.line: heading for heading in _headings(list(definitions), text)}
    everything = Block(1, text.count("\n") + 1)  # so that it is cut only between lines
    return Document(text, headings=sorted(headings.values()), blocks=[everything])


def _headings(definitions: list[_Definition], text: str) -> Iterator[Heading]:
    """A heading with no text ends a definition. A later one on the same line takes its place."""
    lines = text.split("\n")
    around: list[_Definition] = []

    def end_those_before(line: int) -> Iterator[Heading]:
        while around and around[-1].last_line < line:
            ended = around.pop()
            following = _next_line_with_words(lines, ended.last_line, before=line)
            is_in_parent = not around or (following or 0) <= around[-1].last_line
            if following and is_in_parent:
                yield Heading(following, len(around) + 1, "")

    for definition in definitions:
        yield from end_those_before(definition.first_line)
        if around:
            parent = around[-1]
            shares_a_line = definition.first_line <= parent.first_line
            if not parent.has_members or shares_a_line or len(around) >= _DEEPEST_LEVEL:
                continue
        around.append(definition)
        yield Heading(definition.first_line, len(around), definition.name)
    yield from end_those_before(len(lines) + 1)


def _next_line_with_words(lines: list[str], after: int, before: int) -> int | None:
    """Closing brackets stay with the definition above them."""
    for number in range(after + 1, before):
        line = lines[number - 1].strip()
        if line != "end" and any(map(str.isalnum, line)):
            return number
    return None


def _definition(node: SgNode, grammar: Grammar) -> _Definition | None:
    name = _name(node)
    if not name or len(name) > _LONGEST_NAME:
        return None
    span = node.range()
    ends_with_line_break = span.end.column == 0
    last_line = span.end.line if ends_with_line_break else span.end.line + 1
    is_long = span.end.index - span.start.index > _LONG_FUNCTION
    has_members = node.kind() in grammar.containers or is_long
    without_type_parameters = name if name.startswith("operator") else name.partition("<")[0]
    return _Definition(
        " ".join(without_type_parameters.split()), _first_line(node), last_line, has_members
    )


def _first_line(node: SgNode) -> int:
    parent = node.parent()
    while parent and parent.kind() in _WRAPPING_KINDS:
        if parent.range().start.line < node.range().start.line and node.kind() == "type_spec":
            break  # one of several in Go's `type (...)`
        node, parent = parent, parent.parent()
    above = node.prev()
    while above and above.kind().endswith(_LEADING_KINDS) and _stands_just_above(above, node):
        node, above = above, above.prev()
    return node.range().start.line + 1


def _stands_just_above(comment: SgNode, node: SgNode) -> bool:
    before = comment.prev()
    is_at_the_end_of_code = (
        before is not None
        and not before.kind().endswith(_LEADING_KINDS)
        and before.range().end.line == comment.range().start.line
    )
    return comment.range().end.line >= node.range().start.line - 1 and not is_at_the_end_of_code


def _name(node: SgNode) -> str | None:
    """None for what only looks like a definition, such as a variable that holds no function."""
    kind = node.kind()
    if kind in ("variable_declarator", "assignment_expression", "pair", "public_field_definition"):
        value = node.field("value") or node.field("right")
        target = node.field("name") or node.field("left") or node.field("key")
        return target.text() if target and value and value.kind() in _FUNCTION_VALUES else None
    if kind.endswith("_specifier") and not node.field("body"):  # C's `struct point *p`
        return None

    name = node.field("declarator") or node.field("name") or node.field("type")
    while name and name.kind().endswith(
        "declarator"
    ):  # C wraps a name in its pointers and brackets
        name = name.field("declarator") or next(iter(name.named_children()), None)
    if not name:
        name = next((each for each in node.named_children() if "identifier" in each.kind()), None)
    receiver = node.field("receiver") if kind == "method_declaration" else None
    owner = receiver.find(kind="type_identifier") if receiver else None
    if name and owner:  # Go's methods stand outside their type
        return f"{owner.text()}.{name.text()}"
    return name.text() if name else None
