"""The memory and the wake-ups of two servers on one folder, after ten minutes without a request."""

import argparse
import re
import time
from pathlib import Path

from common import STACKROOM, Server, indexed_server, report, report_machine, seconds, unpacked

COUNTED_SECONDS = 60


def wake_ups(server):
    """How often any thread of it, or of its helpers, has gone to sleep."""
    threads = (file for pid in server.pids() for file in Path(f"/proc/{pid}/task").glob("*/status"))
    statuses = "".join(file.read_text() for file in threads)
    return sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", statuses, re.MULTILINE)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    work = arguments.work.resolve() / arguments.collection.name
    folder = unpacked(arguments.collection, work / "files")
    env = {"STACKROOM_HOME": str(work / "stackroom")}
    report_machine()
    with indexed_server(folder, work) as first, Server([*STACKROOM, "serve", folder], env) as other:
        servers = {"first": first, "other": other}
        for server in servers.values():
            server.search("how warm is the sea")
        time.sleep(arguments.minutes * 60 - COUNTED_SECONDS)
        before = {name: wake_ups(server) for name, server in servers.items()}
        time.sleep(COUNTED_SECONDS)
        rates = {
            name: (wake_ups(s) - before[name]) / COUNTED_SECONDS for name, s in servers.items()
        }
        for name, server in servers.items():
            report(
                server=name,
                mb=server.resident_mb(),
                mb_with_helpers=server.summed("VmRSS") // 1024,
                private_mb_with_helpers=server.summed("RssAnon") // 1024,
                wake_ups=rates[name],
                next_search_s=seconds(server.search, "where is oil found"),
            )
