"""Scores direction weights on rendered apples and on real ones, beside "always down".

    orchardvision render --out unseen --seed 1000000 --count 40 \\
        --camera examples/benchmarks/camera.json
    python examples/benchmarks/direction_scores.py unseen apple-bbch --weights runs/axes/model

Rendered apples count from half visible and 32 px; an "unoccluded" one is at least 95% visible.

`apple_axes.csv` holds 105 apples from the val photos of AppleBBCH76 and AppleBBCH81 (CC BY 4.0,
LatHort orchard, Dobele, Latvia), with the makers' boxes. Their axes are model-labelled: a
vision-language model marked the end that is `seen` and the fruit's middle, before any direction
model existed, and the other end is 0.9 as far on the far side.

The last check needs no axes: every near-square apple of 60 px or more in those photos should
mostly hang down, and its axis should turn with the photo.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

from orchardvision import ApplePose
from orchardvision.data import InstanceData
from orchardvision.geometry.axes import MIN_SPAN, angles_from_down, spans
from orchardvision.io.files import read_json
from orchardvision.metrics import AngleError, KeypointMAP

Fruit = dict[Path, list[list[float]]]
"""For each photo, rows of a box's x0, y0, x1, y1 and the x and y of stem and calyx."""

TURN = 40


def rendered_fruit(folder: Path, least: float, most: float) -> Fruit:
    coco, fruit = read_json(folder / "apples.json"), defaultdict(list)
    files = {image["id"]: folder / image["file_name"] for image in coco["images"]}
    for apple in coco["annotations"]:
        (x, y, width, height), points = apple["bbox"], apple["keypoints"]
        if least <= apple["visible_share"] < most and max(width, height) >= 32:
            fruit[files[apple["image_id"]]].append(
                [x, y, x + width, y + height, *points[:2], *points[3:5]]
            )
    return fruit


def real_fruit(photos: Path) -> Fruit:
    fruit = defaultdict(list)
    _, *rows = csv.reader(Path(__file__).with_name("apple_axes.csv").read_text().splitlines())
    for name, *numbers, _ in rows:
        fruit[photos / name].append([float(number) for number in numbers])
    return fruit


def difference(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.abs((ours - theirs + 180) % 360 - 180)


def report(name: str, model: ApplePose, fruit: Fruit) -> None:
    found, truth = [], []
    for path, rows in fruit.items():
        boxes, points = np.hsplit(np.array(rows, np.float32), 2)
        found.append(model.predict(path, boxes).to_dict())
        truth.append({"boxes": boxes, "keypoints": points.reshape(-1, 2, 2)})
    scores = AngleError()(found, truth) | KeypointMAP()(found, truth)
    ours, theirs = (
        {k: np.concatenate([d[k] for d in side]) for k in side[0]} for side in (found, truth)
    )
    long = spans(theirs["keypoints"], theirs["boxes"]) >= MIN_SPAN
    errors = difference(*(angles_from_down(side["keypoints"][long]) for side in (ours, theirs)))
    sure = ours["scores"][long]
    scores["rank correlation of score and error"] = spearmanr(sure, errors).statistic
    scores["mean error of the surer half"] = errors[sure >= np.median(sure)].mean()
    scores["score of long axes"], scores["of short"] = sure.mean(), ours["scores"][~long].mean()
    print(f"{name}, {len(long)} apples, {long.sum()} with an angle:")
    print("   ", ", ".join(f"{key} {float(score):.3f}" for key, score in scores.items()))


def report_turning(model: ApplePose, photos: Path) -> None:
    data = InstanceData(photos)
    data.setup()
    upright, errors = [], []
    for photo in data.test:
        boxes = np.array([apple.box for apple in photo.annotations]).reshape(-1, 2, 2)
        sides = boxes[:, 1] - boxes[:, 0]
        chosen = (sides.min(axis=1) >= 60) & (sides.max(axis=1) < 1.2 * sides.min(axis=1))
        boxes, sides, image = boxes[chosen], sides[chosen], photo.load()
        upright.append(model.predict(image, boxes.reshape(-1, 4)).angles)
        for degrees in (-TURN, TURN):  # anticlockwise, onto a canvas that keeps the corners
            matrix = cv2.getRotationMatrix2D(np.divide(photo.size[::-1], 2), degrees, 1)
            matrix[:, 2] += np.divide(photo.size[::-1], 2)
            turned = cv2.warpAffine(image, matrix, np.multiply(photo.size[::-1], 2))
            centres = boxes.mean(axis=1) @ matrix[:, :2].T + matrix[:, 2]
            angles = model.predict(turned, np.c_[centres - sides / 2, centres + sides / 2]).angles
            errors.append(difference(angles, upright[-1] + degrees))
    angles = np.abs(np.concatenate(upright))
    print(
        f"real, {len(angles)} near-square apples: median {np.median(angles):.1f} from down; "
        f"turned by {TURN}, median error {np.median(np.concatenate(errors)):.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("real", type=Path)
    parser.add_argument("--weights")
    args = parser.parse_args()
    model = ApplePose.from_pretrained(args.weights)
    for name, shares in {"all": (0.5, 2), "unoccluded": (0.95, 2), "occluded": (0.5, 0.95)}.items():
        report(f"rendered, {name}", model, rendered_fruit(args.rendered, *shares))
    report("real, model-labelled", model, real_fruit(args.real / "images/val"))
    report_turning(model, args.real / "images/val")


if __name__ == "__main__":
    main()
