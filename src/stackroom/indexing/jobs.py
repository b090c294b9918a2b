"""All background work, declared: where each job runs, what it waits for, and what it wakes.

A job does one short step of some work at a time. A lane is a thread, on which some jobs take turns,
so a step that hangs holds up only its own lane and the jobs that wait for it.
"""

from enum import Enum, auto
from typing import NamedTuple


class Lane(Enum):
    EDITS = auto()
    TEXT = auto()
    SLOW = auto()
    OCR = auto()  # apart from the slow lane, so that new mail does not wait for a page of OCR
    KEYWORDS = auto()
    MODELS = auto()
    VECTORS = auto()


class Job(Enum):
    WATCH = auto()  # time and again: keep the watch going, and see what other processes have left
    REST = auto()  # in a server that has long been idle: unload the models, and watch less often
    READ_EDITS = auto()  # look at what the watcher has seen change, and read the small text files
    END_WORKERS = auto()  # end the parser workers once they have been idle for a while
    CATCH_UP = auto()  # scan everything, after a time in which changes may have been missed
    SCAN = auto()  # scan everything, on request or from time to time
    READ = auto()  # read the ordinary files in the queue
    READ_SLOW = auto()  # read the files that are large or slow to parse
    RECOGNISE = auto()  # run OCR on scans and pictures
    WRITE_KEYWORDS = auto()  # once it has caught up, it wakes RECOGNISE and EMBED if they are due
    FETCH_MODELS = auto()
    EMBED = auto()
    MAINTAIN = auto()  # verify and clean up, once a day, after EMBED


class Plan(NamedTuple):
    lane: Lane
    waits_for: tuple[Lane, ...] = ()  # it begins no step while one of these has work
    wakes: tuple[Job, ...] = ()  # after each step
    lease: str | None = None  # which it holds while it has work, so that one process does that


READERS = Job.READ, Job.READ_SLOW, Job.WRITE_KEYWORDS
PLANS = {
    Job.WATCH: Plan(Lane.EDITS),
    Job.REST: Plan(Lane.EDITS),
    Job.READ_EDITS: Plan(Lane.EDITS, wakes=READERS),
    Job.END_WORKERS: Plan(Lane.EDITS),
    Job.CATCH_UP: Plan(Lane.TEXT, wakes=READERS),
    Job.SCAN: Plan(Lane.TEXT, wakes=READERS),
    Job.READ: Plan(Lane.TEXT, wakes=(Job.READ_SLOW, Job.WRITE_KEYWORDS), lease="read"),
    Job.READ_SLOW: Plan(Lane.SLOW, (Lane.TEXT,), (Job.WRITE_KEYWORDS,), lease="read-slow"),
    Job.RECOGNISE: Plan(Lane.OCR, (Lane.TEXT, Lane.SLOW), (Job.WRITE_KEYWORDS,), lease="recognise"),
    Job.WRITE_KEYWORDS: Plan(Lane.KEYWORDS),
    Job.FETCH_MODELS: Plan(Lane.MODELS, wakes=(Job.EMBED,)),
    Job.EMBED: Plan(Lane.VECTORS, waits_for=(Lane.TEXT, Lane.KEYWORDS)),
    Job.MAINTAIN: Plan(Lane.VECTORS, waits_for=(Lane.TEXT, Lane.KEYWORDS)),
}
# Without these, a search misses text; without those, it misses vectors.
TEXT_JOBS = Job.WATCH, Job.READ_EDITS, Job.CATCH_UP, Job.SCAN, *READERS
VECTOR_JOBS = Job.FETCH_MODELS, Job.EMBED
