import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from stackroom import Document, Page, RequestError
from stackroom.browse.reading import stretch_of
from stackroom.reply.reads import text_of_read
from stackroom.request import Wanted


def read_to_the_end(document, page=None):
    """Follows each reply's own call, as a model would, and joins what was shown."""
    arguments, text = {"offset": 1, "page": page}, ""
    while True:
        reply = text_of_read(stretch_of("a.txt", document, Wanted(**arguments)), "/a.txt", [])
        body, _, rest = reply.partition("\n")[2].partition("\nNote: Cut for length. Continue with ")
        assert len(reply) < 40_000 and reply.count("字") < 8000
        text += body if "column" in arguments or not text else f"\n{body}"
        if not rest:
            return text
        call = ast.parse(rest.split("\n")[0].rstrip(".")).body[0].value
        arguments = {
            given.arg: given.value.value for given in call.keywords if given.arg != "source"
        }


runs = st.tuples(
    st.sampled_from(["x", "word ", "字", "line\n", "\n"]),
    st.sampled_from([1, 7, 5000, 36_000, 50_001]),
)


@settings(max_examples=40)
@given(st.lists(runs, max_size=4))
def test_paging_reaches_everything_exactly_once(parts):
    text = "start" + "".join(piece * count for piece, count in parts) + "end"
    assert read_to_the_end(Document(text)) == text


def test_a_long_page_continues_within_that_page():
    middle = "\n".join(f"row {n} of the middle" for n in range(5000))
    document = Document(f"first\n{middle}\nlast", pages=[Page(1), Page(2), Page(5002)])
    assert read_to_the_end(document, page=2) == f"--- page 2 ---\n{middle}"


def test_a_range_is_shown_under_one_line(notes, open_library):
    assert (
        open_library(notes).read("billing/late.md", 3, 1)
        == f"billing/late.md lines 3-3 of 5 · {notes.as_posix()}/billing/late.md\n## Late fees"
    )


def test_a_cut_reply_gives_the_outline(folder, open_library):
    write(folder, {"book.md": "".join(f"# Part {n}\n" + "some words\n" * 999 for n in range(9))})
    assert "\nOutline:\n  Part 0 (offset=1)\n  Part 1 (offset=1001)\n" in open_library(folder).read(
        "book.md"
    )


def test_the_end_of_one_huge_line_is_found_and_read(folder, open_library):
    library = open_library(write(folder, {"line.txt": "filler words " * 200_000 + "zanzibar"}))
    hit = library.search("zanzibar")[0]
    assert "zanzibar" in hit.snippet
    assert library.read("line.txt", column=int(re.search(r"column (\d+)", hit.place)[1])).endswith(
        "zanzibar"
    )


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("../home/secret.md", {}, "not in the index. Search first"),
        ("/etc/passwd", {}, "not in the index"),
        ("a\0b\ud800", {}, "not in the index"),
        ("billing/late.md", {"offset": 9}, "offset from 1 to 5"),
        ("billing/late.md", {"offset": 0}, "counts from 1"),
        ("billing/late.md", {"page": 2}, "use offset and limit"),
    ],
)
def test_bad_reads_say_what_would_work(notes, open_library, source, arguments, message):
    with pytest.raises(RequestError, match=message):
        open_library(notes).read(source, **arguments)
