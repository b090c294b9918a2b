import ast
import inspect
import re

from support import PROJECT

from stackroom import Library
from stackroom.documents.filters import FILTERS
from stackroom.request import FILTER_OPTIONS, Filters

SOURCE = PROJECT / "src/stackroom"
# A module may import from its own layer and from the layers after it.
LAYERS = """__main__ cli agent server library evaluation app seal.policy plugins reply indexing
    browse tables search search.select search.score search.retrieve search.parse documents
    corrections storage backends models chunking containers readers sources withholding text net
    seal settings caveats request results reply.text parts document system printable
    errors""".split()
EDGES = ("cli", "agent", "server")
# The edges reach these through `Library` alone.
INSIDE = set(
    """evaluation app reply indexing browse tables search search.select search.score search.retrieve
    search.parse documents corrections storage chunking containers readers withholding
    text""".split()
)


def layer_of(name):
    names = name.split(".")[1:]
    return ".".join(names[:2]) if ".".join(names[:2]) in LAYERS else names[0]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("stackroom"):
            yield from (layer_of(f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            names = (alias.name for alias in node.names)
            yield from (layer_of(name) for name in names if name.startswith("stackroom."))


def test_imports_point_one_way():
    upward = set()
    for file in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        layer = layer_of(".".join(file.relative_to(SOURCE.parent).with_suffix("").parts))
        upward |= {
            (layer, used)
            for used in set(imports(file)) - {"__version__"}
            if used not in LAYERS[LAYERS.index(layer) :]
        }
    assert upward == {("reply.text", "results")}  # for its annotations alone


def test_the_edges_go_through_the_library():
    files = [file for edge in EDGES for file in (SOURCE / edge).rglob("*.py")]
    assert {
        (file.name, used) for file in files for used in imports(file) if used in INSIDE
    } == set()


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def test_the_edges_use_no_private_name_of_another():
    uses = []
    for file in (file for edge in EDGES for file in (SOURCE / edge).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and is_private(node.attr):
                uses += [] if ast.unparse(node.value) in ("self", "os") else [ast.unparse(node)]
            elif isinstance(node, ast.ImportFrom):
                uses += [alias.name for alias in node.names if is_private(alias.name)]
    assert uses == []


def test_each_filter_has_its_option_its_test_and_its_argument():
    assert set(Filters._fields) == set(FILTER_OPTIONS) == set(FILTERS)
    assert set(FILTERS) < set(inspect.signature(Library.search).parameters)


def test_only_the_edge_words_a_note():
    edge = ("reply", "evaluation", *EDGES)
    files = [file for file in SOURCE.rglob("*.py") if file.relative_to(SOURCE).parts[0] not in edge]
    wording = re.compile(r"Note: |notes(\.append\(| \+?= \[)f?\"")
    assert [file.name for file in files if wording.search(file.read_text("utf-8"))] == []
