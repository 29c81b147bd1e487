"""Networks built elsewhere, as bases."""

from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision.nets.blocks import ImageInput, timm_name
from orchardvision.nets.depth_bases.base import DepthBase
from orchardvision.nets.hrnet import HRNetDepth

SMP_DECODERS = (
    *("unet", "unetplusplus", "manet", "linknet", "fpn", "pspnet"),
    *("deeplabv3", "deeplabv3plus", "pan", "upernet", "segformer", "dpt"),
)
"""Named here, since importing segmentation-models-pytorch takes seconds."""


class HRNetBase(DepthBase):
    """DepthHRNet's network, at its head's own stride."""

    def __init__(self, hrnet: HRNetDepth, depth_range: tuple[float, float]) -> None:
        super().__init__(depth_range, (2,))
        self.hrnet = hrnet

    def logits(self, images: Tensor) -> list[Tensor]:
        return [self.hrnet.logits(images)]


class SmpBase(DepthBase):
    """A segmentation-models-pytorch decoder with one output channel, over a timm encoder."""

    def __init__(
        self,
        decoder: str,
        encoder: str,
        image_input: ImageInput,
        depth_range: tuple[float, float],
        pretrained: bool,
    ) -> None:
        import segmentation_models_pytorch as smp

        super().__init__(depth_range, (1,))
        self.input = image_input
        self.least_side = 128 if decoder == "pan" else 32  # PAN halves its coarsest map thrice
        options = {"dynamic_img_size": True} if encoder.startswith("vit_") else {}
        name = f"tu-{timm_name(encoder)}"
        self.model = smp.create_model(decoder, name, pretrained or None, **options)
        for layer in self.model.segmentation_head.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=1e-3)  # or the sigmoid starts saturated

    def logits(self, images: Tensor) -> list[Tensor]:
        images = self.input(images)
        rows, columns = (max(self.least_side - side, 0) for side in images.shape[-2:])
        return [self.model(F.pad(images, (0, columns, 0, rows)))]
