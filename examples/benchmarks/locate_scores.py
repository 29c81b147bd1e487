"""Scores FruitLocator on rendered frames, and against callipers on real ones.

    orchardvision render --out unseen --seed 1000000 --count 40 --baseline 0.06 \\
        --camera examples/benchmarks/camera.json
    python examples/benchmarks/locate_scores.py unseen kinect-orchard

The locator finds the fruit itself, and a find counts for the fruit whose box it overlaps most, from
an IoU of 0.3. Rendered apples count from half visible, at 0.5 to 2 m. Their "sensor" depth is
spoilt as `synthetic.sensed` says. "Covered" is the share of errors within their stated 90% bounds.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_convert, box_iou

from orchardvision import Camera, FruitLocator, Fruits
from orchardvision.geometry.vectors import degrees_between, unit
from orchardvision.io.depth import read_depth
from orchardvision.io.files import read_json
from orchardvision.locate.bounds import LEAST_SCALE_ERROR, SizeScale, own_size_errors
from orchardvision.synthetic import sensed


def matched(fruits: Fruits, boxes: torch.Tensor) -> tuple[Fruits, np.ndarray]:
    """The finds for some xyxy boxes, and which of the boxes have one."""
    overlaps = np.pad(box_iou(boxes, torch.from_numpy(fruits.boxes)), ((0, 0), (0, 1)))
    found = overlaps.max(axis=1) > 0.3
    return fruits[overlaps.argmax(axis=1)[found]], found


def rendered_errors(locator: FruitLocator, folder: Path, source: str) -> dict[str, np.ndarray]:
    coco, camera = read_json(folder / "apples.json"), Camera.from_file(folder / "camera.json")
    columns = defaultdict(list)
    for image in coco["images"]:
        apples = [
            each
            for each in coco["annotations"]
            if each["image_id"] == image["id"]
            and each["visible_share"] >= 0.5
            and 0.5 <= each["center_m"][2] <= 2
        ]
        if not apples:
            continue
        name = Path(image["file_name"]).name
        depth = sensed(read_depth(folder / "depth" / name, 0.001), image["id"])
        given = {"sensor": {"depth": depth}, "stereo": {"right": folder / "right" / name}}
        fruits = locator.locate(folder / "rgb" / name, camera=camera, **given.get(source, {}))
        boxes = box_convert(torch.tensor([each["bbox"] for each in apples]), "xywh", "xyxy")
        ours, found = matched(fruits, boxes)
        truth = {
            key: np.array([each[key] for each in apples])[found]
            for key in ("center_m", "diameter_m", "stem_m", "calyx_m")
        }
        axes, sights = unit(truth["calyx_m"] - truth["stem_m"]), unit(truth["center_m"])
        tilts = 90 - degrees_between(axes, sights)
        for key, values in {
            "found": found,
            "centre": 1000 * np.linalg.norm(ours.centers_m - truth["center_m"], axis=1),
            "diameter": 1000 * np.abs(ours.diameters_m - truth["diameter_m"]),
            "axis": degrees_between(ours.axes, axes),
            "tilt": np.abs(ours.directions.tilts - tilts),
            "centre bound": 1000 * ours.center_errors_m,
            "diameter bound": 1000 * ours.diameter_errors_m,
            "axis bound": ours.axis_errors_deg,
            "always down": degrees_between(np.array([0, 1, 0]), axes),
            "no tilt": np.abs(tilts),
            "true size": 1000 * truth["diameter_m"],
        }.items():
            columns[key].append(values)
    return {key: np.concatenate(values) for key, values in columns.items()}


def report_rendered(source: str, errors: dict[str, np.ndarray]) -> None:
    print(f"rendered, {source}: {errors['found'].sum()} of {len(errors['found'])} apples found")
    for name in ("centre", "diameter", "axis"):
        if (known := np.isfinite(errors[name])).any():
            error, bound = errors[name][known], errors[f"{name} bound"][known]
            sure = bound < np.median(bound)
            print(
                f"  {name}: {known.sum()} known, median {np.median(error):.1f}, mean "
                f"{error.mean():.1f} ({error[sure].mean():.1f} in the surer half), "
                f"covered {(error <= bound).mean():.0%}"
            )
    sizes = errors["true size"]
    medians = (
        f"{key} {np.nanmedian(errors[key]):.1f}" for key in ("tilt", "no tilt", "always down")
    )
    print(
        f"  medians: {', '.join(medians)}; one size {np.abs(sizes - np.median(sizes)).mean():.1f}"
    )


def report_callipers(locator: FruitLocator, folder: Path) -> None:
    rows = list(csv.DictReader((folder / "calliper.csv").read_text().splitlines()))
    ours = []
    views = defaultdict(list)
    for frame in dict.fromkeys(row["frame"] for row in rows):
        [photo], depth = folder.glob(f"rgb/{frame}.*"), folder / f"depth/{frame}.png"
        fruits = locator.locate(photo, camera=folder / "camera.json", depth=depth)
        report_one_photo(locator, fruits)
        for row in (row for row in rows if row["frame"] == frame and row["fruit"].isdigit()):
            box = torch.tensor([[float(row[key]) for key in ("x0", "y0", "x1", "y1")]])
            match, _ = matched(fruits, box)
            views[row["fruit"]] += list(match.axes)
            if np.isfinite(match.diameters_m).any():
                sizes = np.r_[match.diameters_m, match.diameter_errors_m, own_size_errors(match)]
                truth = int(row["fruit"]), row["occluded"] == "no", float(row["diameter_mm"])
                ours.append((*truth, *1000 * sizes))
    first, second = np.stack([axes for axes in views.values() if len(axes) == 2], axis=1)
    apart = degrees_between(first, second) > 45
    print(f"real: {apart.sum()} of {len(apart)} apples have axes over 45° apart in the two frames")
    report_sizes(*np.transpose(ours))


def report_one_photo(locator: FruitLocator, sensed: Fruits) -> None:
    """Centres from the photo alone, against those from the sensor's depth."""
    sensed = sensed[sensed.located]
    ours = locator.locate(sensed.instances.image, camera=sensed.camera, masks=sensed.instances)
    errors = np.linalg.norm(ours.centers_m - sensed.centers_m, axis=1)[ours.located]
    covered = np.mean(errors <= ours.center_errors_m[ours.located])
    print(f"real, one photo: median {np.median(errors):.2f} m, covered {covered:.0%}")


def report_sizes(
    apples: np.ndarray,
    is_plain: np.ndarray,
    truth: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
    own_bounds: np.ndarray,
) -> None:
    """As measured, and then each apple with the calibration that the other plain ones give."""
    is_plain = is_plain.astype(bool)
    others = (is_plain & (apples != apple) for apple in apples)
    scales = [SizeScale.fit(truth[each], sizes[each], own_bounds[each]) for each in others]
    factors, scale_errors = np.transpose(scales)
    calibrated = factors * sizes, factors * np.hypot(own_bounds, scale_errors * sizes)
    print(f"real: {len(sizes)} sized, factor {factors.mean():.3f} ± {scale_errors.mean():.1%}")
    for name, (ours, bound) in {"uncalibrated": (sizes, bounds), "calibrated": calibrated}.items():
        errors = np.abs(ours - truth)
        print(
            f"  {name}: MAE {errors[is_plain].mean():.1f} mm ({is_plain.sum()} unoccluded), "
            f"{errors[~is_plain].mean():.1f} mm (occluded); bound {np.median(bound):.1f} mm, "
            f"covered {np.mean(errors <= bound):.0%}"
        )
    guess = np.abs(72 - truth)
    print(f"  guessing 72 mm: {guess[is_plain].mean():.1f} mm, {guess[~is_plain].mean():.1f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("kinect", type=Path)
    parser.add_argument("--sources", nargs="*", default=["sensor", "stereo", "monocular"])
    parser.add_argument("--segmenter")
    parser.add_argument("--stereo")
    args = parser.parse_args()
    locator = FruitLocator(segmenter=args.segmenter, stereo=args.stereo)
    report_callipers(locator, args.kinect)
    locator.size_scale_error = LEAST_SCALE_ERROR  # the rendered camera is exact
    for source in args.sources:
        report_rendered(source, rendered_errors(locator, args.rendered, source))


if __name__ == "__main__":
    main()
