"""Takes out of a text what costs a model much time and tells it nothing.

That is the figures of a table or a log, lines that repeat, rules and encoded data. Keyword search
still finds all of it.
"""

import re

from stackroom.text.language import detect, stop_word_in

_FEWEST_FIGURES = 20  # in a text; in one with fewer, each may matter
_SHARE_OF_FIGURES = 1 / 4  # of the words of a line
_FIGURE = re.compile(r"\d+(?:[.,:/-]\d+)*")
_WORD = re.compile(rf"{_FIGURE.pattern}|[^\W\d_]+(?:['’-][^\W\d_]+)*")
_YEAR = re.compile(r"(?:19|20)\d\d")
_holds_a_word_or_year = re.compile(rf"[^\W\d_]|^{_YEAR.pattern}$")
_SIGNS = ',;:.()[]"“”*'  # at the ends of a word
_RULE = re.compile(r"([-=_.*#~+])\1{3,}")
_LONG_RUN = re.compile(r"([!-~]{60})[!-~]{60,}")  # without a space: a hash, or generated code


def condensed(text: str) -> str:
    text = _LONG_RUN.sub(r"\1", _RULE.sub(r"\1\1\1", text))
    if len(_FIGURE.findall(text)) < _FEWEST_FIGURES:
        return text
    return "\n".join(dict.fromkeys(filter(None, map(_without_figures, text.split("\n"))))) or text


def telling_words(text: str) -> str:
    """Its words and years, without stop words, other figures, signs and line breaks."""
    language = detect(text)

    def tells(word: str) -> bool:
        is_a_name = word.isupper() and len(word) > 1  # such as IT or WHO
        return is_a_name or language not in stop_word_in(word.lower())

    words = (word.strip(_SIGNS) for word in text.split())
    kept = [word for word in words if _holds_a_word_or_year.search(word) and tells(word)]
    return " ".join(kept) or text


def _without_figures(line: str) -> str:
    """A sentence keeps its figures. Of a row, just the words and the years are left."""
    words = _WORD.findall(line)
    kept = [word for word in words if not word[0].isdigit() or _YEAR.fullmatch(word)]
    is_a_row = line.startswith("|") or len(words) - len(kept) >= _SHARE_OF_FIGURES * len(words)
    return " ".join(kept) if is_a_row else line
