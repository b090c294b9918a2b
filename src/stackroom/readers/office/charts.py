"""Reads a chart as a table, from the copy of its data that the chart itself holds.

In this format `ser` is a series, and `pt` one point of it, whose `idx` says which. A point that has
no value is left out, so values must not be matched to their categories by counting.
"""

from contextlib import suppress
from xml.etree.ElementTree import Element

from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.office.office import office_text, property_value
from stackroom.readers.workbooks.number_formats import formatted

_Points = dict[int, str]


def chart_title(chart: Element) -> str:
    """With the titles of its axes. One that comes from a cell is stored as a value."""
    titles = (
        office_text(title) + " ".join(value.text or "" for value in title.iter("v"))
        for title in chart.iter("title")
    )
    return collapse_spaces(" ".join(titles))


def add_chart(builder: DocumentBuilder, chart: Element) -> None:
    """A row for each category, and a column for each series.

    A series with other categories, as in a scatter chart, makes a further table.
    """
    builder.add_paragraph(f"[Chart: {chart_title(chart) or 'no title'}]")
    counts_from_1904 = property_value(chart, "date1904") in ("1", "true")
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, _Points]]] = {}
    for number, series in enumerate(chart.iter("ser"), 1):
        names = (value.text or "" for value in series.iterfind("tx//v"))
        name = " ".join(names) or f"Series {number}"
        parts = {part.tag: _points(part, counts_from_1904) for part in series}
        columns = tables.setdefault(tuple((parts.get("cat") or parts.get("xVal", {})).items()), [])
        columns.append((name, parts.get("val") or parts.get("yVal", {})))
        if parts.get("bubbleSize"):
            columns.append((f"{name}, size", parts["bubbleSize"]))
    for pairs, columns in tables.items():
        categories = dict(pairs)
        rows = [["Category", *(name for name, _ in columns)]]
        for at in sorted(set(categories).union(*(points for _, points in columns))):
            category = categories.get(at, "" if categories else str(at + 1))
            rows.append([category, *(points.get(at, "") for _, points in columns)])
        builder.add_table(rows)


def _points(data: Element, counts_from_1904: bool) -> _Points:
    """Categories may have levels, from the innermost on. An outer one holds until the next."""
    innermost, *outer = data.findall(".//lvl") or [data]
    usual_code = data.findtext(".//formatCode")
    points = {}
    for point in innermost.iter("pt"):
        text, code = point.findtext("v", ""), point.get("formatCode", usual_code)
        with suppress(ValueError, ArithmeticError):
            text = formatted(float(text), code, counts_from_1904) if code else text
        points[int(point.attrib["idx"])] = text
    for level in outer:
        groups, group = _points(level, counts_from_1904), ""
        for at in sorted(points):
            group = groups.get(at, group)
            points[at] = f"{group} {points[at]}"
    return points
