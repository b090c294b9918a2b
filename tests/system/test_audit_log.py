"""Sharing the audit log between processes. test_visibility.py covers what it holds."""

import stat

from filelock import FileLock
from support import WINDOWS, audit_events

from stackroom.system import audit_log


def test_a_stuck_rotation_holds_up_no_record_and_every_file_is_private(home):
    audit_log.record("refusal")
    with FileLock(home / "logs/.rotation.lock", mode=0o600):
        for _ in range(3):
            audit_log.record("refusal", cause="x" * 1_000_000)
        assert len(audit_events(home)) == 4

    audit_log.record("refusal")
    audit_log.record("reindex")
    assert [event["event"] for event in audit_events(home)] == ["reindex"]
    assert len((home / "logs/audit.jsonl.1").read_text().splitlines()) == 5
    modes = {stat.S_IMODE(file.stat().st_mode) for file in (home / "logs").iterdir()}
    assert WINDOWS or modes == {0o600}
