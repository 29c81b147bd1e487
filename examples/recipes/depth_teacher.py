"""Trains the depth teacher: a head on frozen DINOv2, from rendered frames alone.

    python examples/recipes/depth_teacher.py rendered runs/teacher

`orchard_depth.py` says how to render the frames. Each one is recoloured and encoded once, and its
tokens are kept on disk (3 MB a frame). Run it again to resume.
"""

import argparse
from pathlib import Path

import kornia.augmentation as K
import lightning as L
import torch
from safetensors.torch import load_file, save_file
from stages import add_machine_options, fit_stage, machine
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from orchardvision import DepthSFFNet
from orchardvision.augment.coarse import shrink_depth
from orchardvision.augment.light import OrchardLight
from orchardvision.data.base import to_tensor
from orchardvision.io.depth import read_depth
from orchardvision.io.images import load_image

FOCAL_PX = 480
FARTHEST_M = 8.0
"""Giving up what lies beyond makes a leaf that is taken for sky a smaller mistake."""
STRIDE = 4


class Teacher(DepthSFFNet):
    """Trains the base's head alone, from cached tokens."""

    def training_step(self, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        base = self.net.base
        depth = base.to_depth(base.decode(batch["image"] / 255, batch["tokens"].float()))
        return self.total_loss(self.loss.terms(depth, batch["depth"]), len(depth))


class CachedFrames(Dataset[dict[str, Tensor]]):
    """The files that `cache_tokens` wrote."""

    def __init__(self, folder: Path) -> None:
        self.files = sorted(folder.glob("*.safetensors"))

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return load_file(self.files[index])


@torch.no_grad()
def cache_tokens(model: Teacher, rendered: Path, folder: Path, bf16: bool) -> None:
    """Writes each frame's recoloured photo, its tokens and its depth, unless they are there."""
    folder.mkdir(parents=True, exist_ok=True)
    other_camera = nn.Sequential(OrchardLight(), K.RandomMotionBlur(5, 180.0, 0.0, p=0.15))
    for photo in tqdm(sorted(rendered.glob("*/rgb/*.png")), "Encoding"):
        file = folder / f"{photo.stem}.safetensors"
        if file.exists():
            continue
        image = to_tensor(load_image(photo))[None]
        if torch.rand(()) < 0.5:
            image = other_camera(image).clamp(0, 1)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
            tokens = model.net.base.tokens(image.to(model.device))
        depth = torch.from_numpy(read_depth(photo.parent.parent / "depth" / photo.name, 0.001))
        sample = {
            "image": (255 * image[0]).round().to(torch.uint8),
            "tokens": tokens[0].half(),
            "depth": shrink_depth(depth[None], STRIDE).clamp(max=FARTHEST_M),
        }
        save_file({name: each.cpu().contiguous() for name, each in sample.items()}, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=3500)
    add_machine_options(parser)
    args = parser.parse_args()

    L.seed_everything(0)
    model = Teacher(base="dinov2", focal_px=FOCAL_PX, loss="relative", lr=2e-3)
    model.net.sffnet.load_state_dict(DepthSFFNet.from_pretrained().net.sffnet.state_dict())
    model.net.sffnet.requires_grad_(False)
    cache_tokens(model.to(args.device), args.rendered, args.out / "tokens", args.bf16)
    frames = DataLoader(CachedFrames(args.out / "tokens"), batch_size=4, shuffle=True)
    fit_stage(model, frames, args.out, args.steps, gradient_clip_val=2.0, **machine(args))
    model.save_pretrained(args.out / "model")


if __name__ == "__main__":
    main()
