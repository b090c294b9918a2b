"""Draws the manual's pictures: a real search, and a chart of quality.py's output."""

import argparse
import io
import json
from pathlib import Path

from rich.console import Console

from stackroom import Library, Settings
from stackroom.cli.display import print_results

PROJECT = Path(__file__).resolve().parents[1]
DOCS = PROJECT / "docs"
# Rich's own template loads a font from the web.
TERMINAL = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg"><style>
.{unique_id}-matrix {{ font: {char_height}px monospace; }}
.{unique_id}-title {{ font: 18px sans-serif; }}
{styles}</style><defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></svg>
"""
# The collection and the figure behind each pair of bars.
MEASURES = {
    "Answers to plain sentences shown": ("contractnli", "shown"),
    "nDCG@10 (more is better)": ("pira-en", "ndcg10"),
    "Indexing, s": ("pira-en", "index_s"),
    "Median search, ms": ("pira-en", "search_ms"),
    "Peak memory, MB": ("pira-en", "peak_mb"),
}


def search_picture(query="how much notice must I give?"):
    console = Console(
        record=True, width=100, file=io.StringIO(), markup=False, emoji=False, highlight=False
    )
    console.print(f'$ stackroom search "{query}" examples --limit 2')
    with Library(Settings(folders=[PROJECT / "examples"], backend="memory")) as library:
        library.reindex()
        print_results(library.search(query, 2), library, query, console)
    return console.export_svg(title="", code_format=TERMINAL, unique_id="t")


def chart(rows):
    by_run = {(row.get("collection"), row.get("system")): row for row in rows}
    title = "Stackroom (blue) and mcp-local-rag (grey)"
    shapes = [f'<text x="12" y="22" font-weight="bold">{title}</text>']
    for number, (label, (collection, key)) in enumerate(MEASURES.items()):
        ours, theirs = (by_run[collection, system][key] for system in ("Stackroom", "Rival"))
        top = 40 + 48 * number
        shapes.append(f'<text x="12" y="{top + 14}">{label}</text>')
        shapes.append(f'<text x="12" y="{top + 32}" fill="#6b7280">on {collection}</text>')
        for value, colour, y in ((ours, "#2563eb", top), (theirs, "#9ca3af", top + 20)):
            width = round(390 * value / max(ours, theirs))
            text = f"{value:.0%}" if key == "shown" else f"{value:.3g}"
            shapes.append(f'<rect x="250" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            shapes.append(f'<text x="{256 + width}" y="{y + 14}">{text}</text>')
    height = 44 + 48 * len(MEASURES)
    frame = (
        f'<svg viewBox="0 0 700 {height}" xmlns="http://www.w3.org/2000/svg" '
        'font-family="sans-serif" font-size="14">'
    )
    background = f'<rect width="700" height="{height}" fill="white"/>'
    return "\n".join([frame, background, *shapes, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output of quality.py with --rival")
    rows = list(map(json.loads, parser.parse_args().results.read_text().splitlines()))
    (DOCS / "search.svg").write_text(search_picture(), "utf-8")
    (DOCS / "rival.svg").write_text(chart(rows), "utf-8")
