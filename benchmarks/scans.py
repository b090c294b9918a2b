"""OCR: the words found on scans, and what a page and a photo cost the sealed worker."""

import argparse
import io
import os
import re
import tempfile
from pathlib import Path
from statistics import fmean, median

import numpy as np
from common import report, report_machine
from PIL import Image

from stackroom import Library, Settings


class Recogniser:
    def __init__(self, library):
        self.parser = library._pipeline.parser

    def _of_worker(self, file):
        return Path(f"/proc/{self.parser.ocr_workers._idle[0].pid}/{file}").read_text()

    def cpu_seconds(self):
        fields = self._of_worker("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self):
        return int(re.search(r"VmHWM:\s*(\d+)", self._of_worker("status"))[1]) // 1024

    def read(self, name, data):
        """Its words, and the worker's processor time for them."""
        before = self.cpu_seconds()
        lines = self.parser.recognise(name, data, 1)
        return words(" ".join(lines)), self.cpu_seconds() - before


def words(text):
    return re.findall(r"\w+", text.lower())


def photo(seed):
    """Twelve million pixels of blurred colours with grain, as a JPEG."""
    rng = np.random.default_rng(seed)
    colours = Image.fromarray(rng.integers(20, 235, (30, 40, 3), dtype=np.uint8))
    pixels = np.asarray(colours.resize((4000, 3000), Image.BICUBIC), np.int16)
    grainy = (pixels + rng.integers(-6, 7, (3000, 4000, 1))).clip(0, 255).astype(np.uint8)
    Image.fromarray(grainy).save(data := io.BytesIO(), "JPEG", quality=90)
    return data.getvalue()


def measure(recogniser, scans):
    recogniser.parser.recognise(scans[0].name, scans[0].read_bytes(), 1)  # this loads the models
    shares, times = [], []
    for scan in scans:
        found, took = recogniser.read(scan.name, scan.read_bytes())
        expected = words(scan.with_suffix(".txt").read_text("utf-8"))
        shares.append(fmean(word in found for word in expected))
        times.append(took)
        report(scan=scan.name, words=len(expected), found=shares[-1], cpu_s=took)
    report(mean_found=fmean(shares), median_cpu_s=median(times), slowest_cpu_s=max(times))
    photos = [recogniser.read("photo.jpg", photo(seed)) for seed in range(10)]
    report(
        photo_cpu_s=median(took for _, took in photos),
        photos_with_words=sum(bool(found) for found, _ in photos),
        worker_peak_mb=recogniser.peak_mb(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="PNGs and JPEGs, each with its text in a .txt")
    folder = parser.parse_args().scans
    report_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STACKROOM_HOME"] = scratch
        with Library(Settings(folders=[folder], embedder="hashing")) as opened:
            measure(Recogniser(opened), sorted([*folder.glob("*.png"), *folder.glob("*.jpg")]))
