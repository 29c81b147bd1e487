"""Stereo files, cameras, crops and augmentation."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from orchardvision import Camera
from orchardvision.augment import StereoAugment
from orchardvision.data import StereoData
from orchardvision.io.disparity import read_disparity, write_disparity
from orchardvision.nets.rdnet.refinement import warp
from tests import scenes

LEFT, RIGHT, DISPARITY = scenes.stereo_pair()
IDS = (DISPARITY > 4).astype(np.float32)
KITTI = (DISPARITY * 256).astype(np.uint16)
LAYOUTS = {
    "plain": {"Left/a.png": LEFT, "Right/a.png": RIGHT, "disparity/a.pfm": DISPARITY},
    "depth camera": {
        **{"left/left_1.png": LEFT, "right/right_1.png": RIGHT, "disparity/1_disp.png": KITTI},
        **{"rgb/1.png": RIGHT, "runs/stereo/disparity/1.pfm": DISPARITY},
    },
    "kitti": {
        "training/image_2/000001_10.png": LEFT,
        "training/image_3/000001_10.png": RIGHT,
        "training/disp_occ_0/000001_10.png": KITTI,
        "training/disp_noc_0/000001_10.png": KITTI // 2,
        **{f"training/image_{camera}/000001_11.png": RIGHT for camera in (2, 3)},
        **{f"testing/image_{camera}/000001_10.png": RIGHT for camera in (2, 3)},
    },
    "middlebury": {
        "Q/Vase/im0.png": LEFT,
        "Q/Vase/im1.png": RIGHT,
        "Q/Vase/disp0GT.pfm": DISPARITY,
    },
    "scene flow": {
        "frames_cleanpass/TRAIN/A/0000/left/0006.png": RIGHT,
        "frames_cleanpass/TRAIN/A/0000/right/0006.png": LEFT,
        "frames_finalpass/TRAIN/A/0000/left/0006.png": LEFT,
        "frames_finalpass/TRAIN/A/0000/right/0006.png": RIGHT,
        "disparity/TRAIN/A/0000/left/0006.pfm": DISPARITY,
        "disparity/TRAIN/A/0000/right/0006.pfm": DISPARITY + 1,
        "object_index/TRAIN/A/0000/left/0006.pfm": IDS,
        "optical_flow/TRAIN/A/0000/into_future/left/OpticalFlowIntoFuture_0006_L.pfm": IDS,
    },
}


def written(files):
    for name, values in files.items():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        assert cv2.imwrite(f"set/{name}", values[..., ::-1] if values.ndim == 3 else values)
    return "set"


def loaded(root, **options):
    data = StereoData(root, **options)
    data.setup()
    return data


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_pair(layout):
    [pair] = loaded(written(LAYOUTS[layout])).test
    left, right, disparity, ids = pair.load()
    assert np.array_equal([left, right], [LEFT, RIGHT])
    assert np.array_equal(disparity, DISPARITY)
    assert np.array_equal(ids, IDS if layout == "scene flow" else None)


@pytest.mark.parametrize(("width", "pixels"), [(413, 30), (465, 30), (620, 45), (1396, 90)])
def test_middlebury_2006_is_scaled_by_its_size(width, pixels):
    view = np.full((4, width), 90, np.uint8)
    [pair] = loaded(written({f"Aloe/{n}.png": view for n in ("view1", "view5", "disp1")})).test
    np.testing.assert_allclose(pair.load().disparity, pixels, rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left/b.png": LEFT}, r"b\.png: has no right view"),
        ({"left/b.png": LEFT, "right/b.png": RIGHT}, r"b\.png: has no disparity"),
        ({"left/a.jpg": LEFT}, "same pair"),
        ({"right/a.png": RIGHT[:, 1:]}, "96x64 but the right is 95x64"),
        ({"disparity/a.png": KITTI[1:]}, r"a\.png: has the shape \(63, 96\)"),
        ({"disparity/a.png": LEFT}, "a picture"),
        ({"disparity/a.png": DISPARITY.astype(np.uint8)}, "disparity_scale"),
        ({"disparity/a.png": KITTI // 16}, "16 times the disparity.*disparity_scale"),
        ({"disparity/a.png": 0 * KITTI}, "no pixel has a disparity"),
    ],
)
def test_faulty_folders_are_named(change, message):
    files = {"left/a.png": LEFT, "right/a.png": RIGHT, "disparity/a.png": KITTI}
    with pytest.raises(ValueError, match=message):
        loaded(written(files | change))


def test_scale_and_limit():
    files = {"left/a.png": LEFT, "right/a.png": RIGHT, "disparity/a.png": KITTI // 16}
    [pair] = loaded(written(files), disparity_scale=1 / 16, ignore_beyond=12).test
    np.testing.assert_equal(pair.load().disparity, np.where(IDS, np.nan, 4))


def test_kitti_png_keeps_zero_known_and_leaves_out_what_does_not_fit():
    write_disparity("a.png", np.array([[0, 1.5, 255.99, 300, np.nan]], np.float32))
    assert np.array(Image.open("a.png")).tolist() == [[1, 384, 65533, 0, 0]]
    np.testing.assert_equal(read_disparity("a.png")[0, [1, 3]], [1.5, np.nan])


def test_zoomed_shifted_and_flipped_crops_keep_disparity_true():
    rows, columns = np.indices((80, 200), np.float32)
    disparity = 50 + rows / 4

    def painted(x):
        return np.dstack([127 + 120 * np.sin(x / period + rows / 9) for period in (3, 5, 7)])

    left, right = (painted(x).astype(np.uint8) for x in (columns, columns + disparity))
    root = written({"left/a.png": left, "right/a.png": right, "disparity/a.pfm": disparity})
    flips = StereoAugment(flip=0.5, brightness=(1, 1), tone=0, occlusion=0, misalignment=0)
    data = loaded(root, crop_size=(32, 128), zoom=1.5, batch_size=32)
    batch = data.augmented(next(iter(data.train_dataloader())), flips)
    truth = batch["disparity"]
    inside = torch.arange(128) > truth + 1
    errors = (warp(batch["right"], truth) - batch["left"]).abs() * inside
    assert (errors.sum((1, 2, 3)) / inside.sum((1, 2, 3)) / 3).max() < 0.01  # 0.07 for a pixel off
    assert set((truth[:, 0, 0, 0] > truth[:, 0, -1, 0]).tolist()) == {True, False}
    assert truth.min() < 25
    assert batch["edges"].isnan().all()


def test_edges_are_where_ids_change_or_disparity_jumps():
    ids = np.zeros(scenes.SIZE, np.uint8)
    ids[:, 10:] = 200
    stepped = np.indices(scenes.SIZE, np.float32)[1] + 1  # a slope is no edge
    stepped[:, 50:] += 3
    files = {"left/a.png": LEFT, "right/a.png": RIGHT, "disparity/a.pfm": stepped}
    data = loaded(written(files | {"ids/a.png": ids}), crop_size=scenes.SIZE, zoom=1)
    edges = data.training_set()[0]["edges"][0]
    assert edges.all(dim=0).nonzero().flatten().tolist() == [9, 10, 49, 50]
    assert edges.sum() == 4 * 64


def test_views_are_recoloured_apart_and_only_the_right_is_occluded():
    views, maps = torch.rand(16, 3, 32, 48) / 2, torch.rand(16, 2, 32, 48)
    maps[..., 5, 5] = torch.nan
    left, right, kept = StereoAugment(flip=0, occlusion=0, misalignment=0)(views, views, maps)
    assert (left - right).abs().mean() > 0.01
    torch.testing.assert_close(kept, maps, equal_nan=True, rtol=0, atol=0)
    occlude = StereoAugment(flip=0, brightness=(1, 1), tone=0, occlusion=1, misalignment=0)
    left, right, _ = occlude(views, views, maps)
    torch.testing.assert_close(left, views)
    changed = (right - views).abs() > 1e-4
    assert changed.flatten(1).any(dim=1).all()
    means = views.mean(dim=(2, 3), keepdim=True).expand_as(views)
    torch.testing.assert_close(right[changed], means[changed])


def test_misalignment_moves_the_right_view_by_part_of_a_row():
    rows = torch.arange(32.0).view(1, 1, 32, 1).expand(64, 3, 32, 8) / 32
    move = StereoAugment(flip=0, brightness=(1, 1), tone=0, occlusion=0, misalignment=0.5)
    shifts = 32 * (move(rows, rows, rows)[1] - rows)[:, 0, 9, 0]
    assert -0.5 <= shifts.min() < -0.1 < 0.1 < shifts.max() <= 0.5


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_infrared_views_of_any_bit_depth_look_alike(bits):
    grey = LEFT[..., 0]
    views = dict.fromkeys(("left/a.png", "right/a.png"), grey.astype(np.uint16) << (bits - 8))
    [pair] = loaded(written(views | {"disparity/a.pfm": DISPARITY})).test
    assert np.array_equal(pair.load().left[..., 1], grey)


MIDDLEBURY_CALIBRATION = """cam0=[1000 0 300; 0 1000 250; 0 0 1]
cam1=[1000 0 330; 0 1000 250; 0 0 1]
doffs=30
baseline=200
width=740
height=500
"""
KITTI_CALIBRATION = """calib_time: 09-Jan-2012 13:57:47
S_rect_02: 1.242000e+03 3.750000e+02
P_rect_02: 700 0 610 42 0 700 170 0.2 0 0 1 0.003
P_rect_03: 700 0 614 -336 0 700 170 2.2 0 0 1 0.003
"""


@pytest.mark.parametrize(
    ("text", "camera"),
    [
        (MIDDLEBURY_CALIBRATION, Camera(740, 500, 1000, 1000, 300, 250, baseline=0.2, doffs=30)),
        (KITTI_CALIBRATION, Camera(1242, 375, 700, 700, 610, 170, baseline=0.54, doffs=4)),
    ],
)
def test_calibration_files(text, camera):
    Path("calib.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Camera.from_file("calib.txt") == camera
    camera.save("camera.json")
    assert Camera.from_file("camera.json") == camera
    assert camera.resized(camera.width // 2, 100).doffs == camera.doffs / 2


def test_what_a_camera_file_lacks_or_has_in_millimetres():
    Path("short.txt").write_text(KITTI_CALIBRATION.replace("P_rect_0", "P"))
    with pytest.raises(ValueError, match=r"short\.txt: a camera file needs width, height"):
        Camera.from_file("short.txt")
    assert Camera.from_file("short.txt", width=1242, height=375).baseline == 0.54
    Path("camera.json").write_text(json.dumps(vars(scenes.CAMERA) | {"baseline": 60}))
    with pytest.raises(ValueError, match="millimetres"):
        Camera.from_file("camera.json")
