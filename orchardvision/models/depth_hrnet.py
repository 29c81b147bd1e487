"""DepthHRNet: metric depth from one photo."""

from dataclasses import asdict
from typing import Any

from orchardvision.geometry.resizing import DEFAULT_WORKING_FOCAL
from orchardvision.losses import DepthLoss
from orchardvision.models.depth import DepthModel, LossName
from orchardvision.models.presets import choose_preset, customised
from orchardvision.nets.hrnet import PRESETS, HRNetDepth


class DepthHRNet(DepthModel):
    """A four-branch HRNet with dense blocks, attention fusion and a stripe refinement head.

    The paper's HRNet-A has only `dense`, HRNet-B only `cbam` and HRNet-C only `stripes`.

    Args:
        preset: "w18", "paper" (four times as wide, trained from scratch), or "tiny" for tests.
        dense: Use dense blocks in stage 1 and on each new branch.
        cbam: Fuse branches by concatenation and attention, not by their sum.
        stripes: Refine the output with stripe convolutions.
        focal_px: The focal length that photos are resized to. Higher is finer and slower.
        depth_range: The nearest and farthest output, in metres.
        calibrated: Whether the training photos had a known focal length. Training sets this.
        reach_m: An output past this means only "far". Fine-tuning keeps the sky out there.
        error_scale: A factor on the `errors_m` of each result.
        frozen_batch_norm: Training keeps the stored statistics. Those of a few crops would take
            out the scene's scale.
        architecture: Changes to the preset, by the names in `HRNetConfig`.
        pretrained_encoder: Start "w18" from its ImageNet weights, which timm downloads.
        loss: The "paper"'s depth, gradient and normal loss in metres, or `ReliefLoss`.
        lr: The peak learning rate.

    Example:
        ```python
        depth = DepthHRNet.from_pretrained().predict("tree.jpg", camera="camera.json")
        depth.meters
        ```

    Reference:
        Long, Gao and Zhang (2022), <https://doi.org/10.11975/j.issn.1002-6819.2022.23.013>.
    """

    default_weights = "hrnet-w18.rendered"
    presets = PRESETS

    def __init__(
        self,
        preset: str = "w18",
        *,
        dense: bool = True,
        cbam: bool = True,
        stripes: bool = True,
        focal_px: float = DEFAULT_WORKING_FOCAL,
        depth_range: tuple[float, float] = (0.1, 20.0),
        calibrated: bool = True,
        reach_m: float | None = None,
        error_scale: float = 1.0,
        frozen_batch_norm: bool = False,
        architecture: dict[str, Any] | None = None,
        pretrained_encoder: bool = True,
        loss: LossName = "paper",
        lr: float = 5e-4,
    ) -> None:
        super().__init__(focal_px, depth_range, loss, DepthLoss())
        config = customised(choose_preset(PRESETS, preset), architecture)
        switches = {"dense": dense, "cbam": cbam, "stripes": stripes}
        self.save_hyperparameters()
        self.spell_out(architecture=asdict(config))
        pretrained = pretrained_encoder and config.grafted
        self.net = HRNetDepth(config, depth_range, **switches, pretrained=pretrained)
