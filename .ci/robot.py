"""Run by a Python without torch: the export `robot` must give the pick list in `expected.csv`."""

import csv
import importlib.util
import resource
from pathlib import Path

import numpy as np

from orchardvision import SAMPLE, export

assert importlib.util.find_spec("torch") is None
frame = {"camera": SAMPLE / "camera.json", "depth": SAMPLE / "depth.png"}
fruits = export.load("robot").locate(SAMPLE / "tree.jpg", **frame)
rows = list(csv.DictReader(Path("expected.csv").read_text().splitlines()))
assert len(fruits) == len(rows) > 0
for name, ours in (("distance_m", fruits.distances_m), ("diameter_m", fruits.diameters_m)):
    np.testing.assert_allclose(ours, [float(row[name] or "nan") for row in rows], atol=5e-4)
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
assert megabytes < 400, megabytes
