"""The numbers of clauses and list items, which word processors work out as they draw and do not store."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

_ROMAN = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
]
_ROMAN += [(10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")]
_ODF_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def value(element: Element, path: str) -> str:
    return next((found.get("val", "") for found in element.iterfind(path)), "")


def _written(number: int, style: str) -> str:
    text = ""
    if style.endswith("Letter") and 0 < number < 500:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        for worth, sign in _ROMAN:
            text, number = text + sign * (number // worth), number % worth
    return (text.upper() if style.startswith("upper") else text) or str(number)


class WordNumbers:
    def __init__(self, parts: Sequence[Element]) -> None:
        self._lists = {
            found.get("numId"): found for part in parts for found in part.iterfind("num")
        }
        self._kinds = {
            kind.get("abstractNumId"): kind
            for part in parts
            for kind in part.iterfind("abstractNum")
        }
        self._counts: dict[str, dict[int, int]] = {}  # lists of one kind count on from each other

    def next(self, properties: Sequence[Element]) -> str:
        """`properties` are a paragraph and the styles that it rests on, nearest first."""
        id, depth = (
            next(filter(None, (value(p, f"pPr/numPr/{name}") for p in properties)), "0")
            for name in ("numId", "ilvl")
        )
        if (listing := self._lists.get(id)) is None:
            return "" if id == "0" else "- "
        kind = value(listing, "abstractNumId")
        levels = {
            int(level.get("ilvl", "0")): level
            for level in self._kinds.get(kind, listing).iter("lvl")
        }
        counts = self._counts[kind] = {
            at: n for at, n in self._counts.get(kind, {}).items() if at <= int(depth)
        }
        for restart in listing.findall(f"lvlOverride[@ilvl='{int(depth)}']"):
            listing.remove(restart)  # it applies once
            if start := value(restart, "startOverride"):
                counts[int(depth)] = int(start) - 1
        if (level := levels.get(int(depth))) is None or value(level, "numFmt") == "bullet":
            return "- "
        counts[int(depth)] = counts.get(int(depth), int(value(level, "start") or 1) - 1) + 1

        def number(found: re.Match[str]) -> str:
            outer = levels.get(at := int(found[1]) - 1, level)
            return _written(counts.get(at, int(value(outer, "start") or 1)), value(outer, "numFmt"))

        return f"{re.sub(r'%([1-9])', number, value(level, 'lvlText'))} ".lstrip()


def number_odf_lists(root: Element, styles: Mapping[str | None, Element]) -> None:
    """Writes each item's number at the start of its text."""
    reached: dict[str | None, int] = {}

    def visit(parent: Element, name: str | None, outer: list[str]) -> None:
        for listing in parent:
            if listing.tag != "list":
                visit(listing, name, outer)
                continue
            style = listing.get("style-name", name)
            level = styles.get(style, listing).find(
                f"list-level-style-number[@level='{len(outer) + 1}']"
            )
            facts = {} if level is None else level.attrib
            goes_on = not outer and (
                listing.get("continue-list") or listing.get("continue-numbering") == "true"
            )
            count = reached.get(style, 0) if goes_on else int(facts.get("start-value", 1)) - 1
            for item in listing:
                first = item.find("p") if item.find("p") is not None else item.find("h")
                count = int(
                    item.get("start-value", count + (first is not None and item.tag == "list-item"))
                )
                trail = [*outer, _written(count, _ODF_STYLES.get(facts.get("num-format", ""), ""))]
                if first is not None and item.tag == "list-item":
                    shown = ".".join(trail[-int(facts.get("display-levels", 1)) :])
                    mark = (
                        f"{facts.get('num-prefix', '')}{shown}{facts.get('num-suffix', '')}"
                        if facts.get("num-format")
                        else "-"
                    )
                    first.text = f"{mark} {first.text or ''}"
                visit(item, style, trail)
            if not outer:
                reached[style] = count

    visit(root, None, [])
