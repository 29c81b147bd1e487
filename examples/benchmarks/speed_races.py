"""Times our models and their peers in turn, with memory and with the accuracy of each variant.

    pip install ultralytics  # AGPL, so for this benchmark only
    orchardvision render --out unseen --seed 1000000 --count 40 --baseline 0.06 \\
        --camera examples/benchmarks/camera.json
    python examples/benchmarks/speed.py DATA unseen

DATA holds apple-bbch, fuji-sfm and middlebury-2006. Each contestant has a process of its own, whose
peak memory is read before it is scored. Peers have random weights, so they are peers for speed
only. int8 is calibrated on photos that are not scored. Ratios are to each table's first row.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
import torchvision
from speed_tasks import TASKS, VARIANTS, Task
from stereo_scores import sgbm

from orchardvision import export
from orchardvision.data.base import to_tensor
from orchardvision.predictors.onnx_runtime import import_onnxruntime

PEERS = {
    "segment": ("torchvision R50", "yolo26s-seg", "yolo26n-seg", "yolo26n-seg ONNX"),
    "sffnet": ("yolo26n-depth", "yolo26n-depth ONNX"),
    "depth": ("plain forward",),
    "stereo": ("plain forward", "SGBM"),
    "direction": (),
    "locate": ("segmenter alone",),
}
_held: dict[str, Any] = {}


def yolo(name: str, image: torch.Tensor, scratch: Path) -> tuple[Callable[[], Any], Any]:
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "YOLO_CONFIG_DIR": str(scratch)}
    threads = torch.get_num_threads()
    from ultralytics import YOLO

    torch.set_num_threads(threads)
    net = YOLO(f"{name.split()[0]}.yaml").model.eval().fuse()
    if not name.endswith("ONNX"):
        return lambda: net(image), net
    net.model[-1].export, net.model[-1].format = True, "onnx"
    torch.onnx.export(net, (image,), scratch / "peer.onnx", input_names=["image"], dynamo=False)
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(scratch / "peer.onnx", options)
    return lambda: session.run(None, {"image": image.numpy()}), net


def peer(name: str, task: Task, scratch: Path) -> tuple[Callable[[], Any], Any]:
    """What to time, and the network that does the work."""
    image = to_tensor(task.photo)[None].contiguous()
    if name.startswith("yolo"):
        return yolo(name, image, scratch)
    if name == "torchvision R50":
        net = torchvision.models.detection.maskrcnn_resnet50_fpn(
            weights_backbone=None, num_classes=2, box_detections_per_img=20
        )
        return lambda: net.eval()(list(image)), net
    if name == "SGBM":
        return lambda: sgbm(task.photo, task.right, 96), None
    if name == "segmenter alone":
        segmenter = task.open().segmenter
        return lambda: segmenter.predict(task.photo), segmenter
    model, inputs = task.open(), task.network_inputs()
    return lambda: model(*inputs), model


def enter(task: Task, name: str, scratch: Path) -> float | None:
    """Sets a contestant up in this process. Returns its millions of parameters."""
    if name in VARIANTS:
        runtime, precision = name.split()
        is_onnx = runtime == "ONNX"
        model = export.load(scratch / precision) if is_onnx else task.open(precision)
        _held.update(call=lambda: task.run(model), model=model)
    else:
        _held["call"], model = peer(name, task, scratch)
    return (
        sum(p.numel() for p in model.parameters()) / 1e6 if hasattr(model, "parameters") else None
    )


@torch.no_grad()
def seconds() -> float:
    time.sleep(0.05)  # until the last contestant's threads stop spinning
    start = time.perf_counter()
    _held["call"]()
    return time.perf_counter() - start


def finish(task: Task) -> tuple[float, str]:
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # on Linux
    return gigabytes, task.score(_held["model"]) if "model" in _held else ""


def write_exports(task: Task, scratch: Path) -> None:
    task.open().export(scratch / "fp32")
    if "ONNX int8" in task.variants:
        task.open().export(scratch / "int8", int8=task.calibration)


def race(task: Task, peers: tuple[str, ...], rounds: int, scratch: Path) -> None:
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context) as pool:
        pool.submit(write_exports, task, scratch).result()
    pools = {name: ProcessPoolExecutor(1, context) for name in (*peers, *task.variants)}
    sizes = {name: pool.submit(enter, task, name, scratch).result() for name, pool in pools.items()}
    times = [[pool.submit(seconds).result() for pool in pools.values()] for _ in range(rounds + 2)]
    medians = [statistics.median(each) for each in zip(*times[2:], strict=True)]
    print(f"\n| {task.title} | Median | Speed | Parameters | Peak memory | Accuracy |")
    print("|---" * 6 + "|")
    for (name, pool), median in zip(pools.items(), medians, strict=True):
        with pool:
            gigabytes, score = pool.submit(finish, task).result()
        size = f"{sizes[name]:.1f} M" if sizes[name] else ""
        cells = name, f"{1000 * median:.0f} ms", f"{medians[0] / median:.2f}x", size
        print("|", " | ".join([*cells, f"{gigabytes:.2f} GB", score]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    multiprocessing.set_forkserver_preload(["__main__"])
    for name in args.tasks:
        with tempfile.TemporaryDirectory() as scratch:
            race(TASKS[name](args.data, args.rendered), PEERS[name], args.rounds, Path(scratch))


if __name__ == "__main__":
    main()
