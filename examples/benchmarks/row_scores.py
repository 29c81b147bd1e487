"""Scores FruitMap on rendered drives, beside ByteTrack on the same finds.

    pip install supervision==0.26.1
    python examples/benchmarks/row_scores.py drives/

The depth is spoilt as `synthetic.sensed` says. The true count is of the near row's fruit that are
half visible in some frame. A find belongs to the fruit that fills 40% of its mask. The rendered
camera is exact, so the locator is told that it is calibrated.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from drives import drive, owners_of
from scipy.optimize import linear_sum_assignment

from orchardvision import FruitLocator, FruitMap, Fruits
from orchardvision.geometry.transforms import turned
from orchardvision.geometry.vectors import degrees_between, unit
from orchardvision.locate.bounds import LEAST_SCALE_ERROR
from orchardvision.synthetic import sensed
from orchardvision.synthetic.labels import AppleLabels

NEXT_ROW = 1_000_000
"""The first serial that is not of the near row."""


class View(NamedTuple):
    """A frame's located finds, each one's row in `apples` or -1, and the time that they took."""

    fruits: Fruits
    owners: np.ndarray
    apples: AppleLabels
    pose: np.ndarray
    seconds: float

    @property
    def serials(self) -> np.ndarray:
        return np.append(self.apples.serials, -1)[self.owners]


def views_of(locator: FruitLocator, cache: Path, seed: int) -> Iterator[View]:
    for index, frame in enumerate(drive(cache, seed)):
        depth = sensed(frame.depth, index)
        start = time.process_time()
        fruits = locator.locate(frame.image, camera=frame.camera, depth=depth)
        seconds = time.process_time() - start
        fruits = fruits[fruits.located]
        yield View(fruits, owners_of(fruits, frame), frame.apples, frame.camera_to_world, seconds)


def true_fruit(views: list[View]) -> set[int]:
    serials = np.concatenate([x.apples.serials[x.apples.visible_shares >= 0.5] for x in views])
    return set(serials[serials < NEXT_ROW])


def idf1(serials: np.ndarray, ids: np.ndarray) -> float:
    """Over the finds of real fruit. One without an id is a miss."""
    real = serials >= 0
    tracked = real & (ids >= 0)
    rows, columns = (np.unique(x[tracked], return_inverse=True)[1] for x in (serials, ids))
    together = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(together, (rows, columns), 1)
    kept = together[linear_sum_assignment(together, maximize=True)].sum()
    return 2 * kept / (real.sum() + tracked.sum())


def byte_track(views: list[View]) -> np.ndarray:
    import supervision as sv

    tracker = sv.ByteTrack(frame_rate=10)
    ids = []
    for view in views:
        count = len(view.fruits)
        finds = sv.Detections(view.fruits.boxes, None, view.fruits.scores, np.arange(count))
        tracked = tracker.update_with_detections(finds)
        ids.append(np.full(count, -1))
        ids[-1][tracked.class_id] = tracked.tracker_id
    return np.concatenate(ids)


def report_fusion(row: FruitMap, views: list[View], ids: np.ndarray) -> None:
    """Compares each counted fruit with the mean of its own single views."""
    serials = np.concatenate([view.serials for view in views])
    truth = {}
    singles = []
    for view in views:
        apples, real = view.apples, view.owners >= 0
        axes = unit(apples.calyxes - apples.stems)
        in_world = turned(axes, view.pose)
        truth |= dict(zip(apples.serials, np.c_[apples.diameters, in_world], strict=True))
        errors = np.full((len(real), 2), np.nan)
        errors[real, 0] = view.fruits.diameters_m[real] - apples.diameters[view.owners[real]]
        errors[real, 1] = degrees_between(view.fruits.axes[real], axes[view.owners[real]])
        singles.append(np.abs(errors))
    fruit = row.fruit
    owners = np.array([Counter(serials[ids == each]).most_common(1)[0][0] for each in fruit.ids])
    wanted = true_fruit(views)
    repeats = np.sum(owners >= 0) - len(set(owners) - {-1})
    hits = len(wanted & set(owners))
    print(
        f"  recall {hits / len(wanted):.0%}, precision {hits / len(owners):.0%}; of the others, "
        f"{np.sum(owners < 0)} are no fruit and {repeats} repeats"
    )
    fruit = fruit[owners >= 0]
    true = np.array([truth[owner] for owner in owners[owners >= 0]])
    each_view = np.concatenate(singles)
    single = np.array(
        [np.ma.masked_invalid(each_view[ids == x]).mean(0).filled(np.nan) for x in fruit.ids]
    )
    sized = np.isfinite(fruit.diameters_m)
    sizes = np.abs(fruit.diameters_m - true[:, 0])[sized]
    angles = degrees_between(fruit.axes, true[:, 1:])
    print(
        f"  diameter {1000 * sizes.mean():.1f} mm (single {1000 * np.nanmean(single[:, 0]):.1f}), "
        f"covered {np.mean(sizes <= fruit.diameter_errors_m[sized]):.0%}; "
        f"axis {angles.mean():.1f}° (single {np.nanmean(single[:, 1]):.1f}), "
        f"covered {np.mean(angles <= fruit.axis_errors_deg):.0%}"
    )


def report(views: list[View]) -> None:
    count = len(true_fruit(views))
    serials = np.concatenate([view.serials for view in views])
    ids = byte_track(views)
    tracks = len(set(ids[ids >= 0]))
    print(f"{count} fruit, {len(serials)} finds")
    print(f"  ByteTrack: count {tracks / count - 1:+.1%}, IDF1 {idf1(serials, ids):.3f}")
    for has_poses in (False, True):
        row = FruitMap()
        start = time.process_time()
        ids = np.concatenate([row.add(x.fruits, x.pose if has_poses else None) for x in views])
        cost = (time.process_time() - start) / sum(view.seconds for view in views)
        print(
            f"  {'with' if has_poses else 'without'} poses: count {len(row) / count - 1:+.1%}, "
            f"IDF1 {idf1(serials, ids):.3f}, {cost:.0%} of locate's time, lost {row.lost}"
        )
    report_fusion(row, views, ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[3_300_000, 3_300_001, 3_300_002])
    args = parser.parse_args()
    locator = FruitLocator(size_scale_error=LEAST_SCALE_ERROR)
    for seed in args.seeds:
        report(list(views_of(locator, args.cache, seed)))


if __name__ == "__main__":
    main()
