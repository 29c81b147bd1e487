"""OpenVINO against ONNX Runtime, on the same exported folders."""

import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from orchardvision import AppleMaskRCNN, ApplePose, DepthHRNet, DepthSFFNet, StereoRDNet, export
from orchardvision.cli import main
from orchardvision.geometry.boxes import box_iou
from orchardvision.io.hub import SAMPLE
from orchardvision.io.images import load_image
from orchardvision.predictors import openvino_runtime
from tests import scenes
from tests.predictors.graphs import write_int8_export

# Not importorskip, whose plain import would report to Intel.
pytestmark = pytest.mark.skipif(not find_spec("openvino"), reason="needs the openvino extra")

MODELS = {
    "segmenter": AppleMaskRCNN.from_pretrained,
    "pose": lambda: ApplePose("tiny"),
    "stereo": StereoRDNet.from_pretrained,
    "monocular": lambda: DepthHRNet("tiny", focal_px=100),
    "sffnet": lambda: DepthSFFNet("tiny", focal_px=100),
}
SIZES = (scenes.SIZE, (61, 197))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
def exported(root):
    return cache(lambda name: MODELS[name]().export(root / name))


@pytest.fixture
def bf16():
    if not openvino_runtime.has_bf16():
        pytest.skip("needs a processor with bf16")
    return "openvino:bf16"


def both(folder, device="openvino"):
    return export.load(folder, device=device), export.load(folder)


def test_the_segmenter_finds_the_same_fruit_or_none(exported):
    models = both(exported("segmenter"))
    tree = load_image(SAMPLE / "tree.jpg")
    for image, has_fruit in ((tree[-301:, -187:], True), (tree[:50] * 0, False), (tree, True)):
        ours, theirs = (model.predict(image) for model in models)
        assert bool(len(ours)) == has_fruit
        assert_allclose(ours.boxes, theirs.boxes, atol=0.01)
        assert_allclose(ours.scores, theirs.scores, atol=1e-4)
        assert_allclose(*(x.masks.sum(axis=(1, 2)) for x in (ours, theirs)), atol=2)


def test_a_size_that_keeps_coming_is_compiled_once_more_and_gives_the_same(exported, monkeypatch):
    model, other = both(exported("segmenter"))
    monkeypatch.setattr(openvino_runtime, "repair", Mock(wraps=openvino_runtime.repair))
    tree = load_image(SAMPLE / "tree.jpg")[-301:, -187:]
    for _ in range(openvino_runtime.CALLS_TO_FIX + 1):
        model.predict(tree)
    assert openvino_runtime.repair.call_count == 1
    assert_allclose(model.predict(tree).boxes, other.predict(tree).boxes, atol=0.01)
    assert len(model.predict(0 * tree)) == 0


def test_axes_are_the_same_for_any_number_of_crops(exported):
    models = both(exported("pose"))
    for count in (3, 1):
        side = models[0].config.arguments["architecture"]["size"]
        crops = np.random.default_rng(0).random((count, 3, side, side), np.float32)
        for ours, theirs in zip(*(model.infer(crops) for model in models), strict=True):
            assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["monocular", "sffnet"])
def test_depth_is_the_same_at_any_size(exported, name):
    models = both(exported(name))
    for size in SIZES:
        assert_allclose(*(x.predict(scenes.photo(size=size)).meters for x in models), rtol=1e-4)


def test_disparity_is_the_same_at_any_size_and_never_in_bf16(exported):
    device = "openvino:bf16" if openvino_runtime.has_bf16() else "openvino"
    models = both(exported("stereo"), device)
    for size in (scenes.SIZE, (48, 130)):
        left, right, _ = scenes.stereo_pair(size=size)
        ours, theirs = (model.match(left, right).pixels for model in models)
        assert np.quantile(abs(ours - theirs), 0.95) < 1e-3  # a tie may fall either way


def test_a_sensors_depth_is_never_in_bf16(exported, bf16):
    coarse = scenes.depth()[::4, ::4] * 1.003
    models = both(exported("sffnet"), bf16)
    assert_allclose(*(x.upsample(scenes.photo(), coarse).meters for x in models), rtol=1e-4)


def test_boxes_far_from_the_origin_keep_their_precision_in_bf16(exported, bf16):
    image = np.pad(load_image(SAMPLE / "tree.jpg")[150:400, :400], ((0, 0), (640, 0), (0, 0)))
    fast, exact = both(exported("segmenter"), bf16)
    ours, theirs = fast.predict(image, min_score=0.4), exact.predict(image)
    twins = box_iou(theirs.boxes, ours.boxes).argmax(axis=1)
    assert 0 < np.median(abs(ours.boxes[twins] - theirs.boxes).max(axis=1)) < 0.25
    assert np.median(abs(ours.scores[twins] - theirs.scores)) < 0.005


def test_a_locator_runs_in_it(exported, root):
    for part in ("segmenter", "pose"):
        exported(part)
    (root / "locator.json").write_text("{}")
    frame = {"camera": SAMPLE / "camera.json", "depth": SAMPLE / "depth.png"}
    ours, theirs = (locator.locate(SAMPLE / "tree.jpg", **frame) for locator in both(root))
    assert len(ours) > 0
    assert_allclose(ours.diameters_m, theirs.diameters_m, atol=1e-3)


def test_what_it_cannot_run_is_refused(exported, monkeypatch, capsys):
    assert main(["segment", str(SAMPLE / "tree.jpg"), "--device", "openvino", "--out", "a"]) == 1
    assert "runs only exports" in capsys.readouterr().err
    with pytest.raises(ValueError, match="openvino:bf16, not 'openvino:fp16'"):
        export.load(exported("pose"), device="openvino:fp16")
    with pytest.raises(ValueError, match="without --int8"):
        export.load(write_int8_export(Path("int8")), device="openvino")
    monkeypatch.setattr(openvino_runtime, "has_bf16", lambda: False)
    with pytest.raises(ValueError, match="has no bf16"):
        export.load(exported("pose"), device="openvino:bf16")


WATCHED = """
import os, socket, sys, urllib.request
from unittest.mock import Mock
import numpy as np
from orchardvision import export

def stop_telemetry(event, arguments):  # before it loads, since native code passes by the mock
    if event != "import" or arguments[0] in sys.modules:
        return
    package = arguments[0].partition(".")[0]
    assert package != "openvino_telemetry"
    assert package != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(stop_telemetry)
socket.socket = socket.getaddrinfo = urllib.request.urlopen = network = Mock(side_effect=OSError)
for device in ("openvino", "cpu"):
    export.load(sys.argv[1], device=device).predict(np.zeros((40, 40, 3), np.uint8))
assert not network.called
"""


def test_neither_runtime_connects_or_writes_to_the_home_folder(exported, tmp_path):
    # A new process, with none of the variables that turn telemetry off, such as CI.
    environment = {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path]),
        "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
    }
    subprocess.run([sys.executable, "-c", WATCHED, exported("pose")], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
