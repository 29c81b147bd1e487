"""Labelme, COCO and YOLO, and how a folder is split."""

import base64
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ExifTags, Image

from orchardvision.data import InstanceData
from orchardvision.data.splits import hold_out
from tests import scenes
from tests.scenes import shape, write_labelme

SQUARE = [[10, 10], [30, 10], [30, 20], [10, 20]]
OTHER = [[50, 30], [60, 30], [60, 50], [50, 50]]


def load(root, **options):
    data = InstanceData(root, **options)
    data.setup()
    return data


def summary(photo):
    return [(a.label, pytest.approx(a.box), a.mask and a.mask.area) for a in photo.annotations]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        (
            [shape("polygon", SQUARE), shape("polygon", OTHER)],
            [((10, 10, 30, 20), 200), ((50, 30, 60, 50), 200)],
        ),
        (
            [shape("polygon", SQUARE, group=0), shape("polygon", OTHER, group=0)],
            [((10, 10, 60, 50), 400)],
        ),
        ([shape("rectangle", [[30, 20], [10, 10]])], [((10, 10, 30, 20), None)]),
        ([shape("rectangle", [[-5, 50], [20, 99]])], [((0, 50, 20, 64), None)]),
        (
            [shape("circle", [[40, 30], [46, 38]])],
            [((30, 20, 50, 40), pytest.approx(314, abs=6))],
        ),
        ([shape(None, SQUARE)], [((10, 10, 30, 20), 200)]),
        ([shape("point", [[5, 5]]), shape("line", SQUARE[:2]), shape("polygon", [[1, 1]])], []),
    ],
)
def test_labelme_shapes(tmp_path, shapes, expected):
    [photo] = load(write_labelme(tmp_path / "a.json", shapes)).test
    assert summary(photo) == [("apple", *fruit) for fruit in expected]


def test_labelme_embedded_photo_and_mask(tmp_path):
    def encoded(pixels):
        return base64.b64encode(scenes.save(tmp_path / "x.png", pixels).read_bytes()).decode()

    mask = shape("mask", [[5, 7], [8, 9]], mask=encoded(np.ones((3, 4), np.uint8)))
    pixels = scenes.photo(seed=5)
    [photo] = load(write_labelme(tmp_path / "a.json", [mask], imageData=encoded(pixels))).test
    assert summary(photo) == [("apple", (5, 7, 9, 10), 12)]
    assert np.array_equal(photo.load(), pixels)


def test_labelme_on_a_turned_phone_photo_from_windows(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    scenes.save(tmp_path / "照片/p.JPG", np.rot90(scenes.photo()), exif=exif)
    circle = shape("circle", [[68, 40], [80, 40]])
    write_labelme(tmp_path / "labels/a.json", [circle], imagePath="..\\照片\\p.JPG")
    (tmp_path / "labels/._a.json").write_bytes(b"\0\5\26\7")
    [photo] = load(tmp_path / "labels").test
    assert photo.path.name == "p.JPG"
    assert photo.load()[photo.annotations[0].mask.window(0, 0, 96, 64)][:, 0].min() > 180


def test_labelme_faults_name_the_file(tmp_path):
    with pytest.raises(ValueError, match=r"a\.json.*for 50x64 pixels"):
        load(write_labelme(tmp_path / "a.json", [], imageWidth=50))
    (tmp_path / "a.png").unlink()
    with pytest.raises(ValueError, match=r"a\.json.*a\.png is absent"):
        load(tmp_path)
    path = write_labelme(tmp_path / "a.json", [shape("polygon", SQUARE, "苹果")])
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False), "gbk")
    with pytest.raises(ValueError, match=r"a\.json: not utf-8"):
        load(tmp_path)
    assert load(tmp_path, encoding="gbk").classes == ["苹果"]


def coco(*names):
    flat = np.ravel(SQUARE).tolist()
    runs = {"size": [64, 96], "counts": [64 * 2 + 3, 4, 60, 4, 64 * 93 - 7]}
    return {
        "images": [{"id": i, "file_name": name} for i, name in enumerate(names)],
        "categories": [{"id": 0, "name": "unused"}, {"id": 7, "name": "pear"}],
        "annotations": [
            {"id": 0, "image_id": 0, "category_id": 7, **fields}
            for fields in (
                {"segmentation": [flat]},
                {"segmentation": runs, "iscrowd": 1},
                {"segmentation": [], "bbox": [1, 2, 3, 4]},
            )
        ],
    }


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("train.json", "images"),
        ("train/_annotations.coco.json", "train"),
        ("annotations/instances_train2017.json", "train2017"),
        ("annotations/instances_default.json", "images/default"),
    ],
)
def test_coco_layouts_with_untidy_ids(tmp_path, labels, images):
    for name in ("a.png", "b.png"):
        scenes.save(tmp_path / images / name, scenes.photo())
    (tmp_path / labels).parent.mkdir(exist_ok=True)
    (tmp_path / labels).write_text(json.dumps(coco("a.png", "b.png")))
    for root in (tmp_path, tmp_path / labels):
        first, second = load(root, val_share=0).train
        boxes = [((10, 10, 30, 20), 200), ((2, 3, 4, 7), 8), ((1, 2, 4, 6), None)]
        assert summary(first) == [("pear", *fruit) for fruit in boxes]
        assert [a.crowd for a in first.annotations] == [False, True, False]
        assert second.annotations == ()


def test_yolo_boxes_polygons_and_background(tmp_path):
    for name in ("train/a", "train/empty", "val/b"):
        scenes.save(tmp_path / f"images/{name}.png", scenes.photo())
    for name, text in {
        "train/a": "\ufeff1 0.5 0.25 0.25 0.25\r\n\r\n",
        "val/b": "0 0 0 0.5 0 0.5 0.5 0 0.5",
    }.items():
        (tmp_path / f"labels/{name}").parent.mkdir(parents=True)
        (tmp_path / f"labels/{name}.txt").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=r"a\.txt, line 1: class 1 .* data\.yaml"):
        load(tmp_path)
    (tmp_path / "data.yaml").write_text("names: [red, green]")
    data = load(tmp_path)
    assert [summary(p) for p in data.train] == [[("green", (36, 8, 60, 24), None)], []]
    assert [summary(p) for p in data.val] == [[("red", (0, 0, 48, 32), 48 * 32)]]
    assert load(tmp_path / "images/val").classes == ["red"]
    (tmp_path / "labels/val/b.txt").write_text("0 48 32 10 10")
    with pytest.raises(ValueError, match="shares of the image"):
        load(tmp_path)


def test_a_folder_without_labels(tmp_path):
    scenes.save(tmp_path / "a.png", scenes.photo())
    with pytest.raises(ValueError, match="no Labelme, COCO or YOLO"):
        load(tmp_path)


def test_labelme_wins_over_coco_but_two_coco_versions_are_ambiguous(tmp_path):
    for name in ("a.png", "b.png"):
        scenes.save(tmp_path / name, scenes.photo())
    for name in ("v1.json", "v2.json"):
        (tmp_path / name).write_text(json.dumps(coco("a.png", "b.png")))
    with pytest.raises(ValueError, match=r"a\.png: is labelled 2 times"):
        load(tmp_path)
    (tmp_path / "b.png").unlink()
    write_labelme(tmp_path / "a.json", [shape("polygon", SQUARE, "corrected")])
    assert load(tmp_path).classes == ["corrected"]


def test_validation_photos_never_train(tmp_path):
    scenes.instance_folder(tmp_path / "a")
    scenes.instance_folder(tmp_path / "b", count=1)
    data = load(tmp_path, val=tmp_path / "b")
    assert [p.path.parent.name for p in data.train + data.val] == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("pattern", "sources"),
    [
        ("DSC_{}_{}.jpg", 5),
        ("t{}_jpg.rf.{}f.jpg", 5),
        ("row{}/frame{}.png", 5),
        ("IMG_{}00{}.jpg", 20),
    ],
)
def test_held_out_share_keeps_sources_together(pattern, sources):
    items = [
        SimpleNamespace(path=Path(pattern.format(source, part)), source=source)
        for part in range(4)
        for source in range(5)
    ]
    train, val = hold_out(items, 0.15)
    assert len(train) + len(val) == 20
    assert len(val) == (4 if sources == 5 else 3)
    assert {item.source for item in val} == {4}


def test_a_long_last_sequence_is_not_held_out():
    names = [
        f"row{row}_{index:03d}.jpg" for row, count in ((1, 20), (2, 200)) for index in range(count)
    ]
    assert [len(x) for x in hold_out([SimpleNamespace(path=Path(x)) for x in names], 0.15)] == [
        200,
        20,
    ]
