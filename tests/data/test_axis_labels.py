"""Stem and calyx labels in every format, and the crops made from them."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from orchardvision.augment import AxisAugment
from orchardvision.data import InstanceData, KeypointData
from orchardvision.geometry.axes import cut_square
from tests import scenes
from tests.scenes import AXES, BOXES, shape

RECTANGLES = [shape("rectangle", [box[2:], box[:2]]) for box in BOXES]
LINES = [shape("line", axis, "pose") for axis in AXES]
POINTS = [
    shape("point", [axis[end]], name, group)
    for group, axis in enumerate(AXES)
    for end, name in ((1, "Calyx"), (0, "stem"))
]


def read(root, **options):
    data = KeypointData(root, **options)
    data.setup()
    return [(list(a.box), (a.axis.stem, a.axis.calyx)) for p in data.test for a in p.annotations]


def coco(names, keypoints):
    scenes.save(Path("set/a.png"), scenes.photo())
    entries = [
        {"image_id": 0, "category_id": 3, "bbox": [x0, y0, x1 - x0, y1 - y0], "keypoints": points}
        for (x0, y0, x1, y1), points in zip(BOXES, keypoints, strict=True)
    ]
    content = {
        "images": [{"id": 0, "file_name": "a.png"}],
        "categories": [{"id": 3, "name": "apple", "keypoints": names}],
        "annotations": entries,
    }
    Path("set/labels.json").write_text(json.dumps(content))
    return "set"


@pytest.mark.parametrize(
    "shapes",
    [
        LINES[::-1] + RECTANGLES,
        [shape("circle", [[x, y], [x + r, y]]) for x, y, r in scenes.APPLES] + LINES,
        RECTANGLES + POINTS,
        [rectangle | {"group_id": group} for group, rectangle in enumerate(RECTANGLES)] + POINTS,
    ],
)
def test_labelme_forms(tmp_path, shapes):
    scenes.write_labelme(tmp_path / "a.json", shapes)
    assert read(tmp_path) == list(zip(BOXES, AXES, strict=True))


def test_points_alone_get_boxes_and_a_fruit_without_an_axis_is_left_out(tmp_path):
    scenes.write_labelme(tmp_path / "a.json", POINTS[2:])
    [(box, _)] = read(tmp_path)
    assert box == pytest.approx([68 - 16.9, 40 - 16.9, 68 + 16.9, 40 + 16.9])  # 1.3 x 26 px
    scenes.write_labelme(tmp_path / "a.json", RECTANGLES + LINES[1:])
    assert read(tmp_path) == [(BOXES[1], AXES[1])]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (RECTANGLES[:1] + LINES, r"a\.json: the axis from \(80, 45\) has no box"),
        (RECTANGLES + POINTS[1:], "group 0 has only a stem"),
        ([point | {"group_id": None} for point in POINTS], "group id"),
        ([shape("point", [[1, 1]], "top")], "name them stem and calyx"),
        (RECTANGLES, "no fruit of 16 px or more has a stem and calyx"),
    ],
)
def test_faulty_labelme_axes_are_named_and_do_not_stop_the_segmenter(tmp_path, shapes, message):
    scenes.write_labelme(tmp_path / "a.json", shapes)
    with pytest.raises(ValueError, match=message):
        read(tmp_path)
    masks = InstanceData(tmp_path)
    masks.setup()
    assert len(masks.test[0].annotations) == sum(s["shape_type"] == "rectangle" for s in shapes)


def test_coco_keypoints_go_by_name_and_hidden_points_count():
    backwards = [[*calyx, 1, *stem, 2] for stem, calyx in AXES]
    assert read(coco(["calyx", "stem"], backwards)) == list(zip(BOXES, AXES, strict=True))
    assert read(coco(["calyx", "stem"], [[0, 0, 0, 5, 5, 2], backwards[1]])) == [
        (BOXES[1], AXES[1])
    ]
    with pytest.raises(ValueError, match="must be called stem and calyx"):
        read(coco(["top", "bottom"], backwards))


@pytest.mark.parametrize("text", ["48 5 40.5 60", "48\r\n5\r\n40.5\r\n60\r\n", "[48, 5, 40.5, 60]"])
def test_crops_with_four_numbers(tmp_path, text):
    scenes.save(tmp_path / "a.jpg", scenes.photo())
    Path("a.txt").write_text(text, encoding="utf-8-sig")
    assert read(tmp_path) == [([0, 0, 96, 64], ((48, 5), (40.5, 60)))]


@pytest.mark.parametrize(
    ("text", "message"), [("0 .5 .5 .2 .2", "5 numbers"), (".5 .1 .5 .9", "pixels")]
)
def test_other_text_files_are_named(tmp_path, text, message):
    scenes.save(tmp_path / "a.jpg", scenes.photo())
    Path("a.txt").write_text(text)
    with pytest.raises(ValueError, match=rf"a\.txt: .*{message}"):
        read(tmp_path)


def test_the_crops_of_one_photo_stay_in_one_split(tmp_path):
    for name in (f"IMG_{photo}_{fruit}" for photo in range(1000, 1006) for fruit in range(3)):
        scenes.save(tmp_path / f"{name}.png", scenes.photo())
        Path(f"{name}.txt").write_text("48 5 40 60")
    data = KeypointData(tmp_path)
    data.setup()
    train, val = ({photo.path.stem[:8] for photo in split} for split in (data.train, data.val))
    assert len(val) == 1
    assert train.isdisjoint(val)


def centroids(weights):
    steps = torch.arange(weights.shape[-1]) + 0.5
    return (
        torch.stack([weights.sum(-2) @ steps, weights.sum(-1) @ steps], -1)
        / weights.sum((-1, -2))[..., None]
    )


@pytest.mark.parametrize("box", [(80, 50, 130, 70), (-20.5, -90, 230, 210), (95, 55, 103.5, 64)])
def test_a_crop_maps_back_to_the_photo(box):
    image = np.zeros((120, 200, 3), np.uint8)
    image[58:62, 98:102, 0] = 255
    crop, corner, scale = cut_square(image, np.array(box, float), 1.4, 96)
    found = centroids(torch.tensor(crop[..., 0] - crop[..., 1]).float()).numpy() * scale + corner
    np.testing.assert_allclose(found, (100, 60), atol=0.05 + 0.25 * scale)


def test_points_follow_every_turn_flip_and_jitter(tmp_path):
    data = KeypointData(scenes.axis_folder(tmp_path), val_share=0, batch_size=40)
    data.setup()
    augment = AxisAugment(any_angle=1, light=0, blur=0, shade=0, bare=0)
    batch = data.augmented(next(iter(data.train_dataloader())), augment)
    red, green, blue = batch["image"].unbind(dim=1)
    spots = torch.stack([(green > 0.8) & (red > 0.8), (blue > 0.6) & (green < 0.2)], dim=1)
    assert batch["image"].shape[1:] == (3, 96, 96)
    assert (centroids(spots.float()) - batch["points"]).norm(dim=-1).quantile(0.9) < 0.5
    downward = batch["points"][:, 1, 1] > batch["points"][:, 0, 1]
    assert 0.2 < downward.float().mean() < 0.8
