"""timm's HRNet, with the paper's dense blocks and fusion put in."""

from typing import Any

from torch import Tensor, nn

from orchardvision.nets.blocks import timm_encoder
from orchardvision.nets.hrnet.blocks import AttentionFusion, DenseBlock, DenseResidual
from orchardvision.nets.hrnet.config import HRNetConfig


class AttentiveExchange(nn.Module):
    """One of timm's HRNet modules, fusing its branches by attention in place of a sum."""

    def __init__(self, module: Any, start_as_sum: bool) -> None:
        super().__init__()
        self.branches = module.branches
        self.resamplers = module.fuse_layers
        widths = module.num_in_chs
        self.fusions = nn.ModuleList(AttentionFusion(w, len(widths), start_as_sum) for w in widths)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [branch(features) for branch, features in zip(self.branches, maps, strict=True)]
        return [
            fuse([resample(features) for resample, features in zip(row, maps, strict=True)]).relu()
            for fuse, row in zip(self.fusions, self.resamplers, strict=True)
        ]


def hrnet_encoder(config: HRNetConfig, dense: bool, cbam: bool, pretrained: bool) -> Any:
    """A module that returns the stem's map at stride 2 and the branches at strides 4 to 32."""
    encoder = timm_encoder(config.encoder, pretrained, feature_location="")

    def densified(blocks: nn.Sequential, inputs: int, outputs: int) -> nn.Sequential:
        if config.grafted:
            return nn.Sequential(blocks, DenseResidual(outputs, config.growth))
        return nn.Sequential(DenseBlock(inputs, outputs, config.growth), nn.ReLU(inplace=True))

    if dense:
        stem = encoder.conv2.out_channels
        stage1 = encoder.layer1[-1].conv3.out_channels
        encoder.layer1 = densified(encoder.layer1, stem, stage1)
    for stage in (encoder.stage2, encoder.stage3, encoder.stage4):
        if dense:
            first = stage[0]
            width = stage[0].num_in_chs[-1]  # the last branch is the new one
            first.branches[-1] = densified(first.branches[-1], width, width)
        if cbam:
            for index, module in enumerate(stage):
                stage[index] = AttentiveExchange(module, start_as_sum=config.grafted)
    return encoder
