"""Running an exported graph in OpenVINO, on the CPU."""

import sys
import threading
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from orchardvision.io.errors import InputError
from orchardvision.io.extras import import_extra
from orchardvision.io.weights import ModelConfig
from orchardvision.predictors.base import Network
from orchardvision.predictors.int8 import is_int8
from orchardvision.predictors.openvino_repairs import keep_boxes_in_fp32, repair
from orchardvision.zoo import MODELS

DEVICES = ("openvino", "openvino:bf16")
BF16_GRAPHS = {("segment", "model"), ("direction", "model"), ("depth", "model")}
"""By task and name. Stereo and upsampling carry measurements, of which bf16 would keep 8 bits."""
FIXED_SIZE_GRAPHS = {("segment", "model"), ("depth", "model")}
"""Those whose input keeps its size from one frame of a camera to the next."""
CALLS_TO_FIX, MOST_FIXED = 5, 6
_TELEMETRY = "openvino_telemetry"


def open_graph(path: Path, device: str, threads: int, config: ModelConfig) -> Network:
    """One ONNX file of the model with this config."""
    if is_int8(path.read_bytes()):
        raise InputError(f"{path}: OpenVINO gets int8 exports wrong; export it without --int8")
    openvino = import_openvino()
    core = _core()
    wants_bf16 = device == "openvino:bf16"
    if wants_bf16 and not has_bf16():
        raise InputError(f"{device}: this processor has no bf16; use openvino")
    graph = MODELS[config.model].task, path.stem
    in_bf16 = wants_bf16 and graph in BF16_GRAPHS
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if in_bf16 else "f32",  # its own default may be bf16
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,  # the steps around the network share these cores
    }

    def compiled(image_shape: tuple[int, ...] | None = None) -> Network:
        model = original.clone()
        if image_shape:
            model.reshape({0: list(image_shape)})
        repair(model, openvino.opset13)
        if in_bf16:
            keep_boxes_in_fp32(model)
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return _as_network(request, len(original.outputs))

    try:
        original = core.read_model(path)
        for_any_size = compiled()
    except RuntimeError as error:
        raise InputError(f"{path}: cannot be opened ({' '.join(str(error).split())})") from error
    return _with_fixed_sizes(for_any_size, compiled) if graph in FIXED_SIZE_GRAPHS else for_any_size


def _with_fixed_sizes(
    for_any_size: Network, compiled: Callable[[tuple[int, ...]], Network]
) -> Network:
    """Compiles the graph again for each image size that keeps coming, which is a third faster."""
    calls = Counter[tuple[int, ...]]()
    fixed: dict[tuple[int, ...], Network] = {}

    def run(images: np.ndarray, *others: np.ndarray) -> tuple[np.ndarray, ...]:
        calls[images.shape] += 1
        if calls[images.shape] == CALLS_TO_FIX and len(fixed) < MOST_FIXED:
            fixed[images.shape] = compiled(images.shape)
        return fixed.get(images.shape, for_any_size)(images, *others)

    return run


def has_bf16() -> bool:
    """Whether this processor computes in bf16."""
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def _core() -> Any:
    """One for the process, so that its plugin is not unloaded while threads are still at work."""
    return import_openvino().Core()


def _as_network(request: Any, output_count: int) -> Network:
    in_use = threading.Lock()  # a request's buffers serve one call at a time

    def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        with in_use:
            outputs = request.infer(inputs, share_outputs=True)
            return tuple(outputs[index].copy() for index in range(output_count))

    return run


def import_openvino() -> Any:
    """OpenVINO without its telemetry, which reports each import and keeps an id in the home folder.

    It takes its own stub if the telemetry package cannot be imported. No setting is changed.
    """
    loaded = sys.modules.get(_TELEMETRY)
    sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
    try:
        return import_extra("openvino", "openvino")
    finally:
        del sys.modules[_TELEMETRY]
        if loaded is not None:
            sys.modules[_TELEMETRY] = loaded
