import ast

from support import PROJECT

SOURCE = PROJECT / "src/stackroom"
# A module may import from its own layer's package and from the layers after it.
LAYERS = """__main__ cli agent server evaluation library engine assembly sealing plugins query corrections index
    backends models chunking readers sources seal settings results parts document userdata audit_log children threads
    locations printable errors""".split()


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("stackroom"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_imports_point_one_way():
    upward = set()
    for file in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        layer = file.relative_to(SOURCE).parts[0].removesuffix(".py")
        upward |= {
            (layer, used) for used in set(imports(file)) - {"__version__"} if used not in LAYERS[LAYERS.index(layer) :]
        }
    assert upward == set()
