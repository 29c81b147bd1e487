"""Exported models, run by ONNX Runtime behind the same `predict`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from orchardvision import predictors
from orchardvision.extras import import_extra
from orchardvision.hub.folder import ModelConfig, read_config
from orchardvision.predictors.base import Predictor, Run

PROVIDERS = {
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider", "CPUExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"],
}
"""By device. Each later one takes the operators that those before it lack."""


def is_exported(folder: Path) -> bool:
    """Whether a folder holds one exported model."""
    return (folder / "model.onnx").is_file()


class ExportedModel(Predictor):
    """A folder with `config.json` and one ONNX file per graph."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self._config = folder, read_config(folder)
        self._sessions = {path.stem: _session(path, device) for path in folder.glob("[!.]*.onnx")}

    def __repr__(self) -> str:
        return f"exported {self.config.model}({self.folder})"

    @property
    def config(self) -> ModelConfig:
        return self._config

    def runner(self, graph: str = "model") -> Run:
        if graph not in self._sessions:
            raise FileNotFoundError(f"{self.folder}: {graph}.onnx is missing")
        session = self._sessions[graph]
        names = [each.name for each in session.get_inputs()]

        def run(*inputs: Tensor) -> tuple[Tensor, ...]:
            # By NumPy, since torch's threads would go on spinning on the session's cores.
            arrays = (np.asarray(each.numpy(), order="C") for each in inputs)
            outputs = session.run(None, dict(zip(names, arrays, strict=True)))
            return tuple(map(torch.from_numpy, outputs))

        return run


class ExportedSegmenter(predictors.MaskPredictor, ExportedModel):
    """An exported `AppleMaskRCNN`."""


class ExportedDepth(predictors.DepthPredictor, ExportedModel):
    """An exported `DepthHRNet`."""


class ExportedGuidedDepth(predictors.GuidedDepthPredictor, ExportedModel):
    """An exported `DepthSFFNet`."""


class ExportedStereo(predictors.StereoPredictor, ExportedModel):
    """An exported `StereoRDNet`."""


class ExportedPose(predictors.AxisPredictor, ExportedModel):
    """An exported `ApplePose`."""


_FAMILIES: dict[str, type[ExportedModel]] = {
    "AppleMaskRCNN": ExportedSegmenter,
    "DepthHRNet": ExportedDepth,
    "DepthSFFNet": ExportedGuidedDepth,
    "StereoRDNet": ExportedStereo,
    "ApplePose": ExportedPose,
}


def open_exported(folder: Path, device: str = "cpu") -> ExportedModel:
    """The model in a folder."""
    if (family := read_config(folder).model) not in _FAMILIES:
        raise ValueError(f"{folder}: holds a {family!r}, which this release does not have")
    return _FAMILIES[family](folder, device)


def _session(path: Path, device: str) -> Any:
    onnxruntime = import_extra("onnxruntime", "export")
    kind, _, index = device.partition(":")
    if kind not in PROVIDERS:
        raise ValueError(f"an exported model runs on {', '.join(PROVIDERS)}, not {device!r}")
    wanted = PROVIDERS[kind]
    missing = ValueError(f"{device}: ONNX Runtime has no working {wanted[0]}; see onnxruntime-gpu")
    if wanted[0] not in onnxruntime.get_available_providers():
        raise missing
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # A waiting session would else keep the cores from the steps that follow it.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    gpus = [{"device_id": int(index or 0)}] * (len(wanted) - 1)
    try:
        session = onnxruntime.InferenceSession(path, options, wanted, [*gpus, {}])
    except Exception as error:  # its errors share no narrower base
        raise ValueError(f"{path}: cannot be opened ({error})") from error
    if session.get_providers()[0] != wanted[0]:  # it falls back to the CPU with only a log line
        raise missing
    return session
