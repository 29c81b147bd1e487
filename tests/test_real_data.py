"""The bundled weights and the readers on real data, when ORCHARDVISION_DATA names its folder."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import spearmanr

from orchardvision import (
    AppleMaskRCNN,
    ApplePose,
    DepthHRNet,
    DepthSFFNet,
    FruitLocator,
    StereoRDNet,
)
from orchardvision.data import DepthData, InstanceData, StereoData
from orchardvision.geometry.alignment import misalignment
from orchardvision.geometry.boxes import box_iou
from orchardvision.io.files import read_json
from orchardvision.io.images import load_image
from orchardvision.metrics import AngleError
from tests.training import trainer


@pytest.fixture(scope="module")
def segmenter():
    return AppleMaskRCNN.from_pretrained()


@pytest.fixture(scope="module")
def kinect_photo(real_data):
    return load_image(real_data / "kinect-orchard/rgb/121804.png")


def test_scores_on_an_unseen_orchard(real_data, segmenter):
    [scores] = trainer().test(segmenter, InstanceData(real_data / "fuji-sfm/val.json"))
    assert scores["test/mask_ap"] >= 0.39
    assert scores["test/mask_ap50"] >= 0.68


def test_scores_against_the_makers_boxes(real_data, segmenter):
    [scores] = trainer().test(segmenter, InstanceData(real_data / "apple-bbch/images/val"))
    assert scores["test/box_ap50"] >= 0.87


def test_finds_the_callipered_apples(real_data, segmenter, kinect_photo):
    rows = csv.DictReader((real_data / "kinect-orchard/calliper.csv").read_text().splitlines())
    apples = [row for row in rows if row["frame"] == "121804" and row["fruit"].isdigit()]
    boxes = np.array([[float(row[key]) for key in ("x0", "y0", "x1", "y1")] for row in apples])
    overlap = box_iou(boxes, segmenter.predict(kinect_photo).boxes).max(axis=1)
    assert (overlap > 0.3).mean() >= 0.9


def test_a_large_photo_counts_as_its_parts_do(real_data, segmenter):
    parts = [
        load_image(path) for path in sorted((real_data / "apple-bbch/images/val").iterdir())[:30]
    ]
    whole = np.vstack([np.hstack(parts[row : row + 6]) for row in range(0, 30, 6)])
    apart = sum(len(segmenter.predict(part)) for part in parts)
    assert len(segmenter.predict(whole)) == pytest.approx(apart, rel=0.1)


@pytest.mark.parametrize("side", [200, 640, 2000])
def test_a_close_up_is_one_apple(segmenter, kinect_photo, side):
    close_up = Image.fromarray(kinect_photo[928:1016, 1028:1116]).resize((side, side))
    [apple] = segmenter.predict(close_up)
    assert 0.25 < apple.areas / side**2 < 0.45


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_photo_has_no_fruit(segmenter, level):
    nothing = segmenter.predict(np.full((300, 400, 3), level, np.uint8))
    assert nothing.masks.shape == (0, 300, 400)


def test_labelme_files_from_many_versions(real_data):
    folder = real_data / "labelme-samples"
    for row in csv.DictReader((folder / "INDEX.csv").read_text(encoding="utf-8").splitlines()):
        data = InstanceData(folder / row["file"], encoding=row["encoding"])
        if row["image"] == "absent":
            with pytest.raises(ValueError, match="absent"):
                data.setup()
            continue
        data.setup()
        [photo] = data.test
        assert photo.load().shape[:2] == photo.size
        assert bool(photo.annotations) == (row["shape_types"] not in ("", "point")), row["file"]


@pytest.mark.parametrize(
    ("name", "frames", "focal"), [("kinect-orchard", 2, 917.0), ("nyu-samples", 3, 519.2)]
)
def test_depth_sets(real_data, name, frames, focal):
    data = DepthData(real_data / name)
    data.setup()
    assert [frame.focal for frame in data.test] == pytest.approx([focal] * frames, abs=0.1)
    assert 1 < np.nanmedian(data.test[0].load()[1]) < 4


@pytest.mark.parametrize("frame", ["121804", "123505"])
@pytest.mark.parametrize(("family", "abs_rel"), [(DepthHRNet, 0.13), (DepthSFFNet, 0.16)])
def test_metric_depth_of_a_real_tree(real_data, family, abs_rel, frame):
    folder = real_data / "kinect-orchard"
    [photo] = folder.glob(f"rgb/{frame}.*")
    meters = family.from_pretrained().predict(photo, camera=folder / "camera.json").meters
    truth = np.array(Image.open(folder / f"depth/{frame}.png")) / 1000
    scored = (truth >= 0.5) & (truth <= 3.86)
    ours, truth = meters[scored], truth[scored]
    assert np.mean(np.abs(ours - truth) / truth) <= abs_rel
    assert spearmanr(ours, truth)[0] >= 0.55


def test_the_segmenter_is_close_in_int8(real_data):
    folder = AppleMaskRCNN.from_pretrained().export(
        "int8", int8=real_data / "apple-bbch/images/train"
    )
    assert read_json(folder / "differences.json")["int8"] < 0.06


@pytest.mark.parametrize(("name", "sgbm"), [("middlebury-2006", 0.054), ("middlebury-2014", 0.216)])
def test_fast_stereo_has_a_fifth_fewer_bad_pixels_than_sgbm(real_data, name, sgbm):
    model = StereoRDNet.from_pretrained("rdnet-fast.rendered")
    [scores] = trainer().test(model, StereoData(real_data / name))
    assert scores["test/bad2"] < 0.8 * sgbm


def test_stereo_beats_sgbm_on_middlebury(real_data):
    [scores] = trainer().test(
        StereoRDNet.from_pretrained(), StereoData(real_data / "middlebury-2006")
    )
    assert scores["test/epe"] < 0.83  # SGBM's, in examples/benchmarks/stereo_scores.py
    assert scores["test/bad2"] < 0.054


@pytest.mark.parametrize("name", ["KITTI_2015", "MIDDLEBURY_2014", "SCENE_FLOW"])
def test_each_stereo_format_is_read_so_that_the_views_agree(real_data, name):
    data = StereoData(real_data / "stereo-formats" / name)
    data.setup()
    [pair] = data.test
    left, right, disparity, _ = pair.load()
    rows, columns = np.nonzero(disparity < np.arange(disparity.shape[1]) - 4)
    matches = np.round(columns - disparity[rows, columns]).astype(int)
    true, off = (np.abs(left[rows, columns] - right[rows, matches - x].astype(int)) for x in (0, 4))
    assert np.median(true) < 0.8 * np.median(off)


def test_axes_of_real_apples(real_data):
    model, metric = ApplePose.from_pretrained(), AngleError()
    labels = Path(__file__).parent.parent / "examples/benchmarks/apple_axes.csv"
    for name, *numbers, _ in list(csv.reader(labels.read_text().splitlines()))[1:]:
        box, points = torch.tensor([list(map(float, numbers))]).split(4, dim=1)
        found = model.predict(real_data / "apple-bbch/images/val" / name, box).to_dict()
        metric.update([found], [{"boxes": box, "keypoints": points.view(1, 2, 2)}])
    scores = metric.compute()
    assert scores["angle_median"] < 5
    assert scores["angle_mean"] < 8


def test_sizes_follow_the_callipers(real_data, kinect_photo):
    folder = real_data / "kinect-orchard"
    fruits = FruitLocator().locate(
        kinect_photo, camera=folder / "camera.json", depth=folder / "depth/121804.png"
    )
    rows = csv.DictReader((folder / "calliper.csv").read_text().splitlines())
    plain = [row for row in rows if (row["frame"], row["occluded"]) == ("121804", "no")]
    plain = [row for row in plain if row["fruit"].isdigit()]
    boxes = np.array([[float(row[key]) for key in ("x0", "y0", "x1", "y1")] for row in plain])
    ours = 1000 * fruits.diameters_m[box_iou(boxes, fruits.boxes).argmax(axis=1)]
    truth = np.array([float(row["diameter_mm"]) for row in plain])
    bias = ours.mean() / truth.mean()
    assert bias == pytest.approx(1, abs=0.2)
    assert np.abs(ours / bias - truth).mean() < 3.5


def test_a_white_ball_is_no_fruit_but_calibrates(real_data, kinect_photo):
    folder = real_data / "kinect-orchard"
    frame = {"camera": folder / "camera.json", "depth": folder / "depth/121804.png"}
    balls = np.array([[1254, 364, 1296, 404], [1316, 373, 1406, 457]])
    locator = FruitLocator()
    assert box_iou(balls, locator.locate(kinect_photo, **frame).boxes).max() < 0.3
    factor = locator.calibrate(kinect_photo, balls, [0.06, 0.12], **frame)
    assert factor == pytest.approx(0.95, abs=0.06)  # the makers' focal length is uncertain


@pytest.mark.parametrize("name", ["kinect-orchard", "peach-rgbd"])
def test_real_sensors_pass_as_aligned_until_their_depth_is_shifted(real_data, name):
    data = DepthData(real_data / name)
    data.setup()
    for frame in data.test:
        image, meters = frame.load()
        assert misalignment(image, meters) is None
        assert "shifted" in misalignment(image, np.roll(meters, 25, axis=1))
