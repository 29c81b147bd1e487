import math

import numpy as np
import pytest
import torch
from scipy.ndimage import binary_erosion, sobel

from orchardvision.losses import DepthLoss, mask_loss, quality_focal_loss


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


@pytest.mark.parametrize("hole", [math.nan, math.inf, 0.0])
def test_holes_neither_cost_nor_teach(hole):
    truth = torch.rand(2, 1, 10, 10) + 1
    prediction = truth.clone()
    truth[..., 4:6, 4:6], prediction[..., 4:6, 4:6] = hole, 50
    assert DepthLoss()(prediction, truth) == pytest.approx(0, abs=1e-6)
    prediction = (prediction + 0.3).requires_grad_()
    DepthLoss()(prediction, truth).backward()
    assert prediction.grad.isfinite().all()
    assert (prediction.grad[..., 4:6, 4:6] == 0).all()


def test_no_known_depth_gives_a_zero_that_can_be_backpropagated():
    prediction = torch.ones(1, 1, 8, 8, requires_grad=True)
    loss = DepthLoss()(prediction, torch.zeros(1, 1, 8, 8))
    loss.backward()
    assert loss == 0
    assert (prediction.grad == 0).all()


def test_detection_losses_on_paper():
    focal = quality_focal_loss(torch.zeros(2), torch.tensor([0.5, 1.0]))
    assert focal.tolist() == pytest.approx([0, math.log(2) / 4])
    dice = (2 * 2 + 1) / (1 + 4 + 1)
    assert mask_loss(torch.zeros(1, 2, 2), torch.ones(1, 2, 2)) == pytest.approx(
        math.log(2) + 1 - dice
    )
