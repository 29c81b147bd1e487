"""Metrics with our results, in collections, and as plots."""

from functools import partial

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from torchmetrics import MetricCollection

from orchardvision import Axes, DepthMap, Disparity, Instances, metrics
from orchardvision.geometry.masks import MaskCrop
from tests import scenes

PHOTO = scenes.photo()
BOXES = np.array(scenes.BOXES, np.float32)
TRUE_DEPTH = np.where(np.arange(96) < 30, 1, 2).astype(np.float32) * np.ones((64, 1), np.float32)


def depth(off):
    wrong = np.roll(TRUE_DEPTH, 14 * off, axis=1) * (1 + off * np.linspace(0, 1.5, 64)[:, None])
    return DepthMap(wrong.astype(np.float32))


def disparity(off):
    return Disparity(3 * depth(off).meters, TRUE_DEPTH, TRUE_DEPTH, PHOTO)


def fruit(off):
    crops = tuple(MaskCrop.from_array(scenes.disc(*apple)) for apple in scenes.APPLES)
    scores = np.array([1, 1 - 0.4 * off])
    return Instances(BOXES, scores, np.zeros(2, int), crops, ("apple",), PHOTO)


def axes(off):
    stems, calyxes = np.array(scenes.AXES, np.float32).transpose(1, 0, 2)
    return Axes(stems + 4 * off, calyxes, np.ones(2), np.zeros(2), BOXES, PHOTO)


AVERAGES = [{"average": "per_image"}, {"average": "pooled"}]
SETTINGS = {
    "AbsRel": (depth, AVERAGES),
    "RMSE": (depth, AVERAGES),
    "Log10Error": (depth, AVERAGES),
    "DeltaAccuracy": (depth, [{"power": 2}, {"power": 3}]),
    "DepthBoundaryError": (depth, [{"variant": "truncated"}, {"variant": "untruncated"}]),
    "EPE": (disparity, AVERAGES),
    "D1": (disparity, AVERAGES),
    "BadPixels": (disparity, [{"threshold": 2}, {"threshold": 3}]),
    "MaskMAP": (fruit, [{"min_score": 0.5}, {"min_score": 0.7}]),
    "KeypointMAP": (axes, [{"sigmas": (0.05, 0.05)}, {"sigmas": (0.2, 0.2)}]),
    "AngleError": (axes, [{"min_span": 0.1}, {"min_span": 0.68}]),
}


def values(scores):
    return [float(x) for x in (scores.values() if isinstance(scores, dict) else [scores])]


@pytest.mark.parametrize("name", metrics.__all__)
def test_a_tie_on_the_first_batch_merges_nothing(name):
    result, settings = SETTINGS[name]
    makers = [partial(getattr(metrics, name), **each) for each in settings]
    together = MetricCollection({"a": makers[0](), "b": makers[1]()})
    apart = [make() for make in makers]
    for metric in (together, *apart):
        metric.update([result(0)], [result(0)])
        metric.update([result(1)], [result(0)])
    assert len(together.compute_groups) == 2
    np.testing.assert_equal(
        values(together.compute()), [x for each in apart for x in values(each.compute())]
    )


def test_metrics_of_different_kinds_stay_apart_after_a_perfect_batch():
    together = MetricCollection([metrics.AbsRel(), metrics.RMSE()])
    together.update(torch.full((1, 1), 2.0), torch.full((1, 1), 2.0))
    together.update(torch.full((1, 1), 3.0), torch.full((1, 1), 2.0))
    assert together.compute() == {"AbsRel": 0.25, "RMSE": 0.5}


@pytest.mark.parametrize("name", metrics.__all__)
def test_results_score_as_their_tensors_do_and_plot(name):
    def tensors(result):
        if hasattr(result, "to_dict"):
            dense = result.to_dict() | ({"masks": result.masks} if name == "MaskMAP" else {})
            return [{key: torch.tensor(value) for key, value in dense.items()}]
        return torch.tensor(result.meters if isinstance(result, DepthMap) else result.pixels)

    result, _ = SETTINGS[name]
    metric = getattr(metrics, name)()
    expected = values(metric(tensors(result(1)), tensors(result(0))))
    assert np.nansum(expected) > 0
    np.testing.assert_equal(values(metric(result(1), result(0))), expected)
    np.testing.assert_equal(values(metric([result(1)], tensors(result(0)))), expected)
    _, drawn = metric.plot(ax=Figure().subplots())
    assert drawn.lines
