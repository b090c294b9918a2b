"""What ranking knows about code: a definition goes before its uses, and those before tests."""

import re
from functools import lru_cache

from stackroom.readers.formats import is_code

_test_path = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|([._](test|spec)|[a-z](Tests?|Spec))\.\w+$"
)
_asks_for_tests = re.compile(r"(?<![a-z])(test|spec\b|fixture)", re.IGNORECASE)
# A name as only a programmer writes it: with an underscore, an inner capital or brackets.
_identifier = re.compile(r"\b(\w*(?:_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2})\w*|\w+(?=\()|(?<=[`.])\w+)")
_asks_for_a_definition = re.compile(
    r"\b(?:def|class|function|func|fn|method|struct|type|definition of) (\w+)"
    r"|(\w+) (?:is )?(?:defined|declared|implemented|class|function|method)\b"
)
_MOST_NAMES = 10


def is_unasked_test(source: str, query: str) -> bool:
    return _is_test(source) and not _asks_for_tests.search(query)


@lru_cache(maxsize=10_000)
def _is_test(source: str) -> bool:
    return is_code(source) and bool(_test_path.search(source))


def names_in(query: str) -> list[str]:
    """What the query may want the definition of, in lower case."""
    names = _identifier.findall(query)
    names += [first or second for first, second in _asks_for_a_definition.findall(query)]
    if len(query.split()) == 1:
        names += re.findall(r"\w+", query)[-1:]
    return list(dict.fromkeys(map(str.lower, names)))[:_MOST_NAMES]
