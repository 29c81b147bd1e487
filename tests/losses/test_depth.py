import math

import numpy as np
import pytest
import torch
from scipy.ndimage import binary_erosion, sobel

from orchardvision.losses import (
    CharbonnierLoss,
    DepthLoss,
    LogDepthLoss,
    RelativeLoss,
    ReliefLoss,
    ScaleInvariantLoss,
    WaveletLoss,
    mask_loss,
    quality_focal_loss,
)

DEPTH_LOSSES = [
    CharbonnierLoss,
    DepthLoss,
    LogDepthLoss,
    RelativeLoss,
    ReliefLoss,
    ScaleInvariantLoss,
    WaveletLoss,
]


def test_depth_terms_match_the_published_formula():
    prediction, truth = np.random.default_rng(0).uniform(0.5, 4, (2, 12, 15))
    known = np.ones(truth.shape, bool)
    known[3:5, 6:9] = False
    inner = binary_erosion(known, np.ones((3, 3)))
    p, g = (np.stack([-sobel(d, 1), -sobel(d, 0), np.ones_like(d)]) for d in (prediction, truth))
    cosine = (p * g).sum(0) / np.linalg.norm(p, axis=0) / np.linalg.norm(g, axis=0)
    expected = {
        "depth": np.log(np.abs(prediction - truth) + 0.5)[known].mean() - math.log(0.5),
        "gradient": np.log(np.abs(p - g)[:2] + 0.5).sum(0)[inner].mean() - 2 * math.log(0.5),
        "normal": (1 - cosine)[inner].mean(),
    }
    terms = DepthLoss().terms(
        torch.tensor(prediction), torch.tensor(np.where(known, truth, np.nan))
    )
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, rel=1e-5)


def test_pixel_losses_on_paper():
    prediction = torch.tensor([[[2.0, 1.0]], [[3.0, 9.0]]])
    truth = torch.tensor([[[1.0, 2.0]], [[3.0, math.nan]]])
    assert CharbonnierLoss()(prediction, truth) == pytest.approx((1 + 1 + 0.001) / 3)
    assert RelativeLoss(1)(prediction, truth) == pytest.approx(
        (2**0.5 * 0.75 + 0.001) / (2**0.5 + 1), rel=1e-5
    )
    assert RelativeLoss(0)(prediction, truth) == pytest.approx(
        (2**0.5 * math.log(2) + 0.001) / (2**0.5 + 1), rel=1e-5
    )
    halved = math.log(2) + math.log(2) ** 2
    assert LogDepthLoss()(prediction, 2 * prediction) == pytest.approx(halved, rel=1e-5)
    doubled = ScaleInvariantLoss()(2 * prediction, prediction)
    assert doubled == pytest.approx(10 * math.sqrt(0.15) * math.log(2), abs=0.011)


def test_wavelet_loss_on_paper():
    # Errors of 1 and 0.1 in log depth: above the knee at 0.2, and below it.
    berhu = WaveletLoss().terms(torch.tensor([[[1, 0.1]]]).exp(), torch.ones(1, 1, 2))["depth"]
    assert berhu == pytest.approx(((1 + 0.04) / 0.4 + 0.1) / 2)
    # A ramp of 0.01 a pixel slopes in the mean band alone: 0.02 a block, times Sobel's 8.
    ramp = 1 + 0.01 * torch.arange(12.0).repeat(1, 12, 1)
    slope = WaveletLoss().terms(ramp, torch.ones_like(ramp))["gradient"]
    assert slope == pytest.approx(math.log1p(0.16 / 0.5) / 4, rel=1e-4)


@pytest.mark.parametrize("loss", DEPTH_LOSSES)
@pytest.mark.parametrize("hole", [math.nan, math.inf, 0.0])
def test_holes_neither_cost_nor_teach(loss, hole):
    truth = torch.rand(2, 1, 10, 10) + 1
    prediction = truth.clone()
    truth[..., 4:6, 4:6], prediction[..., 4:6, 4:6] = hole, 50
    assert loss()(prediction, truth) < 0.0011  # Charbonnier's floor is 0.001
    prediction = (prediction + 0.3).requires_grad_()
    loss()(prediction, truth).backward()
    assert prediction.grad.isfinite().all()
    assert (prediction.grad[..., 4:6, 4:6] == 0).all()


@pytest.mark.parametrize("loss", DEPTH_LOSSES)
def test_no_known_depth_gives_a_zero_that_can_be_backpropagated(loss):
    prediction = torch.ones(1, 1, 8, 8, requires_grad=True)
    value = loss()(prediction, torch.zeros(1, 1, 8, 8))
    value.backward()
    assert value.item() == pytest.approx(0, abs=1e-8)
    assert (prediction.grad == 0).all()


def test_detection_losses_on_paper():
    focal = quality_focal_loss(torch.zeros(2), torch.tensor([0.5, 1.0]))
    assert focal.tolist() == pytest.approx([0, math.log(2) / 4])
    dice = (2 * 2 + 1) / (1 + 4 + 1)
    assert mask_loss(torch.zeros(1, 2, 2), torch.ones(1, 2, 2)) == pytest.approx(
        math.log(2) + 1 - dice
    )


def test_relief_ignores_scale_and_counts_a_missed_step():
    truth = torch.ones(1, 1, 2, 2)
    assert ReliefLoss().terms(3 * truth, truth)["relief"] == 0
    truth[..., 1] = math.exp(0.1)
    # Of the eight terms, only the neighbours across miss: by 0.1, which is the knee.
    expected = 3 * 0.1 * math.log(2) / 8
    assert ReliefLoss().terms(torch.ones(1, 1, 2, 2), truth)["relief"] == pytest.approx(
        expected, 1e-4
    )
