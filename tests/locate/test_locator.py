"""FruitLocator with the bundled weights, on a rendered tree, and the `locate` command."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch
from scipy.ndimage import find_objects

from orchardvision import (
    AppleMaskRCNN,
    ApplePose,
    Camera,
    DepthHRNet,
    DepthMap,
    FruitLocator,
    export,
)
from orchardvision.cli import main
from orchardvision.geometry.boxes import box_iou
from orchardvision.io.captures import find_captures
from orchardvision.locate.hanging import down_of, hanging_axes, quarter_turns
from orchardvision.synthetic import render, write_frames
from tests import scenes


@pytest.fixture(scope="module")
def frame():
    return render(2_000_004, Camera.centred(512, 320, 520), distance=0.8, baseline=0.06)


@pytest.fixture(scope="module")
def locator():
    return FruitLocator.from_pretrained()


@pytest.fixture(scope="module")
def fruits(locator, frame):
    return locator.locate(frame.image, camera=frame.camera, depth=frame.depth)


def plain_apples(frame):
    """The boxes and labels of those that are mostly in view."""
    boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in find_objects(frame.ids)])
    plain = np.flatnonzero((frame.apples.visible_shares > 0.6) & (frame.apples.centres[:, 2] < 2))
    assert len(plain) >= 3
    return boxes[plain], frame.apples[plain]


@pytest.mark.parametrize(
    ("source", "limit"), [("sensor", 0.007), ("stereo", 0.02), ("monocular", 0.3)]
)
def test_each_source_of_depth(locator, frame, source, limit):
    given = {"sensor": {"depth": frame.depth}, "stereo": {"right": frame.right}}.get(source, {})
    found, (boxes, truth) = (
        locator.locate(frame.image, camera=frame.camera, **given),
        plain_apples(frame),
    )
    matched = found[box_iou(boxes, found.boxes).argmax(axis=1)]
    assert found.depth_source == source
    is_at_left_border = boxes[:, 0] < frame.camera.fx * 0.06 / truth.centres[:, 2]
    assert (matched.located | (is_at_left_border & (source == "stereo"))).all()
    assert np.nanmedian(np.linalg.norm(matched.centers_m - truth.centres, axis=1)) < limit
    if source == "monocular":
        assert np.isnan(found.diameters_m).all()
    else:
        assert np.nanmedian(np.abs(matched.diameters_m - truth.diameters)) < 0.005


@pytest.mark.parametrize("near", [40, 330])
def test_a_stereo_fruit_is_placed_to_a_fraction_of_a_pixel_however_near(locator, near):
    """At 330 px it is past the default range, and too plain for any corner to say so."""
    camera = replace(Camera.centred(1280, 480, 900), baseline=0.06)
    left, right, _ = scenes.stereo_pair(9, 9, (480, 1280))
    radius = near * 0.035 / camera.baseline
    rows, columns = np.indices((480, 1280))
    coarse = np.random.default_rng(0).uniform(100, 140, (40, 160, 3))
    skin = cv2.resize(coarse, (1920, 480), interpolation=cv2.INTER_CUBIC)
    masks = [np.hypot(rows - 240, columns + shift - 640) < radius for shift in (0, near)]
    left[masks[0]] = skin[:, :1280][masks[0]]
    right[masks[1]] = skin[:, near : near + 1280][masks[1]]
    fruits = locator.locate(left, right=right, camera=camera, masks=masks[:1])
    disparity = camera.fx * camera.baseline / np.nanmedian(fruits.depth.meters[masks[0]])
    assert fruits.located.all()
    assert disparity == pytest.approx(near, abs=0.3)


def test_a_fruit_that_the_right_view_does_not_show_gets_no_distance(locator, frame, fruits):
    nearest = fruits[np.nanargmin(fruits.distances_m + (fruits.boxes[:, 0] < 100))]
    [mask] = nearest.instances.crops
    start = mask.box[2] - 30  # its disparity is about 40 px
    camera = replace(frame.camera, width=512 - start, cx=(511 - start) / 2)
    left, right = frame.image[:, start:], frame.right[:, start:]
    found = locator.locate(
        left, right=right, camera=camera, masks=[mask.window(start, 0, 512, 320)]
    )
    assert not found.located.any()


def test_only_located_fruit_are_shown_to_the_direction_network(locator, frame, fruits, monkeypatch):
    monkeypatch.setattr(locator.pose, "predict", Mock(wraps=locator.pose.predict))
    depth = np.where(np.arange(512) < 256, np.nan, frame.depth)
    half = locator.locate(frame.image, camera=frame.camera, depth=depth)
    assert 0 < len(locator.pose.predict.call_args.args[1]) == half.located.sum() < len(half)
    np.testing.assert_allclose(half.axes[half.located], fruits.axes[half.located], atol=1e-4)
    assert (half.axes[~half.located] == (0, 1, 0)).all()
    assert (half.axis_errors_deg[~half.located] > 45).all()


def test_calibration_sets_one_factor(frame, fruits):
    locator, (boxes, truth) = FruitLocator(), plain_apples(frame)
    is_large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 25
    boxes, truth = boxes[is_large], truth[is_large]
    given = {"camera": frame.camera, "depth": frame.depth}
    factor = locator.calibrate(frame.image, boxes, 0.8 * truth.diameters, **given)
    assert factor == pytest.approx(0.8, rel=0.06)
    scaled = locator.locate(frame.image, **given)
    torch.testing.assert_close(scaled.diameters_m, factor * fruits.diameters_m, equal_nan=True)
    assert 0.02 < locator.size_scale_error < 0.08
    assert np.nanmin(scaled.diameter_errors_m / factor / fruits.diameter_errors_m) < 0.7
    with pytest.raises(ValueError, match="diameters are in metres"):
        locator.calibrate(frame.image, boxes, 1000 * truth.diameters, **given)


def test_calibration_measures_a_ball_that_is_no_fruit():
    camera = Camera.centred(320, 240, 400)
    meters, [ball] = scenes.balls(camera, [(0.03, 0, 0.6, 0.06)])
    image = scenes.photo((), (240, 320))
    image[ball] = (60, 60, 230)
    given = {"camera": camera, "depth": meters}
    locator = FruitLocator()
    factor = locator.calibrate(image, [[156, 97, 203, 142]], [0.066], **given)
    assert factor == pytest.approx(1.1, abs=0.03)
    assert 0.09 < locator.size_scale_error < 0.12  # a ball says nothing about a fruit's skin


@pytest.mark.parametrize("form", ["stack", "tensors", "soft", "ids", "float ids", "boxes"])
def test_another_detectors_finds_are_measured_in_their_order(locator, frame, form):
    boxes, truth = plain_apples(frame)
    numbers = np.flatnonzero(np.isin(frame.apples.serials, truth.serials)) + 1
    stack = frame.ids == numbers[:, None, None]
    given = {
        "stack": {"masks": stack},
        "tensors": {"masks": list(torch.from_numpy(stack))},
        "soft": {"masks": torch.from_numpy(0.1 + 0.8 * stack[:, None])},
        "ids": {"masks": frame.ids * stack.any(axis=0)},
        "float ids": {"masks": (frame.ids * stack.any(axis=0) - 1.0)[None]},
        "boxes": {"boxes": boxes},
    }[form]
    found = locator.locate(frame.image, camera=frame.camera, depth=frame.depth, **given)
    assert np.linalg.norm(found.centers_m - truth.centres, axis=1).max() < 0.015


def test_finds_that_are_empty_or_of_another_size(locator, frame):
    given = {"camera": frame.camera, "depth": frame.depth}
    assert len(locator.locate(frame.image, masks=[], **given)) == 0
    assert len(locator.locate(frame.image, boxes=np.zeros((0, 4)), **given)) == 0
    blank = locator.locate(frame.image, masks=np.zeros((1, 320, 512), bool), **given)
    assert blank.located.tolist() == [False]
    assert blank.plot().size == (512, 320)
    for finds, cause in [
        ({"masks": np.ones((1, 160, 160))}, r"masks must be \(N, 320, 512\)"),
        ({"masks": np.ones((320, 512, 2))}, "has the fruit last"),
        ({"masks": np.ones((2, 3, 320, 512))}, "choose one"),
        ({"masks": frame.ids > 0}, "several parts"),
        ({"masks": "masks.png"}, "arrays or tensors"),
        ({"boxes": [[0.1, 0.2, 0.3, 0.4]]}, "in pixels"),
    ]:
        with pytest.raises(ValueError, match=cause):
            locator.locate(frame.image, **finds, **given)


def test_weights_without_a_tilt_or_bounds_claim_neither(frame):
    pose = ApplePose("paper", architecture={"size": 64, "stages": 1, "head_width": 8})
    found = FruitLocator(pose=pose).locate(frame.image, camera=frame.camera, depth=frame.depth)
    assert np.isnan(found.directions.tilts).all()
    assert set(found.axis_errors_deg) == {180}
    assert np.isfinite(found.axes).all()


def test_the_segmenters_weights_bring_their_own_bounds(frame, fruits):
    wide = AppleMaskRCNN.from_pretrained(fit_bounds=[3, 1, 300, 20, 0.5]).save_pretrained("wide")
    found = FruitLocator(segmenter=wide).locate(frame.image, camera=frame.camera, depth=frame.depth)
    assert np.nanmedian(found.center_errors_m / fruits.center_errors_m) > 2


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_camera_gives_the_same_axes_in_the_robots_frame(locator, frame, fruits, turns):
    level = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    roll = np.eye(4)
    roll[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], turns)
    image, boxes = frame.image, fruits.boxes
    for _ in range(turns):
        x0, y0, x1, y1 = boxes.T
        boxes = np.c_[y0, image.shape[1] - x1, y1, image.shape[1] - x0]
        image = np.rot90(image)
    down = down_of(level @ roll)
    directions = locator.pose.predict(image, boxes, turns=quarter_turns(down))
    axes = hanging_axes(directions, Camera.centred(*image.shape[1::-1], 520), down)
    assert np.median((axes @ roll[:3, :3].T * fruits.axes).sum(axis=1)) > 0.999


def test_saved_stereo_depth_brings_its_camera_and_its_bounds(locator, frame, fruits):
    path = DepthMap(frame.depth, camera=frame.camera, source="stereo").save("depth.png")
    for camera in (None, replace(frame.camera, baseline=None)):
        found = locator.locate(frame.image, camera=camera, depth=path)
        assert found.depth_source == "stereo"
        assert np.nanmedian(found.center_errors_m - fruits.center_errors_m) > 0.002


def test_refusals_say_what_disagrees(locator, frame):
    image, camera = frame.image, frame.camera
    for given, message in [
        ({"camera": camera, "depth": frame.depth[::2, ::2]}, "depth is 256x160 but .* 512x320"),
        ({"camera": camera.resized(256, 160)}, "image is 512x320 but the camera is for 256x160"),
        ({"camera": camera, "depth": (frame.depth * 1000).astype("uint16")}, "needs a depth_scale"),
        ({"camera": camera, "depth": frame.depth, "right": image}, "not both"),
        ({"camera": Camera.centred(512, 320, 520), "right": frame.right}, "baseline"),
        ({"camera": camera, "right": image}, "same picture"),
        ({"depth": frame.depth}, "need a camera"),
        ({"camera": camera, "depth": np.roll(frame.depth, 25, axis=1)}, "shifted by about 25 px"),
        ({"camera": camera, "depth": DepthHRNet("tiny").predict(image)}, "guessed focal length"),
    ]:
        with pytest.raises(ValueError, match=message):
            locator.locate(image, **given)


def test_a_model_can_be_swapped(frame):
    pears = AppleMaskRCNN.from_pretrained(classes=["pear"]).save_pretrained("pears")
    found = FruitLocator(segmenter=pears).locate(
        frame.image, camera=frame.camera, depth=frame.depth, min_score=0.1
    )
    assert set(found.instances.names) == {"pear"}
    with pytest.raises(ValueError, match="not ApplePose weights"):
        FruitLocator(pose=pears)


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_the_command_keeps_what_it_can_read(frame, fruits, capsys):
    write_frames("in", [(name, frame) for name in ("=a", "b", "c")])
    Path("in/rgb/b.png").write_bytes(Path("in/rgb/b.png").read_bytes()[:2000])
    assert main(["locate", "in", "--out", "out"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "b.png" in line

    rows = read_rows("out/fruit.csv")
    records = [json.loads(line) for line in Path("out/fruit.jsonl").read_text().splitlines()]
    assert [row["image"] for row in rows] == ["'=a"] * len(fruits) + ["c"] * len(fruits)
    assert records[0]["z_m"] == float(rows[0]["z_m"])
    assert records[0]["z_m"] == pytest.approx(fruits.centers_m[0, 2].item(), abs=0.002)
    sized = sum(bool(row["diameter_m"]) for row in rows)
    assert sum(int(row["count"]) for row in read_rows("out/sizes.csv")) == sized > 0
    assert all(Path("out", x).exists() for x in ("sizes.png", "overlays/c.jpg", "clouds/c.ply"))
    assert main(["locate", "in", "--out", "out"]) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_a_video_with_a_folder_of_depth(frame):
    video = cv2.VideoWriter("row.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (512, 320))
    for index in (8, 9, 10):
        video.write(frame.image[..., ::-1].copy())
        scenes.save(Path(f"depth/{index}.png"), (frame.depth * 100 * index).astype(np.uint16))
    video.release()
    frame.camera.save("camera.json")
    assert (
        main(
            [
                "locate",
                "row.avi",
                "--depth",
                "depth",
                "--depth-scale",
                "0.001",
                "--every",
                "2",
                "--out",
                "out",
            ]
        )
        == 0
    )
    located = [row for row in read_rows("out/fruit.csv") if row["z_m"]]
    nearest_last = sorted(located, key=lambda row: -float(row["z_m"]))
    depths = {row["image"]: row["z_m"] for row in nearest_last}
    Path("depth/9.png").unlink()
    with pytest.raises(ValueError, match="3 frames but 2 depth maps"):
        next(find_captures(["row.avi"], "depth", None)[0].frames(every=2))
    assert float(depths["row/000000"]) / float(depths["row/000002"]) == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    ("photo", "depth", "name"),
    [
        ("day1/rgb/7.jpg", "day1/depth/7.png", "day1/7"),
        ("color/color_7.jpg", "aligned_depth_to_color/depth_7.png", "color_7"),
        ("images/7.jpg", "Depth/7.png", "7"),
        ("7.jpg", "depth/7.png", "7"),
        ("left/7.jpg", "depth/7.png", "7"),
    ],
)
def test_a_folders_own_depth_is_found(photo, depth, name):
    photo, depth = (scenes.save(Path("in", path), scenes.photo()) for path in (photo, depth))
    scenes.save(Path("in/right/7.jpg"), scenes.photo())
    [(found, capture)] = (frame for x in find_captures(["in"], None, None) for frame in x.frames())
    assert (found, capture.image, capture.depth) == (name, photo, depth)


def test_an_exported_locator_gives_the_same_list(frame, fruits):
    small = {"stereo": "rdnet-slim.rendered", "monocular": DepthHRNet("tiny")}
    exported = export.load(FruitLocator(size_scale=0.9, **small).export("onnx"))
    ours = exported.locate(frame.image, camera=frame.camera, depth=frame.depth)
    torch.testing.assert_close(ours.centers_m, fruits.centers_m, atol=1e-3, rtol=0, equal_nan=True)
    np.testing.assert_allclose(ours.diameters_m, 0.9 * fruits.diameters_m, atol=1e-3)
    torch.testing.assert_close(ours.axes, fruits.axes, atol=0.01, rtol=0)
    blank = exported.locate(0 * frame.image, camera=frame.camera, depth=frame.depth)
    assert blank.centers_m.shape == (0, 3)


WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "lightning", "timm", "kornia"]))
from orchardvision import export
from orchardvision.cli import main

locator = export.load("robot")
locator.locate("in/rgb/a.png", camera="in/camera.json", depth="in/depth/a.png").save("a.csv")
for command in ("locate in", "segment in/rgb", "direction in/rgb"):
    assert main([*command.split(), "--weights=robot"]) == 0
assert main(["locate", "in/rgb/a.png", "--weights=robot"]) == 1
assert main(["segment", "in/rgb/a.png"]) == 1
assert main(["models"]) == 1
"""


def test_a_slim_export_runs_without_torch(frame, fruits):
    write_frames("in", [("a", frame)])
    assert main(["export", "locate", "--out", "robot", "--without", "stereo", "monocular"]) == 0
    assert sum(file.stat().st_size for file in Path("robot").rglob("*")) < 20e6
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "exported without its monocular network" in run.stderr
    assert "AppleMaskRCNN needs PyTorch" in run.stderr
    assert "models needs PyTorch" in run.stderr
    distances = [float(row["distance_m"] or "nan") for row in read_rows("a.csv")]
    # A small mask can gain or lose a pixel with the runtime's rounding.
    np.testing.assert_allclose(distances, fruits.distances_m, rtol=0.01)
    assert np.nanmedian(np.abs(distances - fruits.distances_m)) < 0.0002
