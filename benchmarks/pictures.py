"""Draws the README's pictures: a real search of the manual, and a chart of quality.py's output."""

import argparse
import io
import json
from pathlib import Path

from rich.console import Console

from stackroom import Library, Settings
from stackroom.cli.display import print_results

DOCS = Path(__file__).resolve().parents[1] / "docs"
# Rich's own template loads a font from the web.
TERMINAL = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg"><style>
.{unique_id}-matrix {{ font: {char_height}px monospace; }}
.{unique_id}-title {{ font: 18px sans-serif; }}
{styles}</style><defs>{lines}</defs>{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></svg>
"""
MEASURES = {
    "ndcg10": "nDCG@10 (higher is better)",
    "index_s": "Indexing, s",
    "search_ms": "Median search, ms",
    "peak_mb": "Peak memory, MB",
}


def search_picture(query="how do I connect Cursor"):
    console = Console(
        record=True, width=100, file=io.StringIO(), markup=False, emoji=False, highlight=False
    )
    console.print(f'$ stackroom search "{query}" docs --limit 2')
    with Library(Settings(folders=[DOCS], backend="memory")) as library:
        library.reindex()
        print_results(library.search(query, 2), library, query, console)
    return console.export_svg(title="", code_format=TERMINAL, unique_id="t")


def chart(rows, collection="pira-en"):
    ours, theirs = (
        {r["system"]: r for r in rows if r.get("collection") == collection}[n]
        for n in ("Stackroom", "Rival")
    )
    shapes = [
        '<text x="12" y="22" font-weight="bold">'
        f"Stackroom (blue) and mcp-local-rag (grey) on {collection}</text>"
    ]
    for number, (key, label) in enumerate(MEASURES.items()):
        shapes.append(f'<text x="12" y="{64 + 48 * number}">{label}</text>')
        for row, colour, top in (
            (ours, "#2563eb", 40 + 48 * number),
            (theirs, "#9ca3af", 60 + 48 * number),
        ):
            width = round(420 * row[key] / max(ours[key], theirs[key]))
            shapes.append(f'<rect x="220" y="{top}" width="{width}" height="18" fill="{colour}"/>')
            shapes.append(f'<text x="{226 + width}" y="{top + 14}">{row[key]:.3g}</text>')
    frame = (
        '<svg viewBox="0 0 700 236" xmlns="http://www.w3.org/2000/svg" '
        'font-family="sans-serif" font-size="14">'
    )
    return "\n".join([frame, '<rect width="700" height="236" fill="white"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output of quality.py with --rival")
    rows = list(map(json.loads, parser.parse_args().results.read_text().splitlines()))
    (DOCS / "search.svg").write_text(search_picture(), "utf-8")
    (DOCS / "rival.svg").write_text(chart(rows), "utf-8")
