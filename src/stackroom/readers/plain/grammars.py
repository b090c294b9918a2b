"""For each programming language, the kinds of node in its syntax tree that are definitions."""

from typing import Any, NamedTuple


class Grammar(NamedTuple):
    language: str  # as ast-grep calls it
    endings: list[str]
    containers: list[str]  # classes and the like, whose members are definitions of their own
    others: list[str]

    def rules(self) -> list[Any]:
        return [{"kind": kind} for kind in (*self.containers, *self.others)]


def _grammar(language: str, endings: str, containers: str, others: str) -> Grammar:
    return Grammar(language, endings.split(), containers.split(), others.split())


_SCRIPT_FUNCTIONS = """function_declaration generator_function_declaration method_definition
    variable_declarator assignment_expression pair"""
_TYPESCRIPT = (
    "class_declaration abstract_class_declaration internal_module",
    f"""{_SCRIPT_FUNCTIONS} public_field_definition interface_declaration enum_declaration
    type_alias_declaration""",
)
_C_DEFINITIONS = "function_definition enum_specifier union_specifier type_definition"
_GRAMMARS = (
    _grammar("python", "py pyi", "class_definition", "function_definition"),
    _grammar("javascript", "js mjs cjs jsx", "class_declaration", _SCRIPT_FUNCTIONS),
    _grammar("typescript", "ts", *_TYPESCRIPT),
    _grammar("tsx", "tsx", *_TYPESCRIPT),
    _grammar("go", "go", "", "function_declaration method_declaration type_spec"),
    _grammar(
        "rust",
        "rs",
        "impl_item trait_item mod_item",
        "function_item struct_item enum_item union_item macro_definition",
    ),
    _grammar(
        "java",
        "java",
        "class_declaration interface_declaration enum_declaration record_declaration",
        "method_declaration constructor_declaration",
    ),
    _grammar(
        "csharp",
        "cs",
        "class_declaration interface_declaration struct_declaration record_declaration",
        "method_declaration constructor_declaration enum_declaration",
    ),
    _grammar("c", "c", "", f"{_C_DEFINITIONS} struct_specifier"),
    _grammar("cpp", "h cc cpp cxx hh hpp cu", "class_specifier struct_specifier", _C_DEFINITIONS),
    _grammar("ruby", "rb", "class module", "method singleton_method"),
    _grammar(
        "php",
        "php",
        "class_declaration interface_declaration trait_declaration enum_declaration",
        "function_definition method_declaration",
    ),
    _grammar("kotlin", "kt kts", "class_declaration object_declaration", "function_declaration"),
    _grammar(
        "swift",
        "swift",
        "class_declaration protocol_declaration",
        "function_declaration init_declaration",
    ),
    _grammar(
        "scala",
        "scala",
        "class_definition object_definition trait_definition",
        "function_definition",
    ),
    _grammar("lua", "lua", "", "function_declaration"),
    _grammar("bash", "sh bash", "", "function_definition"),
)
_BY_SUFFIX = {f".{ending}": grammar for grammar in _GRAMMARS for ending in grammar.endings}
CODE_SUFFIXES = frozenset(_BY_SUFFIX)


def grammar_of(suffix: str) -> Grammar:
    return _BY_SUFFIX[suffix]
