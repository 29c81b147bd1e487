"""Metrics against pycocotools, NumPy and values worked out on paper."""

import numpy as np
import pytest
import torch
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import masks_to_boxes

from orchardvision.metrics import (
    RMSE,
    AbsRel,
    DeltaAccuracy,
    DepthBoundaryError,
    Log10Error,
    MaskMAP,
)
from tests.scenes import disc

REFERENCES = [
    (AbsRel, lambda p, g: np.mean(np.abs(p - g) / g)),
    (RMSE, lambda p, g: np.sqrt(np.mean((p - g) ** 2))),
    (Log10Error, lambda p, g: np.mean(np.abs(np.log10(p) - np.log10(g)))),
    (lambda a: DeltaAccuracy(1, a), lambda p, g: np.mean(np.maximum(p / g, g / p) < 1.25)),
    (lambda a: DeltaAccuracy(2, a), lambda p, g: np.mean(np.maximum(p / g, g / p) < 1.5625)),
    (lambda a: DeltaAccuracy(3, a), lambda p, g: np.mean(np.maximum(p / g, g / p) < 1.953125)),
]


@pytest.mark.parametrize(("metric", "reference"), REFERENCES)
def test_depth_metrics_match_numpy(metric, reference):
    prediction, truth = np.random.default_rng(0).uniform(0.5, 4, (2, 4, 20, 30))
    truth[0, :15], truth[1, :, :3], truth[2] = np.nan, 0, np.inf
    known = np.isfinite(truth) & (truth > 0)
    expected = {
        "pooled": reference(prediction[known], truth[known]),
        "per_image": np.mean(
            [reference(prediction[i][known[i]], truth[i][known[i]]) for i in (0, 1, 3)]
        ),
    }
    for average, value in expected.items():
        ours = metric(average)
        ours.update(torch.tensor(prediction[:3, None]), torch.tensor(truth[:3, None]))
        ours.update(torch.tensor(prediction[3]), torch.tensor(truth[3]))
        assert ours.compute().item() == pytest.approx(value, rel=1e-5)


def test_depth_mask_and_shape_check():
    prediction, truth = torch.tensor([[1.5, 9.0]]), torch.ones(1, 2)
    assert AbsRel()(prediction, truth, torch.tensor([[True, False]])) == 0.5
    with pytest.raises(ValueError, match="shapes differ"):
        AbsRel()(prediction.T, truth)


def steps(*columns):
    """Depth that goes between 1 and 2 m at each column, by way of 1.5 m in that column."""
    depth = torch.ones(40, 100)
    for index, column in enumerate(columns):
        depth[:, column:] = 2 - index % 2
        depth[:, column] = 1.5
    return depth


@pytest.mark.parametrize(
    ("found", "true", "variant", "expected"),
    [
        (steps(20), steps(20), "truncated", (0, 0)),
        (steps(23), steps(20), "truncated", (3, 3)),
        (steps(23), steps(20, 80), "truncated", (3, (3 + 3 + 10) / 3)),
        (steps(23), steps(20, 80), "untruncated", (3, (3 + 57) / 2)),
        (steps(23, 80), steps(20), "untruncated", (3, 3)),
        (steps(), steps(20), "truncated", (10, 10)),
    ],
)
def test_boundary_errors_on_paper(found, true, variant, expected):
    metric = DepthBoundaryError(variant)
    metric.update(found, true)
    metric.update(found, steps())  # no true edge, so not scored
    scores = metric.compute()
    assert (scores["accuracy"], scores["completeness"]) == pytest.approx(expected, abs=1e-5)
    assert scores["images"] == 1


def test_boundary_takes_labelled_edges_and_sees_none_at_holes():
    edges, holed = torch.zeros(40, 100, dtype=torch.bool), steps(20)
    edges[:, 25], holed[10:30, 50:70] = True, torch.nan
    assert DepthBoundaryError()(steps(20), steps(20), edges)["accuracy"] == 5
    assert DepthBoundaryError()(steps(20), holed)["completeness"] == 0


def instances(circles, size=(120, 160), **fields):
    masks = torch.tensor(np.array([disc(*c, size) for c in circles], bool)).view(-1, *size)
    boxes = masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1])
    fields = {name: torch.tensor(values) for name, values in fields.items()}
    return {"masks": masks, "boxes": boxes, "labels": torch.zeros(len(masks)).long(), **fields}


def pycocotools_scores(preds, targets, kind):
    def data_set(side):
        entries = []
        for image, item in enumerate(side):
            for i, (x0, y0, x1, y1) in enumerate(item["boxes"].tolist()):
                entries.append(
                    {
                        "id": len(entries) + 1,
                        "image_id": image,
                        "category_id": int(item["labels"][i]),
                        "bbox": [x0, y0, x1 - x0, y1 - y0],
                        "area": int(item["masks"][i].sum()),
                        "segmentation": coco_mask.encode(np.asfortranarray(item["masks"][i], "u1")),
                        "iscrowd": int(item["iscrowd"][i]) if "iscrowd" in item else 0,
                        "score": float(item["scores"][i]) if "scores" in item else 1,
                    }
                )
        coco = COCO()
        coco.dataset = {
            "images": [{"id": i, "height": 120, "width": 160} for i in range(len(side))],
            "annotations": entries,
            "categories": [{"id": 0}, {"id": 1}],
        }
        coco.createIndex()
        return coco

    evaluator = COCOeval(data_set(targets), data_set(preds), kind)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[:3]


def test_average_precision_matches_pycocotools():
    rng, preds, targets = np.random.default_rng(0), [], []
    for true_count, hits, false_count in [(9, 7, 3), (0, 0, 4), (5, 0, 0), (14, 14, 2), (0, 0, 0)]:
        circles = rng.uniform((0, 0, 6), (160, 120, 16), (true_count + false_count, 3))
        labels = rng.integers(2, size=len(circles))
        crowd = rng.random(true_count) < 0.15
        targets.append(instances(circles[:true_count], labels=labels[:true_count], iscrowd=crowd))
        chosen = np.r_[:hits, true_count : len(circles)]
        moved = circles[chosen] + rng.normal(0, 0.9, (len(chosen), 3))
        preds.append(instances(moved, labels=labels[chosen], scores=rng.random(len(chosen))))
    metric = MaskMAP()
    metric.update(preds[:2], targets[:2])
    metric.update(preds[2:], targets[2:])
    scores = metric.compute()
    for name, kind in (("mask", "segm"), ("box", "bbox")):
        expected = pycocotools_scores(preds, targets, kind)
        assert 0.1 < expected[0] < 0.9
        ours = [scores[f"{name}_{key}"].item() for key in ("ap", "ap50", "ap75")]
        assert ours == pytest.approx(expected, abs=1e-6)


def test_three_hundred_fruit_in_one_image():
    circles = [(4 + 8 * (i % 20), 4 + 8 * (i // 20), 3) for i in range(300)]
    scores = MaskMAP()([instances(circles, scores=np.linspace(0.6, 1, 300))], [instances(circles)])
    assert all(score == pytest.approx(1) for score in scores.values())


def test_images_without_fruit_or_without_detections():
    apple, nothing = [(30, 30, 9)], instances([], scores=[])
    preds = [instances(apple, scores=[0.8]), instances(apple, scores=[0.9])]
    assert MaskMAP()(preds, [instances(apple), nothing])["mask_ap"] == pytest.approx(0.5)
    missed = MaskMAP()([nothing], [instances(apple)])
    assert missed["mask_ap"] == missed["box_ap"] == missed["recall"] == 0
    assert all(score.isnan() for score in MaskMAP()([nothing], [nothing]).values())


def test_precision_and_recall_on_paper():
    fruit = [(x, 30, 9) for x in (20, 50, 80, 110)]
    truth = instances([*fruit, (80, 90, 25)], iscrowd=[0, 0, 0, 0, 1])
    # Two right, one right but too weak, one false, and one on the crowd, which is not counted.
    found = instances([*fruit[:3], (145, 30, 9), (80, 90, 9)], scores=[0.9, 0.8, 0.3, 0.7, 0.9])
    scores = MaskMAP()([found], [truth])
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 3, 2 / 4))


def test_box_only_targets_and_bad_masks():
    found, truth = instances([(30, 30, 9)], scores=[0.9]), instances([(30, 30, 9)])
    scores = MaskMAP()([found], [{"boxes": truth["boxes"], "labels": truth["labels"]}])
    assert scores["box_ap"] == pytest.approx(1)
    assert scores["mask_ap"].isnan()
    with pytest.raises(ValueError, match="differ in size"):
        MaskMAP().update([found], [instances([(30, 30, 9)], size=(60, 80))])
    with pytest.raises(ValueError, match="threshold"):
        MaskMAP().update([found | {"masks": found["masks"].float()}], [truth])
