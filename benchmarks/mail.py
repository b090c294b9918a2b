"""A generated mailbox under a server: until it is searchable, and until a new message is."""

import argparse
import itertools
import random
import tempfile
import textwrap
import time
from pathlib import Path
from statistics import median

from common import HASHING, STACKROOM, Server, report, report_machine, until


class Writer:
    """Messages of about 150 words. Every third is a reply, and every fifth also has HTML."""

    def __init__(self):
        self.rng = random.Random(0)
        lengths = (self.rng.randrange(2, 10) for _ in range(30_000))
        self.words = ["".join(self.rng.choices("etaoinshrdlucm", k=each)) for each in lengths]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, 30_001)))
        self.subject = self.body = ""

    def text(self, count):
        return " ".join(self.rng.choices(self.words, cum_weights=self.weights, k=count))

    def message(self, number):
        own = f"{textwrap.fill(self.text(self.rng.randrange(20, 200)))}\nmark{number}x."
        if number % 3 == 2:
            subject = f"Re: {self.subject}"
            body = f"{own}\n\nOn Monday, Ann wrote:\n{textwrap.indent(self.body, '> ')}"
        else:
            subject, body = self.subject, self.body = self.text(5), own
        kind = "text/plain; charset=utf-8"
        if number % 5 == 0:
            kind = "multipart/alternative; boundary=b"
            body = f"--b\n\n{body}\n--b\nContent-Type: text/html\n\n<p>{body}</p>\n--b--"
        return (
            "From ann@example.org Mon Jan  1 00:00:00 2024\n"
            f"From: Person {number % 500} <p{number % 500}@example.org>\nTo: me@example.org\n"
            f"Date: {number % 28 + 1} Mar {2000 + number % 25} 09:00:00 +0000\n"
            f"Message-ID: <{number}@example.org>\nSubject: {subject}\n"
            f"Content-Type: {kind}\n\n{body}\n\n"
        )


def measure(count, work):
    writer, mailbox = Writer(), work / "mail/Inbox.mbox"
    mailbox.parent.mkdir()
    with mailbox.open("w") as file:
        file.writelines(map(writer.message, range(count)))
    started, peaks = time.perf_counter(), []
    env = {"STACKROOM_HOME": str(work / "home")}
    with Server([*STACKROOM, "serve", mailbox.parent, *HASHING], env) as server:

        def has(number):
            peaks.append(server.peak_mb())
            reply = server.search(f"mark{number}x")
            return f"mark{number}x." in reply and "unfinished" not in reply

        until(lambda: has(count - 1), limit=3000, pause=1)
        searchable = time.perf_counter() - started
        delays = []
        for number in range(count, count + 5):
            time.sleep(4)
            with mailbox.open("a") as file:
                file.write(writer.message(number))
            delays.append(until(lambda number=number: has(number), pause=0.1))
    report(
        messages=count,
        megabytes=mailbox.stat().st_size // 10**6,
        searchable_s=searchable,
        peak_mb=max(peaks),
        appended_s=median(delays),
        slowest_appended_s=max(delays),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[5000, 50_000])
    report_machine()
    for messages in parser.parse_args().messages:
        with tempfile.TemporaryDirectory() as scratch:
            measure(messages, Path(scratch))
