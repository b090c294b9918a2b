"""Finds where two sequences differ. It is a job for a worker, since that can take without end."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher


def differing(old: Sequence[str], new: Sequence[str]) -> bytes:
    """As JSON: the start and end of each stretch in the old one, and of its match in the new."""
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return json.dumps([ranges for kind, *ranges in steps if kind != "equal"]).encode()
