"""ApplePose: its networks, maps, scores, pictures and command."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from orchardvision import ApplePose
from orchardvision.cli import main
from orchardvision.data import KeypointData
from orchardvision.geometry.boxes import as_boxes
from orchardvision.losses.keypoints import field_targets, heatmap_targets
from orchardvision.metrics import AngleError, KeypointMAP
from orchardvision.metrics.coco import keypoint_similarities
from orchardvision.nets.openpose.encoders import CoordinateAttention
from orchardvision.predictors.axes import find_axes
from orchardvision.predictors.heatmaps import decode
from tests import scenes
from tests.training import millions, trainer


@pytest.mark.parametrize(
    ("preset", "weights", "side", "stages"),
    [
        ("openpose", (48.9, 49.1), 28, (6, 6)),
        ("paper", (24, 31), 14, (6, 1)),
        ("slim", (0, 1.4), 24, (2, 1)),
    ],
)
def test_preset_sizes(preset, weights, side, stages):
    with torch.device("meta"):
        net = ApplePose(preset).net
        maps = net(torch.zeros(2, 3, net.config.size, net.config.size))
    assert weights[0] < millions(net) < weights[1]
    assert (len(maps.heatmaps), len(maps.fields)) == stages
    assert maps.fields[-1].shape == (2, 2, side, side)


@pytest.mark.parametrize("preset", ["paper", "openpose", "tiny"])
def test_every_weight_learns(preset):
    model = ApplePose(
        preset,
        architecture={
            "size": 32,
            "head_width": 8,
            "stages": 2,
            "field_stages": 1 + (preset == "openpose"),
        },
    )
    terms = model.net.losses(
        model.net(torch.rand(2, 3, 32, 32)), 32 * torch.rand(2, 2, 2), torch.rand(2)
    )
    sum(terms.values()).backward()
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def test_coordinate_attention_is_a_row_gate_times_a_column_gate():
    features = torch.rand(1, 16, 5, 7) + 0.5
    gates = (CoordinateAttention(16).eval()(features) / features)[0]
    assert ((gates > 0) & (gates < 1)).all()
    assert (torch.linalg.matrix_rank(gates, rtol=1e-5) == 1).all()


def test_targets_on_paper():
    points = torch.tensor([[[1.5, 2.5], [4.5, 2.5]]])
    stem, calyx, background = heatmap_targets(points, 6, sigma=1)[0]
    assert (stem[2, 1], calyx[2, 4], background[2, 1]) == (1, 1, 0)
    assert stem[3, 2].item() == pytest.approx(math.exp(-1))
    expected = torch.zeros(2, 6, 6)
    expected[0, 2, 1:5] = 1
    assert torch.equal(field_targets(points, 6)[0], expected)
    assert not field_targets(points[:, [0, 0]], 6).any()


def decoded(heatmaps, fields):
    return [torch.tensor(each).float() for each in decode(heatmaps.numpy(), fields.numpy())]


def test_decoding_is_finer_than_a_cell_whichever_way_the_fruit_hangs():
    points = 4 + 16 * torch.rand(200, 2, 2)
    found, _ = decoded(heatmap_targets(points, 24, 0.625)[:, :2], field_targets(points, 24))
    assert (found - points).norm(dim=-1).max() < 0.03


def test_the_field_chooses_between_peaks():
    true, decoy = torch.tensor([[[[12.5, 18.5], [12.5, 5.5]]], [[[3.5, 3.5], [12.5, 5.5]]]])
    heat = 0.45 * heatmap_targets(true, 24, 0.625) + 0.55 * heatmap_targets(decoy, 24, 0.625)
    found, score = decoded(heat[:, :2], field_targets(true, 24))
    torch.testing.assert_close(found, true, atol=0.01, rtol=0)
    assert (
        score < 0.8 * decoded(heatmap_targets(true, 24, 0.625)[:, :2], field_targets(true, 24))[1]
    )


def test_points_map_back_to_the_photo_and_a_short_axis_is_doubted():
    cells = torch.tensor([[[12.0, 6], [18, 12]], [[12, 11], [12, 13]]])

    def mapper(crops):
        return (
            heatmap_targets(cells, 24, 0.625)[:, :2].numpy(),
            field_targets(cells, 24).numpy(),
            np.array([0.5, 0]),
        )

    axes = find_axes(mapper, 96, scenes.photo(), np.array([[10.0, 20, 70, 40]] * 2))
    # The crop is 84 px square about (40, 30), so a cell is 3.5 px.
    np.testing.assert_allclose(axes.keypoints[0], [[40, 9], [61, 30]], atol=0.1, rtol=0)
    assert axes.angles.tolist() == pytest.approx([45, 0], abs=0.3)
    assert axes.tilts.tolist() == pytest.approx([30, 0])
    assert axes.scores[1] < 0.2 < 0.7 < axes.scores[0]


@pytest.mark.parametrize(
    "boxes", [[[30, 10, 20, 40]], [[0, 0, math.nan, 9]], [[100, 0, 120, 9]], [[1, 2, 3]]]
)
def test_bad_boxes_are_refused(boxes):
    with pytest.raises(ValueError, match="x0, y0, x1, y1"):
        as_boxes(boxes, scenes.photo())


def test_no_boxes_many_boxes_and_the_explanation():
    model, image = ApplePose("tiny"), scenes.marked_photo()
    empty = model.predict(image, [])
    assert (empty.stem.shape, empty.angles.shape, empty.plot().size) == ((0, 2), (0,), (96, 64))
    many, one = model.predict(image, scenes.BOXES * 20), model.predict(image, scenes.BOXES[1])
    torch.testing.assert_close(many[39].scores, one.scores)
    assert model.explain(image, scenes.BOXES[0]).size == (5 * 224, 224)
    assert all(parameter.grad is None for parameter in model.parameters())


def random_fruit(count):
    corners, sides = 500 * torch.rand(count, 2), 20 + 90 * torch.rand(count, 1)
    boxes, points = (
        torch.cat([corners, corners + sides], 1),
        corners[:, None] + sides[..., None] * torch.rand(count, 2, 2),
    )
    found = points + 0.06 * sides[..., None] * torch.randn(count, 2, 2)
    seen = torch.cat([points, torch.randint(1, 3, (count, 2, 1))], dim=2)
    seen[0, 0, 2] = 0
    return {"keypoints": found, "boxes": boxes, "scores": torch.rand(count)}, {
        "keypoints": seen,
        "boxes": boxes,
    }


def test_keypoint_map_agrees_with_pycocotools():
    images = [random_fruit(15) for _ in range(4)]

    def entries(side):
        for image, pair in enumerate(images, 1):
            for row, (x0, y0, x1, y1) in enumerate(pair[side]["boxes"].tolist()):
                points = [[*point, 1][:3] for point in pair[side]["keypoints"][row].tolist()]
                yield {
                    **{"id": 100 * image + row, "image_id": image, "category_id": 1, "iscrowd": 0},
                    **{"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)},
                    **{"keypoints": np.ravel(points).tolist(), "num_keypoints": 2},
                    "score": float(pair[0]["scores"][row]),
                }

    truth = COCO()
    listed = {"images": [{"id": i} for i in range(1, 5)], "categories": [{"id": 1}], "info": {}}
    truth.dataset = listed | {"annotations": list(entries(1))}
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(list(entries(0))), "keypoints")
    reference.params.kpt_oks_sigmas = np.array([0.05, 0.07])
    reference.params.areaRng = [[0, 1e10], [0, 64**2], [64**2, 1e10]]
    for step in (reference.evaluate, reference.accumulate, reference.summarize):
        step()
    ours = KeypointMAP(sigmas=(0.05, 0.07))(*zip(*images, strict=True))
    assert 0.2 < reference.stats[0] < 0.8
    assert [float(score) for score in ours.values()] == pytest.approx(reference.stats[:5], abs=1e-6)


def test_points_that_are_not_labelled_do_not_count_in_the_similarity():
    fruit = {"bbox": [0, 0, 10, 10], "area": 100}
    truth = [fruit | {"keypoints": [5, 0, 2, 0, 0, 0]}, fruit | {"keypoints": [0] * 6}]
    found = [{"keypoints": [5, 2, 2, 22, 5, 2]}]  # the calyx is 2 px outside the tripled box
    similarities = keypoint_similarities(found, truth, np.array([0.1, 0.1]))
    np.testing.assert_allclose(similarities, [[np.exp(-0.5), (1 + np.exp(-0.5)) / 2]])


def test_keypoint_map_has_no_cap():
    found, truth = random_fruit(60)
    assert (
        KeypointMAP()([found | {"keypoints": truth["keypoints"][..., :2]}], [truth])["oks_ap"] == 1
    )


def test_angle_error_on_paper():
    def fruit(*ends):
        points = torch.tensor([[(0.0, 0.0), end] for end in ends])
        return [{"keypoints": points, "boxes": torch.tensor([[0.0, 0, 30, 24]] * len(ends))}]

    truth = fruit((0, 20), (20, 0), (-20, -20), (0, 9))  # the last is too short to score
    scores = AngleError()(fruit((5, 5), (-9, 0), (20, -20), (0, -9)), truth)
    expected = {"angle_median": 90, "angle_mean": 105, "down_median": 90, "down_mean": 75}
    assert {name: float(score) for name, score in scores.items()} == pytest.approx(expected)


def test_the_command_writes_labels_that_read_back(tmp_path):
    weights = ApplePose("tiny").save_pretrained("weights")
    photo = scenes.save(tmp_path / "in/=a.png", scenes.marked_photo())
    assert main(["direction", "in", "--crops", "--weights", "weights", "--out", "out"]) == 0
    axes = ApplePose.from_pretrained(weights).predict(photo)
    [row] = csv.DictReader(Path("out/directions.csv").read_text("utf-8-sig").splitlines())
    assert row["image"] == "'=a.png"
    assert float(row["angle"]) == pytest.approx(axes.angles.item(), abs=0.01)
    for labels in ("out", axes.save("one/a.json")):
        data = KeypointData(labels)
        data.setup()
        np.testing.assert_allclose(
            data.scoring_batch(data.test[0])["keypoints"], axes.keypoints, atol=0.06, rtol=0
        )


def test_fine_tuning_adds_the_kinds_of_fruit_in_its_labels(tmp_path):
    model = ApplePose("tiny", classes=["pear"])
    trainer(max_steps=1).fit(model, KeypointData(scenes.axis_folder(tmp_path / "data")))
    saved = ApplePose.from_pretrained(model.save_pretrained(tmp_path / "weights"))
    assert saved.classes == ["apple", "pear"]
