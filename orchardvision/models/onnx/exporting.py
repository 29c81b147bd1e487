"""Writing a model's graphs as an ONNX folder, which is checked before it appears."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from orchardvision.io.errors import InputError
from orchardvision.io.extras import import_extra
from orchardvision.io.files import PathLike, new_folder, write_json
from orchardvision.io.frames import find_sources
from orchardvision.io.hub import SAMPLE
from orchardvision.io.images import RGB, Photos, load_image
from orchardvision.io.weights import CONFIG
from orchardvision.models.inference import Graph
from orchardvision.models.onnx.int8 import quantise
from orchardvision.models.onnx.parity import difference
from orchardvision.models.onnx.tracing import fold_3d_norms, write_onnx
from orchardvision.predictors.exported import ExportedModel
from orchardvision.predictors.onnx_runtime import import_onnxruntime

_Call = tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]
"""A graph's inputs and outputs."""
_Record = dict[str, list[_Call]]
"""By graph."""

MAX_DIFFERENCE = {"fp32": 0.01, "int8": 0.1}
CALIBRATION_PHOTOS = 16
_CALIBRATION_SIDE = 640  # of the middle of each; calibration holds every activation at once


def export_model(model: Any, folder: PathLike, int8: Photos | None) -> Path:
    """See `OrchardModel.export`."""
    import_extra("onnx", "export")
    import_onnxruntime()
    photos = [] if int8 is None else _calibration_photos(int8)
    model = copy.deepcopy(model).cpu().float().eval().requires_grad_(False)
    model.precision = "fp32"
    fold_3d_norms(model)
    graphs = model.configure_graphs()
    tree = load_image(SAMPLE / "tree.jpg")
    blank = np.full((100, 120, 3), 128, np.uint8)
    with new_folder(folder) as staged:
        write_json(staged / CONFIG, model.config.to_json())
        for name, graph in graphs.items():
            write_onnx(model, graph, staged / f"{name}.onnx")
        trials = _recorded(model, [tree[:230, :350], tree[-301:, -187:]])
        on_blank = _recorded(model, [blank])
        differences = {"fp32": _checked_difference(graphs, staged, "fp32", trials, on_blank)}
        if photos:
            on_photos = _recorded(model, photos)
            for name, calls in on_photos.items():
                feeds = [dict(zip(graphs[name].inputs, inputs, strict=True)) for inputs, _ in calls]
                quantise(staged / f"{name}.onnx", feeds, graphs[name].kept_in_float)
            differences["int8"] = _checked_difference(graphs, staged, "int8", on_photos, on_blank)
        write_json(staged / "differences.json", differences)
    return Path(folder).expanduser()


def _checked_difference(
    graphs: dict[str, Graph], folder: Path, kind: str, *records: _Record
) -> float:
    """How far the worst graph is from PyTorch: at worst in fp32, and on average in int8."""
    exported = ExportedModel(folder)
    by_graph: dict[str, list[float]] = defaultdict(list)
    for record in records:
        for name, calls in record.items():
            by_graph[name] += [
                difference(graphs[name].outputs, outputs, exported.infer(*inputs, graph=name))
                for inputs, outputs in calls
            ]
    summary = max if kind == "fp32" else fmean
    worst = max(map(summary, by_graph.values()), default=0.0)
    if worst > MAX_DIFFERENCE[kind]:
        raise InputError(
            f"the {kind} export differs from PyTorch by {worst:.1%}, and the limit is "
            f"{MAX_DIFFERENCE[kind]:.0%}; nothing was written"
        )
    return worst


def _recorded(model: Any, images: list[RGB]) -> _Record:
    """By graph, what the model asks of it and gets while it predicts these photos."""
    calls = defaultdict(list)

    def infer(*inputs: np.ndarray, graph: str = "model") -> tuple[np.ndarray, ...]:
        outputs = type(model).infer(model, *inputs, graph=graph)
        calls[graph].append((tuple(each.copy() for each in inputs), outputs))
        return outputs

    model.infer = infer  # of the export's own copy
    for image in images:
        model.export_step(image)
    return calls


def _calibration_photos(photos: Photos) -> list[RGB]:
    if not isinstance(photos, Sequence) or isinstance(photos, str):
        photos = [x.image for source in find_sources([photos]) for _, x in source.frames(every=30)]
    if not photos:
        raise InputError("int8 needs some photos to calibrate on")
    chosen = np.unique(np.linspace(0, len(photos) - 1, CALIBRATION_PHOTOS).astype(int))
    middles = []
    for image in (load_image(photos[index]) for index in chosen):
        top, left = np.maximum(np.subtract(image.shape[:2], _CALIBRATION_SIDE) // 2, 0)
        middles.append(image[top : top + _CALIBRATION_SIDE, left : left + _CALIBRATION_SIDE].copy())
    return middles
