"""Where our patterns differ from wcmatch's. test_sources.py has the ordinary cases."""

import pytest

from stackroom.sources.globs import matcher


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("/a/notes [old]/202[34]", "/a/notes [old]/2024/b.md", True),
        ("[a]/" * 9, "[a]/" * 9 + "b.md", True),
        ("notes [old]*", "notes [old] 2/b.md", True),
        ("a/**", "a", True),
        ("*", ".hidden", True),
        ("[^a]", "b", True),
        ("[!a]", "b", True),
        ("[[:alpha:]]", "b", True),
        (r"a\x0ab*", r"a\x0ab.md", True),
        ("{a,b}", "a", False),
        ("!a", "b", False),
    ],
)
def test_a_pattern_keeps_its_meaning(pattern, path, expected):
    assert matcher(pattern)(path) is expected


@pytest.mark.parametrize("piece", ["**/*/", "**/.*/", "**/[.]a/", "*[a]", "*?"])
def test_no_pattern_takes_exponential_time(piece):
    matches = matcher(piece * 30 + "b")
    assert not matches(".a/" * 80 + "c")
    assert not matches("a" * 200)
