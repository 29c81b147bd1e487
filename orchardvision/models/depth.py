"""What every single-photo depth model shares: focal length, prediction and scoring."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import MetricCollection

from orchardvision.geometry.camera import Camera, as_camera, assumed_focal
from orchardvision.geometry.focal import to_working_focal
from orchardvision.io.exif import exif_focal
from orchardvision.io.files import PathLike
from orchardvision.io.images import RGB, ImageLike, load_image, to_tensor
from orchardvision.losses import RelativeLoss
from orchardvision.losses.masking import MaskedLoss
from orchardvision.metrics import RMSE, AbsRel, DeltaAccuracy, DepthBoundaryError, Log10Error
from orchardvision.models.base import OrchardModel
from orchardvision.results import DepthMap

LossName = Literal["paper", "relative"]


class DepthModel(OrchardModel):
    """The base of the depth models, which remember `focal_px`, `depth_range` and `calibrated`.

    A near apple through a wide lens looks like a far one through a long lens. So the network sees
    every photo resized to one focal length, `focal_px`, at which apparent size does fix distance.
    """

    pipeline_tag = "depth-estimation"
    best_score = ("abs_rel", "min")
    adjustable = ("lr", "loss")

    def __init__(
        self, focal_px: float, depth_range: tuple[float, float], loss: LossName, papers: MaskedLoss
    ) -> None:
        super().__init__()
        if not (focal_px > 0 and 0 < depth_range[0] < depth_range[1]):
            raise ValueError("focal_px must be above 0, and depth_range (near, far) above 0 metres")
        if loss not in ("paper", "relative"):
            raise ValueError(f'loss must be "paper" or "relative", not {loss!r}')
        self.loss = papers if loss == "paper" else RelativeLoss()
        self.metrics = MetricCollection(
            {
                "abs_rel": AbsRel(),
                "rmse": RMSE(),
                "rmse_pooled": RMSE("pooled"),
                "log10": Log10Error(),
                **{f"delta{power}": DeltaAccuracy(power) for power in (1, 2, 3)},
            },
            compute_groups=False,
        )
        self.boundary = DepthBoundaryError()

    def forward(self, images: Tensor) -> Tensor:
        """(B, 1, H, W) metres from (B, 3, H, W) RGB in [0, 1], taken at `focal_px`."""
        return self.net(images)

    def predict(self, image: ImageLike, *, camera: Camera | PathLike | None = None) -> DepthMap:
        """Metric depth for every pixel of a photo of any size.

        Args:
            image: A path, PIL image, RGB array or tensor.
            camera: A `Camera` or its file. Without one the focal length comes from the EXIF data,
                or else is guessed, and the result's `scale_assumed` is True.
        """
        pixels, camera = load_image(image), as_camera(camera)
        if camera is not None:
            camera.check_size(*pixels.shape[:2])
        focal = camera.focal if camera else exif_focal(image)
        if camera is None and focal is not None:
            camera = Camera.centred(pixels.shape[1], pixels.shape[0], focal)
        return replace(self._predict(pixels, focal), camera=camera, image=pixels)

    def _predict(self, image: RGB, focal: float | None) -> DepthMap:
        size = image.shape[0], image.shape[1]
        # Weights that learned from a guessed focal length are right only under the same guess.
        known = focal if self.hparams["calibrated"] else None
        working, factor = to_working_focal(
            image, known or assumed_focal(*size), self.hparams["focal_px"]
        )
        with self.predicting():
            depth = self(to_tensor(working)[None].to(next(self.parameters())))
            meters = F.interpolate(depth * factor, size, mode="bilinear")[0, 0]
        return DepthMap(meters.cpu(), scale_assumed=known is None)

    def training_step(self, batch: dict[str, Tensor], batch_index: int) -> Tensor:
        self.hparams["calibrated"] = bool(batch["calibrated"].all())
        factor = batch["factor"].view(-1, 1, 1, 1)
        near, far = self.hparams["depth_range"]
        target = batch["depth"].clamp(near * factor, far * factor)
        return self.total_loss(self.losses(batch["image"], target, factor), len(target))

    def losses(self, images: Tensor, target: Tensor, factor: Tensor) -> dict[str, Tensor]:
        """The named losses. The network's output times (B, 1, 1, 1) `factor` is metres."""
        return self.loss.terms(self(images) * factor, target)

    def validation_step(self, batch: list[dict[str, Any]], batch_index: int) -> None:
        for frame in batch:
            meters = self._predict(frame["image"], frame["focal"]).meters.to(self.device)
            near, far = self.hparams["depth_range"]
            truth = frame["depth"].where((frame["depth"] >= near) & (frame["depth"] <= far), 0)
            self.metrics.update(meters, truth)
            if self.trainer.testing:  # finding edges is too slow for every epoch
                self.boundary.update(meters, truth)

    def finish_scores(self) -> Mapping[str, Tensor]:
        scores = self.metrics.compute()
        self.metrics.reset()
        if self.trainer.testing:
            scores |= {f"boundary_{k}": v.float() for k, v in self.boundary.compute().items()}
            self.boundary.reset()
        return scores

    def picture(self, sample: dict[str, Any]) -> Image.Image:
        return self._predict(sample["image"], sample["focal"]).plot()
