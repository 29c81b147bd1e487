"""Writing a model's graphs as an ONNX folder, which is checked before it appears."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from orchardvision.extras import import_extra
from orchardvision.hub.folder import CONFIG
from orchardvision.hub.sources import SAMPLE
from orchardvision.io.files import PathLike, new_folder, write_json
from orchardvision.io.frames import find_sources
from orchardvision.io.images import RGB, ImageLike, load_image
from orchardvision.models.inference import inference_copy, torch_runner
from orchardvision.predictors.base import Run
from orchardvision.runtime.exported import open_exported
from orchardvision.runtime.int8 import quantise
from orchardvision.runtime.parity import difference
from orchardvision.runtime.tracing import write_onnx

if TYPE_CHECKING:
    from orchardvision.models.base import OrchardModel

Photos = PathLike | Sequence[ImageLike]
"""A folder or video, or a list of images."""

_Call = tuple[tuple[Tensor, ...], tuple[Tensor, ...]]

MAX_DIFFERENCE = {"fp32": 0.01, "int8": 0.1}
CALIBRATION_PHOTOS = 16
_CALIBRATION_SIDE = 640  # of the middle of each; calibration holds every activation at once


def export_model(model: OrchardModel, folder: PathLike, int8: Photos | None) -> Path:
    """See `OrchardModel.export`."""
    for module in ("onnx", "onnxruntime"):
        import_extra(module, "export")
    photos = [] if int8 is None else _calibration_photos(int8)
    graphs = model.graphs()
    network = inference_copy(copy.deepcopy(model.net).cpu().float(), graphs["model"])
    runners = {name: torch_runner(network, graph, "fp32") for name, graph in graphs.items()}

    def calls_of(name: str, images: Iterable[RGB]) -> Iterator[_Call]:
        for image in images:
            yield from _recorded(model, runners, name, image)

    def check(staged: Path, kind: str, images: list[RGB]) -> float:
        exported, worst = open_exported(staged), 0.0
        for name, graph in graphs.items():
            theirs = exported.runner(name)
            each = [
                difference(graph.outputs, outputs, theirs(*inputs))
                for inputs, outputs in calls_of(name, images)
            ]
            worst = max(worst, max(each) if kind == "fp32" else float(np.mean(each)))
        if worst > MAX_DIFFERENCE[kind]:
            raise ValueError(
                f"the {kind} export differs from PyTorch by {worst:.1%}, and the limit is "
                f"{MAX_DIFFERENCE[kind]:.0%}; nothing was written"
            )
        return worst

    with new_folder(folder) as staged:
        write_json(staged / CONFIG, model.config.to_json())
        for name, graph in graphs.items():
            write_onnx(network, graph, staged / f"{name}.onnx")
        tree = load_image(SAMPLE / "tree.jpg")
        trials = [tree[:230, :350], tree[-301:, -187:], np.full((100, 120, 3), 128, np.uint8)]
        differences = {"fp32": check(staged, "fp32", trials)}
        if photos:
            for name, graph in graphs.items():
                feeds = [
                    {key: x.contiguous().numpy() for key, x in zip(graph.inputs, xs, strict=True)}
                    for xs, _ in calls_of(name, photos)
                ]
                quantise(staged / f"{name}.onnx", feeds)
            differences["int8"] = check(staged, "int8", [*photos, trials[-1]])
        write_json(staged / "differences.json", differences)
    return Path(folder).expanduser()


def _recorded(model: OrchardModel, runners: dict[str, Run], name: str, image: RGB) -> list[_Call]:
    """One graph's inputs and outputs for an image, a tile at a time as an export takes it."""
    calls = []

    def runner(graph: str = "model") -> Run:
        def run(*inputs: Tensor) -> tuple[Tensor, ...]:
            outputs = runners[graph](*inputs)
            if graph == name:
                calls.append((inputs, outputs))
            return outputs

        return run

    stand_in = copy.copy(model)
    vars(stand_in).update(runner=runner, _device=torch.device("cpu"))
    stand_in.exercise(image)
    return calls


def _calibration_photos(photos: Photos) -> list[RGB]:
    if not isinstance(photos, Sequence) or isinstance(photos, str):
        frames = (each for source in find_sources([photos]) for _, each in source.frames(every=30))
        photos = list(frames)
    if not photos:
        raise ValueError("int8 needs some photos to calibrate on")
    chosen = np.unique(np.linspace(0, len(photos) - 1, CALIBRATION_PHOTOS).astype(int))
    middles = []
    for image in (load_image(photos[index]) for index in chosen):
        top, left = np.maximum(np.subtract(image.shape[:2], _CALIBRATION_SIDE) // 2, 0)
        middles.append(image[top : top + _CALIBRATION_SIDE, left : left + _CALIBRATION_SIDE].copy())
    return middles
