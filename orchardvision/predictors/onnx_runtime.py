"""Exported models, run by ONNX Runtime behind the same `predict`."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from orchardvision.io.errors import InputError
from orchardvision.io.extras import import_extra
from orchardvision.io.weights import ModelConfig, read_config
from orchardvision.predictors.base import Predictor
from orchardvision.zoo import MODELS, imported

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
        self.folder = folder
        self._config = read_config(folder)
        self._sessions = {path.stem: _session(path, device) for path in folder.glob("[!.]*.onnx")}

    def __repr__(self) -> str:
        return f"exported {self.config.model}({self.folder})"

    @property
    def config(self) -> ModelConfig:
        return self._config

    def infer(self, *inputs: np.ndarray, graph: str = "model") -> tuple[np.ndarray, ...]:
        if graph not in self._sessions:
            raise FileNotFoundError(f"{self.folder}: {graph}.onnx is missing")
        session = self._sessions[graph]
        named = zip(session.get_inputs(), inputs, strict=True)
        return tuple(
            session.run(None, {x.name: np.asarray(array, order="C") for x, array in named})
        )


def open_exported(folder: Path, device: str = "cpu") -> ExportedModel:
    """The model in a folder, with the `predict` that the table of models names for it."""
    name = read_config(folder).model
    if name not in MODELS:
        raise InputError(f"{folder}: holds a {name!r}, which is not in the table of models")
    exported = type(f"Exported{name}", (imported(MODELS[name].predictor), ExportedModel), {})
    return exported(folder, device)


def _session(path: Path, device: str) -> Any:
    onnxruntime = import_extra("onnxruntime", "export")
    kind, _, index = device.partition(":")
    if kind not in PROVIDERS or not (index or "0").isdigit():
        raise InputError(f"an exported model runs on {', '.join(PROVIDERS)}, not {device!r}")
    wanted = PROVIDERS[kind]
    missing = InputError(f"{device}: ONNX Runtime has no working {wanted[0]}; see onnxruntime-gpu")
    if wanted[0] not in onnxruntime.get_available_providers():
        raise missing
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or cv2.getNumThreads())
    # A waiting session would else keep the cores from the steps that follow it.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    gpus = [{"device_id": int(index or 0)}] * (len(wanted) - 1)
    try:
        session = onnxruntime.InferenceSession(path, options, wanted, [*gpus, {}])
    except Exception as error:  # its errors share no narrower base
        raise InputError(f"{path}: cannot be opened ({error})") from error
    if session.get_providers()[0] != wanted[0]:  # it falls back to the CPU with only a log line
        raise missing
    return session
