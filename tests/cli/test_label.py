"""The `label` command, with a SAM that is small enough to build here."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from orchardvision.cli import main
from orchardvision.data import InstanceData
from orchardvision.data.outlining import _mask_in
from tests import scenes
from tests.scenes import shape


@pytest.fixture
def sam():
    """Random weights, but for a last layer that says "inside" everywhere."""
    vision = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "mlp_dim": 16}
    model = transformers.SamModel(transformers.SamConfig(vision_config=vision))
    decoder = model.mask_decoder
    for layer in (decoder.upscale_conv2, decoder.output_hypernetworks_mlps[0].proj_out):
        torch.nn.init.zeros_(layer.weight), torch.nn.init.ones_(layer.bias)
    model.save_pretrained("sam")
    transformers.SamProcessor(transformers.SamImageProcessor()).save_pretrained("sam")
    return "sam"


def test_boxes_become_marked_outlines_and_outlines_stay(sam):
    shapes = [
        shape("rectangle", [[10, 8], [38, 36]]),
        shape("circle", [[68, 40], [86, 40]], "pear"),
    ]
    labels = scenes.write_labelme(Path("in/train/a.json"), shapes)
    before = labels.read_bytes()
    assert main(["label", "in", "--weights", sam, "--out", "out"]) == 0
    assert labels.read_bytes() == before
    assert "model-labelled" in str(json.loads(Path("out/labelme/train/a.json").read_text())).lower()
    for source in ("out", "out/coco.json"):
        data = InstanceData(source)
        data.setup()
        apple, pear = data.test[0].annotations
        assert apple.mask.box == pytest.approx((8, 6, 40, 38), abs=1)
        assert (pear.label, pear.mask.area) == ("pear", pytest.approx(np.pi * 18**2, rel=0.05))


def test_logits_cover_the_photo_padded_to_a_square():
    logits = torch.full((1, 256, 256), -1.0)
    logits[:, 32:64, 128:192] = 1
    assert _mask_in((0, 0, 1024, 300), logits, 300, 1024).box == (512, 128, 768, 256)
