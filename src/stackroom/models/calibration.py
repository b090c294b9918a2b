"""Learns what an embedder's cosines mean, with no labels from the user: models differ widely in level and spread."""

from typing import NamedTuple

import numpy as np

from stackroom.parts import Embedder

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
    unrelated: (
        float  # the mean cosine of a question and a passage that have nothing to do with each other
    )
    spread: float  # its standard deviation
    related: float  # the mean cosine of a question and its answer

    def level(self, cosine: float) -> float:
        """About 0 for an unrelated passage and 1 for an answer, whatever the model."""
        return (cosine - self.unrelated) / max(self.related - self.unrelated, 4 * self.spread)


def calibrate(embedder: Embedder) -> Calibration:
    questions = np.stack([embedder.embed_query(question) for question, _ in _PAIRS])
    cosines = questions @ embedder.embed_passages([passage for _, passage in _PAIRS]).T
    unrelated = cosines[~np.eye(len(_PAIRS), dtype=bool)]
    return Calibration(
        float(unrelated.mean()),
        max(float(unrelated.std()), 0.005),
        float(cosines.diagonal().mean()),
    )
