"""The networks' structure: presets, switches and what each part may touch."""

import pytest
import timm
import torch
from torch.nn import functional as F
from torchvision.models.detection import maskrcnn_resnet50_fpn

from orchardvision import AppleMaskRCNN, DepthHRNet
from orchardvision.nets import hrnet
from orchardvision.nets.blocks import conv_bn_relu
from orchardvision.nets.hrnet.blocks import CBAM, DenseBlock, StripeRefinement
from orchardvision.nets.hrnet.encoder import hrnet_encoder
from orchardvision.nets.mask_rcnn import Target
from orchardvision.nets.mask_rcnn.pyramid import SPP
from orchardvision.nets.rdnet.aggregation import conv3d
from tests.training import millions


def test_grafted_encoder_starts_as_timms():
    torch.manual_seed(1)
    plain = timm.create_model("hrnet_w18", features_only=True, feature_location="").eval()
    torch.manual_seed(1)
    grafted = hrnet_encoder(hrnet.PRESETS["w18"], dense=True, cbam=True, pretrained=False).eval()
    images = torch.rand(1, 3, 64, 64)
    with torch.no_grad():
        for ours, theirs in zip(grafted(images), plain(images), strict=True):
            assert (ours - theirs).abs().max() < 1e-4 * theirs.abs().max()
    assert millions(grafted) > millions(plain) + 0.3


@pytest.mark.parametrize("switch", [None, "dense", "cbam", "stripes"])
def test_each_switch_adds_its_part_alone(switch):
    parts = {"dense": DenseBlock, "cbam": CBAM, "stripes": StripeRefinement}
    model = DepthHRNet("tiny", **{name: name == switch for name in parts})
    counts = {
        name: sum(isinstance(m, part) for m in model.modules()) for name, part in parts.items()
    }
    # Stage 1 and three new branches; 2 + 3 + 4 fusions and the encoder's output; one head.
    full = {"dense": 4, "cbam": 10, "stripes": 1}
    assert counts == {name: count if name == switch else 0 for name, count in full.items()}
    model(torch.rand(2, 3, 40, 50)).sum().backward()
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_depth_presets():
    with torch.device("meta"):
        paper, default = DepthHRNet("paper"), DepthHRNet(pretrained_encoder=False)
        images = torch.empty(2, 3, 480, 640)
        shapes = [tuple(features.shape[1:]) for features in paper.net.encoder(images)[1:]]
        assert paper(images).shape == (2, 1, 480, 640)
    assert shapes == [(64, 120, 160), (128, 60, 80), (256, 30, 40), (512, 15, 20)]
    assert not any(isinstance(m, timm.models.resnet.Bottleneck) for m in paper.modules())
    assert millions(paper.net.refine) == pytest.approx(125 * 128**2 / 1e6, rel=0.01)
    assert millions(default) < 12


def test_mask_presets():
    with torch.device("meta"):
        presets = ("slim", "paper", "mobilenetv3", "resnet50", "resnet101")
        models = {name: AppleMaskRCNN(name, pretrained_encoder=False) for name in presets}
        stock = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=2)
        maps = models["paper"].net.pyramid(torch.empty(2, 3, 256, 256))
    assert {s: m.shape[1:3] for s, m in maps.items()} == {
        s: (256, 256 // s) for s in (4, 8, 16, 32, 64)
    }
    size = {name: millions(model) for name, model in models.items()}
    assert size["resnet50"] == pytest.approx(millions(stock), abs=0.02)
    assert size["resnet101"] == pytest.approx(62.9, abs=0.1)
    assert size["paper"] - size["mobilenetv3"] == pytest.approx(4 * 160 * 160 / 1e6, abs=0.001)
    assert size["slim"] < 5


def test_spp_equals_the_wide_pools():
    spp, features = SPP(4).eval(), torch.randn(1, 4, 20, 20)
    pools = [F.max_pool2d(features, size, 1, size // 2) for size in (1, 5, 9, 13)]
    torch.testing.assert_close(spp(features), spp.merge(torch.cat(pools, dim=1)))


def target(boxes=(), ignore=()):
    return Target(
        boxes=torch.tensor(boxes).float().view(-1, 4),
        labels=torch.zeros(len(boxes)).long(),
        masks=torch.zeros(len(boxes), 64, 64).bool(),
        ignore=torch.tensor(ignore).float().view(-1, 4),
    )


def test_ignored_regions_teach_nothing():
    net, images = AppleMaskRCNN("tiny").net, torch.rand(2, 3, 64, 64)
    assert net.losses(images, [target()] * 2)["class"] > 0.1
    assert sum(net.losses(images, [target(ignore=[-200, -200, 300, 300])] * 2).values()) == 0


def test_bad_arguments_name_the_choices():
    with pytest.raises(ValueError, match="choose from w18, paper, tiny"):
        DepthHRNet("w19")
    with pytest.raises(ValueError, match="a list of different names"):
        AppleMaskRCNN("tiny", classes="pear")


@pytest.mark.parametrize(
    ("layer", "shape", "layout"),
    [
        (lambda: conv_bn_relu(24, 24, dilation=2)[0], (4, 24, 32, 80), torch.channels_last),
        (lambda: conv3d(48, 48)[0], (2, 48, 2, 8, 20), torch.channels_last_3d),
    ],
)
def test_bf16_gradients_agree_with_float32(layer, shape, layout):
    layer, features = layer(), torch.randn(shape).contiguous(memory_format=layout)
    [expected] = torch.autograd.grad(layer(features).square().sum(), layer.weight)
    with torch.autocast("cpu", torch.bfloat16):
        loss = layer(features).float().square().sum()
    [found] = torch.autograd.grad(loss, layer.weight)
    assert (found - expected).norm() < 0.05 * expected.norm()
