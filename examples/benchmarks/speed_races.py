"""Times one of our models and its peers in turn, with the memory and accuracy of each variant.

Each contestant has a process of its own, whose peak memory is read before it is scored. Peers have
random weights, so they are peers for speed only. int8 is calibrated on photos that are not scored.
"""

import multiprocessing
import os
import resource
import statistics
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import torch
import torchvision
from speed_tasks import Task
from timing import in_ms, print_head, print_row, seconds

from orchardvision import StereoRDNet, export
from orchardvision.data.base import to_tensor
from orchardvision.predictors.onnx_runtime import import_onnxruntime
from orchardvision.predictors.openvino_runtime import CALLS_TO_FIX, import_openvino

OPENVINO_DEVICES = {"fp32": "openvino", "bf16": "openvino:bf16"}
WARM_ROUNDS = 2
_held: dict[str, Any] = {}


def yolo(name: str, image: torch.Tensor, scratch: Path) -> tuple[Callable[[], Any], Any]:
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "YOLO_CONFIG_DIR": str(scratch)}
    threads = torch.get_num_threads()
    from ultralytics import YOLO

    torch.set_num_threads(threads)
    net = YOLO(f"{name.split()[0]}.yaml").model.eval().fuse()
    if " " not in name:
        return lambda: net(image), net
    net.model[-1].export, net.model[-1].format = True, "onnx"
    torch.onnx.export(net, (image,), scratch / "peer.onnx", input_names=["image"], dynamo=False)
    if name.endswith("OpenVINO bf16"):
        settings = {"INFERENCE_PRECISION_HINT": "bf16", "INFERENCE_NUM_THREADS": threads}
        compiled = import_openvino().Core().compile_model(scratch / "peer.onnx", "CPU", settings)
        return lambda: compiled(image.numpy()), net
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(scratch / "peer.onnx", options)
    return lambda: session.run(None, {"image": image.numpy()}), net


def peer(name: str, task: Task, scratch: Path) -> tuple[Callable[[], Any], Any]:
    """What to time, and the network that does the work."""
    image = to_tensor(task.photo)[None].contiguous()
    if name.startswith("yolo"):
        height, width = image.shape[-2:]
        return yolo(
            name, torch.nn.functional.pad(image, (0, -width % 32, 0, -height % 32)), scratch
        )
    if name == "torchvision R50":
        net = torchvision.models.detection.maskrcnn_resnet50_fpn(
            weights_backbone=None, num_classes=2, box_detections_per_img=20
        )
        return lambda: net.eval()(list(image)), net
    if name == "SGBM":
        matcher = cv2.StereoSGBM.create(0, 128, 3, 216, 864, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
        return lambda: matcher.compute(task.photo, task.right), None
    if name.startswith("sensor depth"):
        locator = export.load(scratch / "fp32") if name.endswith("ONNX") else task.open()
        return lambda: locator.locate(task.photo, camera=task.camera, depth=task.depth), None
    if name == "slim, PyTorch":
        slim = StereoRDNet.from_pretrained("rdnet-slim.rendered")
        _held["model"] = slim
        return lambda: task.run(slim), slim
    model, inputs = task.open(), task.network_inputs()
    return lambda: model(*inputs), model


def enter(task: Task, name: str, scratch: Path) -> float | None:
    """Sets a contestant up in this process. Returns its millions of parameters."""
    if name in task.variants:
        runtime, precision = name.split()
        if runtime == "PyTorch":
            model = task.open(precision)
        elif runtime == "ONNX":
            model = export.load(scratch / precision)
        else:
            model = export.load(scratch / "fp32", device=OPENVINO_DEVICES[precision])
            for _ in range(CALLS_TO_FIX):
                task.run(model)
        _held.update(call=lambda: task.run(model), model=model)
    else:
        _held["call"], model = peer(name, task, scratch)
    return (
        sum(p.numel() for p in model.parameters()) / 1e6 if hasattr(model, "parameters") else None
    )


@torch.no_grad()
def take_turn() -> float:
    return seconds(_held["call"])


def finish(task: Task) -> tuple[float, str]:
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # on Linux
    return gigabytes, task.score(_held["model"]) if "model" in _held else ""


def write_exports(task: Task, scratch: Path) -> None:
    task.open().export(scratch / "fp32")
    if "ONNX int8" in task.variants:
        task.open().export(scratch / "int8", int8=task.calibration)


def race(kind: type[Task], args: Namespace, scratch: Path) -> None:
    """Prints a table, whose ratios are to its first row."""
    task = kind(args.data, args.rendered)
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context) as pool:
        pool.submit(write_exports, task, scratch).result()
    pools = {name: ProcessPoolExecutor(1, context) for name in (*task.peers, *task.variants)}
    sizes = {name: pool.submit(enter, task, name, scratch).result() for name, pool in pools.items()}
    rounds = range(WARM_ROUNDS + args.rounds)
    times = [[pool.submit(take_turn).result() for pool in pools.values()] for _ in rounds]
    medians = [statistics.median(each) for each in zip(*times[WARM_ROUNDS:], strict=True)]
    print_head(task.title, "Median", "Speed", "Parameters", "Peak memory", "Accuracy")
    for (name, pool), median in zip(pools.items(), medians, strict=True):
        with pool:
            gigabytes, score = pool.submit(finish, task).result()
        size = f"{sizes[name]:.1f} M" if sizes[name] else ""
        speed = f"{medians[0] / median:.2f}x"
        print_row(name, in_ms(median), speed, size, f"{gigabytes:.2f} GB", score)
