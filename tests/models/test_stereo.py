"""StereoRDNet's predictions, their depth, and the `stereo` command."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from orchardvision import Camera, DepthMap, Disparity, StereoRDNet
from orchardvision.cli import main
from orchardvision.data import StereoData
from orchardvision.geometry.pairs import check_pair
from orchardvision.metrics import D1, EPE, BadPixels
from orchardvision.predictors import matching
from tests import scenes
from tests.training import trainer

SIZE = (128, 320)
CAMERA = Camera(320, 128, 400, 400, 160, 64, baseline=0.05)


@pytest.fixture(scope="module")
def model():
    return StereoRDNet.from_pretrained()


def test_metrics_on_paper():
    truth = torch.tensor([[[10, 10, 100, 100, torch.inf]], [[10, 0, 0, 0, 0]]])
    found = torch.tensor([[[12, 14, 104, 106, 5.0]], [[10, 9, 9, 9, 9]]])
    assert EPE()(found, truth) == (16 / 4 + 0) / 2
    assert EPE("pooled")(found, truth) == pytest.approx(16 / 5)
    assert BadPixels(2, "pooled")(found, truth) == pytest.approx(3 / 5)  # 2 px is not over 2
    assert D1()(found, truth) == pytest.approx(2 / 5)  # 4 of 100 is within 5%
    assert EPE("pooled")(found, truth, mask=truth < 50) == 2
    assert BadPixels()(found * torch.nan, truth) == D1()(found * torch.nan, truth) == 1


@pytest.mark.parametrize(("near", "limit"), [(30, None), (110, 128), (110, None)])
def test_bundled_weights_match_at_any_range(model, near, limit):
    left, right, truth = scenes.stereo_pair(6, near, SIZE)
    found = model.predict(left, right, max_disparity=limit)
    errors = np.abs(found.pixels - truth)
    assert found.problem is None
    assert np.median(errors[truth == near]) < 0.3
    assert np.median(errors[truth == 6]) < 0.3
    assert (errors[found.confidence > 0.9] < 2).mean() > 0.97


def test_what_lies_beyond_the_range_is_warned_of_and_less_sure(model):
    left, right, truth = scenes.stereo_pair(6, 60, SIZE)
    with pytest.warns(UserWarning, match="too near for max_disparity"):
        found = model.predict(left, right, max_disparity=32)
    assert np.median(found.confidence[truth == 60]) < np.median(found.confidence[truth == 6]) - 0.2


@pytest.mark.parametrize(("height", "width"), [(720, 1280), (1000, 1500), (3000, 4000)])
def test_a_large_pair_is_matched_in_bounded_strips_that_join_up(height, width):
    left = np.arange(height)[:, None, None].repeat(width, 1).repeat(3, 2) * 255 // height
    volumes = []

    def matcher(ours, theirs, disparities):
        volumes.append(ours[0, 0].size * len(disparities))
        whole = np.zeros_like(ours[:, :1])
        whole[:, :, 8:-8] = 1
        return np.full_like(whole, len(disparities) / 2), whole, ours[:, :1]

    view = left.astype(np.uint8)
    found = matching.match_views(matcher, view, view, width / 6, matching.MAX_VOLUME)
    assert max(volumes) < 1.1 * matching.MAX_VOLUME
    assert found.confidence[24:-24].all()  # no row comes from the rim of a strip
    assert np.unique(found.pixels).tolist() == pytest.approx([width / 12], rel=0.07)
    np.testing.assert_allclose(255 * found.edges[:, 0], left[:, 0, 0], atol=1.01)


def test_a_pair_that_is_matched_smaller_is_scaled_back(model, monkeypatch):
    monkeypatch.setattr("orchardvision.predictors.stereo.MAX_VOLUME", 96 * 320 * 96 / 4)
    left, right, truth = scenes.stereo_pair(8, 32, SIZE)
    assert np.median(np.abs(model.predict(left, right).pixels - truth)) < 0.6


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda left, right: (right, left), "swapped"),
        (lambda left, right: (left, left), "same picture"),
        (lambda left, right: (left, np.roll(right, 4, axis=0)), "not rectified.* 4 px"),
        (lambda left, right: (left, np.array(Image.fromarray(right).rotate(1))), "not rectified"),
    ],
)
def test_an_unusable_pair_gives_no_depth(model, spoil, problem):
    with pytest.warns(UserWarning, match=problem):
        found = model.predict(*spoil(*scenes.stereo_pair(6, 30, SIZE)[:2]))
    assert not found.confidence.any()
    assert np.isnan(found.to_depth(CAMERA, min_confidence=0).meters).all()


def test_a_few_corners_of_which_half_are_false_do_not_refuse_a_pair(monkeypatch):
    places = np.random.default_rng(0).uniform(0, 300, (13, 2))
    shifts = np.c_[np.full(13, 90), [0, 0, 0, 0, 0, -1, 3, -4, -4, 16, -19, -162, -214]]
    monkeypatch.setattr("orchardvision.geometry.pairs.match_corners", lambda *_: (places, shifts))
    assert check_pair(*scenes.stereo_pair()[:2]).problem is None


def test_a_far_background_does_not_hide_a_swap():
    left, right, _ = scenes.stereo_pair(0, 30, SIZE)
    assert check_pair(left, right).problem is None
    assert "swapped" in check_pair(right, left).problem


def test_unrelated_views_are_doubted(model):
    left, right = (scenes.stereo_pair(size=SIZE, seed=seed)[0] for seed in (1, 2))
    assert np.isfinite(model.predict(left, right).to_depth(CAMERA).meters).mean() < 0.05


def test_views_of_two_sizes_are_refused(model):
    with pytest.raises(ValueError, match="96x64 but the right is 96x60"):
        model.predict(scenes.photo(), scenes.photo()[4:])


def test_depth_and_its_point_cloud():
    camera = Camera(3, 1, 100, 50, 0, -0.25, baseline=0.1, doffs=2)
    image = np.arange(9, dtype=np.uint8).reshape(1, 3, 3)
    pixels, confidence = torch.tensor([[8.0, 8, 0]]), torch.tensor([[0.9, 0.1, 0.9]])
    disparity = Disparity(pixels, confidence, pixels, image)
    np.testing.assert_allclose(disparity.to_depth(camera).meters, [[1, np.nan, 5]])
    assert np.isnan(disparity.to_depth(replace(camera, doffs=0)).meters[0, 2])
    header, body = disparity.to_depth(camera).save("a.ply").read_bytes().split(b"end_header\n")
    assert b"element vertex 2\n" in header
    points = np.frombuffer(body, "3<f4,3u1")
    np.testing.assert_allclose(points["f0"], [[0, 0.005, 1], [0.1, 0.025, 5]], rtol=1e-6)
    assert points["f1"].tolist() == [[0, 1, 2], [6, 7, 8]]
    with pytest.raises(ValueError, match="baseline"):
        disparity.to_depth(replace(camera, baseline=None))
    with pytest.raises(ValueError, match="made with a camera"):
        DepthMap(pixels, scale_assumed=True).save("b.ply")


@pytest.mark.parametrize("ids", [True, False])
def test_the_edge_branch_learns_only_from_ids(tmp_path, ids):
    model = StereoRDNet("tiny")
    branch = model.net.features.edge_branch
    before = {name: tensor.clone() for name, tensor in branch.state_dict().items()}
    data = StereoData(scenes.stereo_folder(tmp_path, ids=ids), crop_size=(32, 64), batch_size=2)
    trainer(max_steps=3).fit(model, data)
    assert {not torch.equal(v, before[k]) for k, v in branch.state_dict().items()} == {ids}


def test_the_command_writes_every_format_and_goes_past_a_swapped_pair(tmp_path, capsys):
    left, right, truth = scenes.stereo_pair(8, 20, SIZE)
    for name, view in {"left/a": right, "right/a": left, "left/b": left, "right/b": right}.items():
        scenes.save(tmp_path / f"in/{name}.png", view)
    CAMERA.save("in/camera.json")
    assert main(["stereo", "in", "--out", "out", "--ply"]) == 1
    assert "a.png: left and right look swapped" in capsys.readouterr().err
    names = ["clouds/b.ply", "depth/b.png", "disparity/b.pfm", "kitti/b.png", "pictures/b.jpg"]
    assert sorted(Path("out").glob("*/*.*")) == [Path("out", name) for name in names]
    pixels = cv2.imread("out/disparity/b.pfm", cv2.IMREAD_UNCHANGED)
    assert np.median(np.abs(pixels - truth)) < 0.3
    np.testing.assert_allclose(np.array(Image.open("out/kitti/b.png")) / 256, pixels, atol=0.004)
    millimetres = np.array(Image.open("out/depth/b.png"))
    assert np.median(millimetres[truth == 20]) == pytest.approx(1000, rel=0.02)

    assert main(["stereo", "in/left/b.png", "in/right/b.png", "--out", "one"]) == 0
    assert Path("one/disparity/b.pfm").read_bytes() == Path("out/disparity/b.pfm").read_bytes()
    assert Path("one/depth/b.png").exists()
    Path("in/disparity").mkdir()
    assert main(["stereo", "in", "--out", "in", "--overwrite"]) == 1
    assert "looks like measurements" in capsys.readouterr().err
    Path("in/right/a.png").unlink()
    assert main(["stereo", "in/left", "in/right"]) == 1
    assert "a.png: has no other view" in capsys.readouterr().err


def test_the_command_takes_two_folders_of_videos(capsys):
    for side, view in zip(("left", "right"), scenes.stereo_pair(), strict=False):
        Path(side).mkdir()
        video = cv2.VideoWriter(
            f"{side}/row_{side}.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (96, 64)
        )
        for _ in range(3):
            video.write(view)
        video.release()
    assert main(["stereo", "left", "right", "--every", "2", "--out", "out"]) == 0
    assert "2 pair(s), but no depth" in capsys.readouterr().out
    pixels = cv2.imread("out/disparity/row_left/000002.pfm", cv2.IMREAD_UNCHANGED)
    assert np.median(pixels) == pytest.approx(4, abs=0.3)
