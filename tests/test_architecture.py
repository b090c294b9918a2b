import ast

from support import PROJECT

SOURCE = PROJECT / "src/stackroom"
# A module may import from its own layer's package and from the layers after it.
LAYERS = """__main__ cli agent server evaluation library engine assembly seal.policy plugins query corrections index
    backends models chunking readers sources text net seal settings results parts document userdata audit_log children threads
    locations printable errors""".split()


def layer_of(name):
    return "seal.policy" if name.startswith("stackroom.seal.policy") else name.split(".")[1]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("stackroom"):
            yield from (layer_of(f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_one_way():
    upward = set()
    for file in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        layer = layer_of(".".join(file.relative_to(SOURCE.parent).with_suffix("").parts))
        upward |= {
            (layer, used)
            for used in set(imports(file)) - {"__version__"}
            if used not in LAYERS[LAYERS.index(layer) :]
        }
    assert upward == set()
