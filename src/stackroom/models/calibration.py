"""Learns what an embedder's cosines mean, from a few built-in questions and their answers.

Models differ widely in the level and the spread of their cosines, and the user gives no labels.
"""

from typing import NamedTuple

import numpy as np

from stackroom.parts import Embedder

_LEAST_SPREAD = 0.005
_LEAST_GAP_IN_SPREADS = 4  # between unrelated and related, for a model that barely tells them apart

# Each passage answers its own question and none of the others.
_PAIRS = (
    (
        "When is the rent due?",
        "The tenant shall pay rent on the first day of each month by bank transfer.",
    ),
    (
        "How long should bread dough rise?",
        "Leave the dough in a warm place for two hours, until it has doubled.",
    ),
    (
        "Why does the build fail on Linux?",
        "The compiler cannot find the SSL headers, so the Linux build stops early.",
    ),
    (
        "What causes the tides?",
        "Tides are the rise and fall of the sea under the pull of the moon and the sun.",
    ),
    (
        "side effects of aspirin",
        "Taken daily, aspirin can irritate the stomach and raises the risk of bleeding.",
    ),
    (
        "Who won the league last season?",
        "United took the league title on the final day with a late goal.",
    ),
    (
        "how to reset the router password",
        "Hold the button on the back of the router to restore the default login.",
    ),
    (
        "When did the Roman Empire fall?",
        "The last western Roman emperor was deposed in the year 476.",
    ),
    (
        "How often do tomatoes need water?",
        "Tomato plants like a deep soaking twice a week, more in a hot summer.",
    ),
    (
        "quarterly revenue growth",
        "Sales rose by eight per cent in the third quarter, led by new subscriptions.",
    ),
    (
        "Which train goes to the airport?",
        "An express leaves the central station for the airport every ten minutes.",
    ),
    (
        "How do I tune a guitar?",
        "Match the lowest guitar string to an E, then work upward from the fifth fret.",
    ),
    (
        "How many days of parental leave do we get?",
        "Employees may take sixteen paid weeks of leave after a birth.",
    ),
    (
        "What do bees do in winter?",
        "The bees cluster in the hive and shiver to keep their queen warm until spring.",
    ),
    (
        "changing a flat tyre",
        "Loosen the nuts before you jack up the car, then fit the spare wheel.",
    ),
    (
        "What is a prime number?",
        "A whole number is prime if nothing divides it but one and itself.",
    ),
)


class Calibration(NamedTuple):
    """The cosines that one embedder gives to a question and a passage."""

    unrelated: float  # the mean, where the two have nothing to do with each other
    spread: float  # the standard deviation of those
    related: float  # the mean, where the passage answers the question

    def level(self, cosine: float) -> float:
        """The cosine on a scale that suits any model: about 0 if unrelated, and 1 for an answer."""
        gap = max(self.related - self.unrelated, _LEAST_GAP_IN_SPREADS * self.spread)
        return (cosine - self.unrelated) / gap


def calibrate(embedder: Embedder) -> Calibration:
    questions = np.stack([embedder.embed_query(question) for question, _ in _PAIRS])
    passages = embedder.embed_passages([passage for _, passage in _PAIRS])
    cosines = questions @ passages.T
    is_answer = np.eye(len(_PAIRS), dtype=bool)
    unrelated = cosines[~is_answer]
    return Calibration(
        unrelated=float(unrelated.mean()),
        spread=max(float(unrelated.std()), _LEAST_SPREAD),
        related=float(cosines.diagonal().mean()),
    )
