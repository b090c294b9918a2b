"""The time and memory of a grouped sum, over a statement that is saved as a bank would save it."""

import argparse
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from common import STACKROOM, Server, report, report_machine, seconds, until

SQL = "select substr(Date, 1, 7), Category, printf('%.2f', sum(Amount)) from t group by 1, 2"
CATEGORIES = ["Food", "Fuel", "Rent", "Books", "Travel"]


def write_statement(file, rows):
    """Returns the sum for each month and category, in cents."""
    rng, sums = random.Random(1), Counter()

    def euros(cents):
        return f"{cents / 100:,.2f} €".translate(str.maketrans(",.", ".,"))

    with file.open("w", encoding="utf-8") as out:
        out.write("Statement\nAccount;4410\n\nDate;Payee;Category;Amount\n")
        for _ in range(rows):
            month, category = rng.randint(1, 12), rng.choice(CATEGORIES)
            cents = rng.randint(-300_000, 200_000)
            sums[f"2025-{month:02}", category] += cents
            day = f"{rng.randint(1, 28):02}.{month:02}.2025"
            out.write(f"{day};Shop {rng.randint(1, 5000)};{category};{euros(cents)}\n")
        out.write(f"Total;;;{euros(sums.total())}\n")
    return sums


def measure(rows):
    with tempfile.TemporaryDirectory() as work:
        folder, env = Path(work, "files"), {"STACKROOM_HOME": f"{work}/home"}
        folder.mkdir()
        sums = write_statement(folder / "bank.csv", rows)
        with Server([*STACKROOM, "serve", folder, "--embedder", "hashing"], env) as server:
            until(lambda: "Note: The index" not in server.search("", path="**"), pause=1)
        # A second server is timed, which has the default model loaded and embeds nothing.
        with Server([*STACKROOM, "serve", folder, "--index", "manual"], env) as server:
            server.search("fuel")
            replies = []

            def ask():
                replies.append(server.call("vectordb_read", source="bank.csv", sql=SQL))

            with ThreadPoolExecutor() as pool:
                asking, resident = pool.submit(lambda: (seconds(ask), seconds(ask))), []
                while not wait([asking], timeout=0.02).done:
                    resident.append(server.summed("VmRSS") // 1024)
            first, again = asking.result()
            right = (f"| {m} | {c} | {cents / 100:.2f} |" for (m, c), cents in sums.items())
            is_right = all(line in replies[0] for line in right)
            report(rows=rows, first=first, again=again, mb=max(resident), is_right=is_right)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    report_machine()
    for count in parser.parse_args().rows:
        measure(count)
