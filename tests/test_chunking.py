import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stackroom import Document, Page
from stackroom.chunking.structure import StructureChunker
from stackroom.chunking.window import WindowChunker
from stackroom.models.tokenizers import CharacterTokenizer, ModelTokenizer
from stackroom.readers.markdown import parse_markdown

PIECES = [
    "{} ",
    "{}. ",
    "{}\n",
    "{}\n\n",
    "\n# {}\n",
    "\n## {}\n\n",
    "\n```\n",
    "\n|{}|b|\n|-|-|\n",
    "|{}|x|\n",
    "{}。",
]
markdown = st.lists(st.sampled_from([*PIECES, "{}\n===\n", "- {}\n", "   "]), max_size=300).map(
    lambda pieces: "".join(piece.format(f"w{n}q") for n, piece in enumerate(pieces))
)


def chunk(text, size=1000):
    return list(StructureChunker(size).chunk(parse_markdown(text)))


@given(markdown, st.sampled_from([100, 250]))
def test_every_word_is_in_a_passage_that_cites_its_line(text, size):
    passages, lines = chunk(text, size), text.split("\n")
    for number, line in enumerate(lines, 1):
        for word in re.findall(r"w\d+q", line):
            cited = any(word in p.text and p.first_line <= number <= p.last_line for p in passages)
            assert cited or any(word in heading for p in passages for heading in p.headings)
    assert all(
        0 < len(p.text) <= size * 1.6 and 1 <= p.first_line <= p.last_line <= len(lines)
        for p in passages
    )


@given(st.text(max_size=600))
def test_any_text_keeps_its_lines_and_its_characters(text):
    document = parse_markdown(text)
    assert document.plain.count("\n") == text.count("\n")
    passages = StructureChunker(100).chunk(Document(text))
    assert set("".join(text.split())) <= set("".join(passage.text for passage in passages))


def test_passages_carry_their_heading_trail():
    passages = chunk(
        "# Lease\n\nIntro.\n\n## Ending\n\n### Notice\n\nThree months.\n\n## Rent\n\nMonthly.\n\n## Pets\n"
    )
    assert [(p.headings, p.text, p.first_line, p.last_line) for p in passages] == [
        (("Lease",), "Intro.", 1, 3),
        (("Lease", "Ending", "Notice"), "Three months.", 7, 9),
        (("Lease", "Rent"), "Monthly.", 11, 13),
        (("Lease", "Pets"), "## Pets", 15, 15),
    ]


@pytest.mark.parametrize("joint", [" ", "\n", "\n\n"])
def test_neighbouring_sentences_are_always_together_somewhere(joint):
    sentences = [f"Sentence number {n} says something." for n in range(200)]
    texts = [passage.text for passage in chunk(joint.join(sentences))]
    assert len(texts) > 5
    assert all(any(joint.join(sentences[n : n + 2]) in text for text in texts) for n in range(199))


def test_a_comment_in_a_fence_is_no_heading_and_the_fence_stays_whole():
    fence = "```sh\n# install\n\n" + "make all\n" * 60 + "```"
    passages = chunk("Some words here. " * 50 + f"\n\n{fence}\n\n" + "More words here. " * 50)
    assert any(fence in passage.text for passage in passages)
    assert {passage.headings for passage in passages} == {()}


def test_a_long_table_repeats_its_header():
    passages = chunk(
        "| part | price |\n|---|---|\n" + "".join(f"| bolt {n} | {n} |\n" for n in range(300))
    )
    assert len(passages) > 3
    assert all(passage.text.startswith("| part | price |\n|") for passage in passages)


def test_no_passage_crosses_a_page():
    document = Document("one\ntwo\nthree", pages=[Page(1), Page(3)])
    assert [passage.text for passage in StructureChunker().chunk(document)] == ["one\ntwo", "three"]


@pytest.mark.parametrize(
    ("written", "searched"),
    [
        ('See [the **lease**](a/b_(1).md "x")<a name="top"></a>\\.', "See the lease."),
        ("Call `a[i](x)` with <name>.", "Call `a[i](x)` with <name>."),
        ("![chart](data:image/png;base64,AAAA) R&amp;D", "chart R&D"),
        ("[[Trip plan#Day 1|the plan]] and [[Budget]]", "the plan (Trip plan Day 1) and Budget"),
        ("> [!warning]- Hot", "> Warning: Hot"),
        ("2 ** 3 and src/**/x", "2 ** 3 and src/**/x"),
    ],
)
def test_markup_is_not_searched(written, searched):
    assert parse_markdown(written).plain == searched


@given(st.text("ab \n字.", max_size=3000), st.integers(16, 80), st.integers(0, 8))
def test_windows_fit_their_size_and_lose_nothing(text, size, overlap):
    covered, starts = (
        set(),
        [0, *(at + 1 for at, character in enumerate(text) if character == "\n")],
    )
    for passage in WindowChunker(CharacterTokenizer(), size, overlap).chunk(Document(text)):
        start = starts[passage.first_line - 1] + passage.column - 1
        assert text[start:].startswith(passage.text) and len(passage.text) <= 4 * size
        covered.update(range(start, start + len(passage.text)))
    assert all(character.isspace() or at in covered for at, character in enumerate(text))


def test_windows_are_measured_in_the_models_own_tokens(default_model):
    tokenizer = ModelTokenizer(default_model, lambda: None)
    first, second, *_ = WindowChunker(tokenizer).chunk(
        Document(" ".join(f"word{n}" for n in range(2000)))
    )
    shared = " ".join(word for word in first.text.split() if word in second.text.split())
    assert 490 <= tokenizer.count(first.text) <= 512 and 40 <= tokenizer.count(shared) <= 52
