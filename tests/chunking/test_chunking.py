"""How documents are cut into passages, and which of their Markdown is searched."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stackroom import Document, Page
from stackroom.chunking.structure import StructureChunker
from stackroom.chunking.window import WindowChunker
from stackroom.models import model_cache
from stackroom.models.onnx_models import CharacterTokenizer, ModelTokenizer
from stackroom.readers.markdown.markdown import parse_markdown

# Bits of Markdown, most with a place for one word.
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
    "{}\n===\n",
    "- {}\n",
    "   ",
]
UNIQUE_WORD = re.compile(r"w\d+q")


def with_unique_words(pieces):
    return "".join(piece.format(f"w{number}q") for number, piece in enumerate(pieces))


markdown = st.lists(st.sampled_from(PIECES), max_size=300).map(with_unique_words)


def chunk(text, size=1000):
    return list(StructureChunker(size).chunk(parse_markdown(text)))


@given(markdown, st.sampled_from([100, 250]))
def test_every_word_is_in_a_passage_that_cites_its_line(text, size):
    passages = chunk(text, size)
    lines = text.split("\n")
    headings = [heading for passage in passages for heading in passage.headings]
    for number, line in enumerate(lines, 1):
        citing = [each.text for each in passages if each.first_line <= number <= each.last_line]
        for word in UNIQUE_WORD.findall(line):
            assert any(word in found for found in citing + headings)
    for passage in passages:
        assert 0 < len(passage.text) <= size * 1.6
        assert 1 <= passage.first_line <= passage.last_line <= len(lines)


@given(st.text(max_size=600))
def test_any_text_keeps_its_lines_and_its_characters(text):
    assert parse_markdown(text).plain.count("\n") == text.count("\n")

    passages = StructureChunker(100).chunk(Document(text))
    written = set("".join(text.split()))
    kept = set("".join(passage.text for passage in passages))
    assert written <= kept


def test_passages_carry_their_heading_trail():
    passages = chunk(
        "# Lease\n\nIntro.\n\n"
        "## Ending\n\n"
        "### Notice\n\nThree months.\n\n"
        "## Rent\n\nMonthly.\n\n"
        "## Pets\n"
    )
    found = [(each.headings, each.text, each.first_line, each.last_line) for each in passages]
    assert found == [
        (("Lease",), "Intro.", 1, 3),
        (("Lease", "Ending", "Notice"), "Three months.", 7, 9),
        (("Lease", "Rent"), "Monthly.", 11, 13),
        (("Lease", "Pets"), "## Pets", 15, 15),
    ]


@pytest.mark.parametrize("separator", [" ", "\n", "\n\n"])
def test_neighbouring_sentences_are_always_together_somewhere(separator):
    sentences = [f"Sentence number {number} says something." for number in range(200)]
    passages = chunk(separator.join(sentences))
    assert len(passages) > 5
    for index in range(199):
        pair = separator.join(sentences[index : index + 2])
        assert any(pair in passage.text for passage in passages)


@pytest.mark.parametrize("appended_lines", [1, 70, 5000])
def test_appending_to_a_long_text_leaves_its_earlier_passages_as_they_were(appended_lines):
    def log(line_count):
        return "".join(f"job {number} took {number**2 % 997} ms\n" for number in range(line_count))

    text = log(6000)
    before = chunk(text)
    after = chunk(log(6000 + appended_lines))

    # Only those in the last 32 times the size may move.
    last_settled_line = text[:-32_000].count("\n")
    settled = [passage for passage in before if passage.first_line <= last_settled_line]
    assert len(settled) > 80
    assert after[: len(settled)] == settled


def test_a_comment_in_a_fence_is_no_heading_and_the_fence_stays_whole():
    fence = "```sh\n# install\n\n" + "make all\n" * 60 + "```"
    passages = chunk("Some words here. " * 50 + f"\n\n{fence}\n\n" + "More words here. " * 50)
    assert any(fence in passage.text for passage in passages)
    assert {passage.headings for passage in passages} == {()}


def test_a_long_table_repeats_its_header():
    rows = "".join(f"| bolt {number} | {number} |\n" for number in range(300))
    passages = chunk("| part | price |\n|---|---|\n" + rows)
    assert len(passages) > 3
    assert all(passage.text.startswith("| part | price |\n|") for passage in passages)


def test_no_passage_crosses_a_page():
    document = Document("one\ntwo\nthree", pages=[Page(1), Page(3)])
    passages = StructureChunker().chunk(document)
    assert [passage.text for passage in passages] == ["one\ntwo", "three"]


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
    line_starts = [0] + [line_break.end() for line_break in re.finditer("\n", text)]
    covered = set()
    for passage in WindowChunker(CharacterTokenizer(), size, overlap).chunk(Document(text)):
        start = line_starts[passage.first_line - 1] + passage.column - 1
        assert text[start:].startswith(passage.text)
        assert len(passage.text) <= 4 * size
        covered.update(range(start, start + len(passage.text)))
    for offset, character in enumerate(text):
        assert character.isspace() or offset in covered


def test_windows_are_measured_in_the_models_own_tokens(default_model):
    tokenizer = ModelTokenizer(default_model, lambda: model_cache.find(default_model))
    document = Document(" ".join(f"word{number}" for number in range(2000)))
    first, second, *_ = WindowChunker(tokenizer).chunk(document)
    shared = " ".join(word for word in first.text.split() if word in second.text.split())
    assert 490 <= tokenizer.count(first.text) <= 512
    assert 40 <= tokenizer.count(shared) <= 52
