"""Ten questions on the manual, put to `stackroom ask` with a chat server that is already running.

The questions and their labels are model-written.
"""

import argparse
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from common import STACKROOM, report, report_machine

MANUAL = Path(__file__).resolve().parents[1] / "docs"
# Each question, the pages that answer it, and a pattern that a right answer matches.
QUESTIONS = [
    ("How do I add a folder to a client later?", "clients.md examples.md", "--add"),
    ("Which scripts does Stackroom's OCR know?", "formats.md", "Japanese"),
    ("How do I erase a file's text from every index?", "storage.md commands.md", "forget"),
    (
        "What should I do if edits on a network drive are found late?",
        "troubleshooting.md settings.md",
        "poll",
    ),
    ("Up to how many passages should I keep the embedded backend?", "backends.md", "million"),
    ("What is the default value of max_file_mb?", "formats.md", "256"),
    (
        "Which command explains why a search missed a file?",
        "corrections.md commands.md troubleshooting.md",
        "stackroom why|`why`",
    ),
    ("Which file does the librarian command write?", "librarian.md", "agents/librarian.md"),
    ("Which variable holds the token for the HTTP server?", "clients.md", "STACKROOM_TOKEN"),
    ("How do I approve a plugin?", "python.md commands.md", "plugins approve"),
]


def outcome(question, pages, fact, flags, env):
    started = time.perf_counter()
    command = [*STACKROOM, "ask", question, MANUAL, *flags]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    answer, _, sources = done.stdout.strip().rpartition("\n\n")
    has_page = any(page in sources for page in pages.split())
    has_fact = bool(re.search(fact, answer))
    return {
        "called_a_tool": "> vectordb_" in done.stderr,
        "right_source": has_page,
        "cites_it": has_page and sources.startswith("Sources:"),
        "right_fact_and_source": has_fact and has_page,
        "seconds": time.perf_counter() - started,
        "answer": answer,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `ask`.")
    parser.add_argument("--work", type=Path, required=True, help="keeps the index")
    arguments, flags = parser.parse_known_args()
    env = os.environ | {"STACKROOM_HOME": str(arguments.work.resolve())}
    subprocess.run([*STACKROOM, "index", MANUAL], env=env, check=True, capture_output=True)
    report_machine()
    outcomes = []
    for question, pages, fact in QUESTIONS:
        outcomes.append(outcome(question, pages, fact, flags, env))
        report(question=question, **outcomes[-1])
    counted = ("called_a_tool", "right_source", "cites_it", "right_fact_and_source")
    report(
        **{name: sum(each[name] for each in outcomes) for name in counted},
        median_s=statistics.median(each["seconds"] for each in outcomes),
    )
