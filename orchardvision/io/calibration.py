"""Calibration files, as `Camera` fields: ours, RealSense, Azure Kinect, Open3D, ROS and OpenCV."""

import csv
import re
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree

import numpy as np
import yaml

from orchardvision.io.files import read_json, read_text, reading
from orchardvision.io.stereo_calibration import intrinsics, parse_stereo_calibration

_SPELLINGS = {  # in lower case, with letters and digits only
    "width": "width imagewidth resolutionwidth resolutionx",
    "height": "height imageheight resolutionheight resolutiony",
    "size": "imagesize",
    "fx": "fx",
    "fy": "fy",
    "cx": "cx ppx",
    "cy": "cy ppy",
    "depth_scale": "depthscale depthunits",
    "baseline": "baseline",
    "doffs": "doffs",
    "matrix": "cameramatrix k mtx",
    "open3d": "intrinsicmatrix",
    "projection": "projectionmatrix p",
    "distortion": "distortion dist coeffs d",
    "model": "model distortionmodel distorsion",
    "fisheye": "fisheyemodel",
}
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_NAMES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_NAMES |= {name: name for name in _COEFFICIENTS}
_OTHER_SENSORS = re.compile(r"depth|infra|right|\bir\b|^roi$", re.IGNORECASE)
_FISHEYE = re.compile("equidistant|fisheye|kannala|theta", re.IGNORECASE)


def read_calibration(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that a file holds for its colour camera.

    An Azure Kinect's factory file covers every resolution, so it needs the `given` size.
    """
    suffix = path.suffix.lower()
    stored = path if suffix == ".npz" else read_json(path) if suffix == ".json" else read_text(path)
    with reading(path):
        if suffix == ".txt":
            return parse_stereo_calibration(str(stored))
        content = _PARSERS[suffix](stored) if suffix in _PARSERS else stored
        if not isinstance(content, dict):
            raise ValueError("a camera file is .json, .yaml, .xml, .npz, .csv or .txt, with fields")
        if "CalibrationInformation" in content:
            return _kinect_factory(content["CalibrationInformation"]["Cameras"], given)
        return _fields(_entries(content))


class _OpenCVLoader(yaml.SafeLoader):
    """Also reads `!!opencv-matrix`."""


_OpenCVLoader.add_constructor(
    "tag:yaml.org,2002:opencv-matrix",
    lambda loader, node: loader.construct_mapping(cast(yaml.MappingNode, node), deep=True),
)


def _parse_yaml(text: str) -> Any:
    # OpenCV's first line is not YAML, and an echoed ROS topic holds one document per frame.
    try:
        return next(yaml.load_all(re.sub(r"^%YAML.*", "", text), _OpenCVLoader), None)
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML ({error})") from error


def _parse_xml(text: str) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(f"not valid XML ({error})") from error
    return {node.tag: (node.findtext("data") or node.text or "").split() for node in root}


_PARSERS: dict[str, Any] = {
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
    ".xml": _parse_xml,
    ".npz": lambda path: dict(np.load(path)),
    ".csv": lambda text: {row[0]: row[1] for row in csv.reader(text.splitlines()) if len(row) > 1},
}


def _entries(content: dict[str, Any]) -> dict[str, Any]:
    """The known entries at any depth. Outer ones win, and other sensors' sections are skipped."""
    own, nested = {}, dict[str, Any]()
    for key, value in content.items():
        word = re.sub(r"[\W_]", "", str(key)).lower()
        name = "distortion" if re.match("dist(ortion)?(coef|param|vec)", word) else _NAMES.get(word)
        if name and value is not None and (not isinstance(value, dict) or "data" in value):
            own[name] = value["data"] if isinstance(value, dict) else value
        elif isinstance(value, dict):
            for name, inner in _entries(value).items():
                if _OTHER_SENSORS.search(str(key).replace("_", " ")) and name != "depth_scale":
                    continue
                if nested.setdefault(name, inner) != inner:
                    raise ValueError("holds several cameras; keep the colour camera's alone")
    return nested | own


def _fields(entries: dict[str, Any]) -> dict[str, Any]:
    if _FISHEYE.search(str(entries.pop("model", ""))) or _numbers(entries.pop("fisheye", 0)).any():
        raise ValueError("fisheye lenses are not modelled; undistort the photos first")
    arrays = {}
    for name, value in entries.items():
        try:
            arrays[name] = _numbers(value)
        except ValueError:
            raise ValueError(f"{name} must be a number, not {value!r}") from None
    fields: dict[str, Any] = {k: v.item() for k, v in arrays.items() if v.size == 1}
    fields["distortion"] = arrays.get("distortion", [fields.get(k, 0) for k in _COEFFICIENTS])
    if "size" in arrays:
        fields["width"], fields["height"] = arrays["size"]
    if "open3d" in arrays:  # column by column, and its depth_scale is in units per metre
        arrays["matrix"] = arrays["open3d"]
        if fields.get("depth_scale", 0) > 1:
            fields["depth_scale"] = 1 / fields["depth_scale"]
    if "matrix" in arrays:
        matrix = arrays["matrix"].reshape(3, 3)
        fields |= intrinsics(matrix.T if matrix[2, :2].any() else matrix)
    if (projection := arrays.get("projection", np.zeros(12)).reshape(3, 4))[0, 3]:
        # ROS marks a rectified pair so. Its two views share these intrinsics.
        baseline = abs(projection[0, 3] / projection[0, 0])
        fields |= intrinsics(projection) | {"baseline": baseline, "distortion": ()}
    return fields


def _numbers(value: Any) -> np.ndarray:
    return np.array(value, float).ravel()


def _kinect_factory(cameras: list[dict[str, Any]], given: dict[str, Any]) -> dict[str, Any]:
    if not {"width", "height"} <= given.keys():
        raise ValueError("an Azure Kinect's factory file needs the photos' width and height")
    [colour] = (each for each in cameras if each["Purpose"].endswith("PhotoVideo"))
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = colour["Intrinsics"]["ModelParameters"]
    # The numbers are shares of the 4:3 sensor, whose middle rows the 16:9 modes keep.
    width, rows = given["width"], given["width"] * 3 / 4
    return {
        "width": width,
        "height": given["height"],
        "fx": fx * width,
        "fy": fy * rows,
        "cx": cx * width - 0.5,
        "cy": cy * rows - (rows - given["height"]) / 2 - 0.5,
        "distortion": (k1, k2, p1, p2, k3, k4, k5, k6),
    }
