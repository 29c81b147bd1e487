"""Counts the multiply-adds of each base on one 608x456 image, alone and under SFFNet.

python examples/benchmarks/depth_operations.py
"""

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from orchardvision import DepthSFFNet


def millions(module: nn.Module) -> float:
    return sum(parameter.numel() for parameter in module.parameters()) / 1e6


def giga_macs(model: nn.Module) -> float:
    with FlopCounterMode(display=False) as counter:
        model.eval()(torch.empty(1, 3, 456, 608))
    return counter.get_total_flops() / 2e9


def main() -> None:
    rows = [("paper", base) for base in ("sarpn", "jadn", "bts", "hrnet", "unet")]
    with torch.device("meta"):
        for preset, base in [*rows, ("slim", "jadn")]:
            alone, refined = (
                DepthSFFNet(preset, base=base, refine=refine, pretrained_encoder=False)
                for refine in (False, True)
            )
            before, after = giga_macs(alone), giga_macs(refined)
            print(
                f"{preset} {base}: {millions(alone):.1f} M + {millions(refined.net.sffnet):.3f} M, "
                f"{before:.1f} -> {after:.1f} GMAC, {1 - after / before:.1%} saved"
            )


if __name__ == "__main__":
    main()
