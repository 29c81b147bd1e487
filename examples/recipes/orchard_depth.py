"""Trains the bundled depth models on rendered orchards, and on real photos that a teacher labels.

    render="orchardvision render --camera examples/recipes/depth_camera.json"
    $render --out rendered/varied-a --varied --seed 0 --count 1100
    $render --out rendered/varied-b --varied --seed 10000 --count 1100
    $render --out rendered/plain --seed 20000 --count 300
    python examples/recipes/depth_teacher.py rendered runs/teacher --bf16
    python examples/recipes/depth_labels.py lathort runs/teacher/model labelled --bf16 \\
        --skip scored.txt
    python examples/recipes/orchard_depth.py hrnet runs/hrnet rendered labelled --steps 1500 --bf16

`scored.txt` names the photos that any score uses. Each call goes on from the bundled weights,
with a warm-up and a cosine decay of its own. Run it again to resume.
"""

import argparse
from pathlib import Path
from typing import Any

import kornia.augmentation as K
import lightning as L
import torch
from depth_teacher import FARTHEST_M
from shapes import drawn_shapes
from stages import add_machine_options, fit_stage, machine
from torch import Tensor, nn
from torch.nn import functional as F

from orchardvision import DepthHRNet, DepthSFFNet
from orchardvision.augment import DepthAugment
from orchardvision.augment.coarse import sense_coarsely, vary_relief
from orchardvision.augment.light import OrchardLight
from orchardvision.data import DepthData
from orchardvision.data.depth import DepthCrops
from orchardvision.nets.sffnet import FACTOR

CREDIT = (
    "AppleBBCH76, AppleBBCH81, Pear640, CherryBBCH72 and CherryBBCH81 (CC BY 4.0), photographed in "
    "the LatHort orchard, Dobele, Latvia. Their depths are model-labelled."
)
CAMERA = Path(__file__).with_name("depth_camera.json")
CHINK_PX = 9
CLOSER = 1.9
NIGHT_SHARE = 0.12
REACH_M = 6.0
SHAPES_WEIGHT = 3.0  # they have far fewer edges than foliage


def within_reach(depth: Tensor, factor: Tensor) -> Tensor:
    """All that is out of reach gets one value of the network's, whatever the crop's zoom."""
    farthest = FARTHEST_M * factor
    return torch.where(depth > REACH_M, farthest, depth.minimum(farthest))


def without_chinks(depth: Tensor) -> Tensor:
    """Fills gaps in the foliage that are under 9 px wide, and widens near things by 1 px.

    A network that is taught every chink also sees sky in each glint on a real leaf.
    """
    nearest = -F.max_pool2d(-depth.nan_to_num(FARTHEST_M), CHINK_PX + 2, 1, CHINK_PX // 2 + 1)
    return F.max_pool2d(nearest, CHINK_PX, 1, CHINK_PX // 2).where(depth.isfinite(), torch.nan)


def by_a_weak_lamp(images: Tensor, depth: Tensor) -> Tensor:
    """The photos, underexposed under a narrow beam, so that near foliage too may be black.

    In rendered nights only far things are, and a network then takes every shadow for the sky.
    """
    count, _, height, width = images.shape
    depth = depth.nan_to_num(FARTHEST_M)
    nearest = depth.flatten(1).quantile(0.2, dim=1).view(-1, 1, 1, 1)
    gain, falloff, black = torch.rand(3, count, 1, 1, 1, device=images.device)
    patches = torch.randn(count, 1, 2, 3, device=images.device)
    beam = F.interpolate(patches, (height, width), mode="bicubic").clamp(max=0.5).exp()
    lit = (0.15 + 0.5 * gain) * beam * (nearest / depth).clamp(max=1) ** (1.5 * falloff)
    dimmed = (images * lit - 0.03).clamp(min=0) + 0.05 * black
    return (dimmed + 0.003 * torch.randn_like(images)).clamp(0, 1)


class Weather(nn.Module):
    """Flips, and the light and colour casts that the data lack."""

    def __init__(self) -> None:
        super().__init__()
        self.flip = DepthAugment(jitter=0, degrees=0)
        self.light = nn.Sequential(
            OrchardLight(),
            K.RandomRGBShift(0.05, 0.04, 0.06, p=0.5),
        )

    def forward(self, images: Tensor, depth: Tensor) -> tuple[Tensor, Tensor]:
        images, depth = self.flip(images, depth)
        depth = depth.clamp(max=FARTHEST_M)
        images = self.light(images)
        at_night = torch.rand_like(images[:, :1, :1, :1]) < NIGHT_SHARE
        return torch.where(at_night, by_a_weak_lamp(images, depth), images), depth


class CloseCrops(DepthCrops):
    """Enlarged crops, which count as that much nearer.

    Few frames are nearer than 0.6 m, and the teacher reads those as too far.
    """

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        crop = super().__getitem__(index)
        return crop | {"factor": CLOSER * crop["factor"]}


class MixedData(DepthData):
    """The frames of several folders, all taken at one focal length."""

    def __init__(self, folders: list[Path], **options: Any) -> None:
        super().__init__(folders[0], depth_scale=0.001, val_share=0, crops_per_photo=1, **options)
        self.folders = folders

    def read(self, root: Path) -> dict[str, list[Any]]:
        read = super().read
        return {"train": [frame for folder in self.folders for frame in read(folder)[""]]}

    def training_set(self) -> Any:
        focal = CLOSER * self.model.focal_px
        return super().training_set() + CloseCrops(self.train[::2], focal, self.crop_size, zoom=1.2)


class HRNet(DepthHRNet):
    """Learns the foliage without its chinks."""

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        return super().losses(images, without_chinks(within_reach(target, factor)), factor)


class BaseAlone(DepthSFFNet):
    """The same for SFFNet's base. The upsampler must keep true edges, so it is left as it is."""

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        maps = [depth * factor for depth in self.net.coarse(images)]
        return self.base_losses(maps, without_chinks(within_reach(target, factor)))


class WithShapes(DepthSFFNet):
    """Trains the upsampler too, and also on drawn shapes, which the base network never sees."""

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        drawn, truth = drawn_shapes(images[..., :128, :160])
        varied, powers = vary_relief(truth)
        upsampled = self.net.restore(drawn, sense_coarsely(varied, FACTOR)) ** (1 / powers)
        shapes = SHAPES_WEIGHT * self.upsampled_loss(upsampled, truth)
        return super().losses(images, target, factor) | {"shapes": shapes}


class FrozenStem(L.Callback):
    """Keeps HRNet's costly first layers as ImageNet left them."""

    def on_train_start(self, trainer: L.Trainer, model: Any) -> None:
        if isinstance(model, DepthHRNet):
            net = model.net.encoder
            for early in (net.conv1, net.bn1, net.conv2, net.bn2, net.layer1[0]):
                early.requires_grad_(False).eval()


STUDENTS = {"hrnet": HRNet, "sffnet-base": BaseAlone, "sffnet": WithShapes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=STUDENTS)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--start", help="the weights to go on from (default: the bundled ones)")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--lr", type=float, default=4e-4)
    parser.add_argument("--seed", type=int, default=0)
    add_machine_options(parser)
    args = parser.parse_args()
    torch.set_flush_denormal(True)

    L.seed_everything(args.seed)
    model = STUDENTS[args.task].from_pretrained(args.start, lr=args.lr, frozen_batch_norm=True)
    data = MixedData(args.folders, camera=CAMERA, crop_size=(224, 256), zoom=1.4, augment=Weather())
    fit_stage(
        model, data, args.out, args.steps, [FrozenStem()], gradient_clip_val=2.0, **machine(args)
    )
    model.spell_out(reach_m=REACH_M)
    model.credits = [CREDIT]
    model.save_pretrained(args.out / "model")


if __name__ == "__main__":
    main()
