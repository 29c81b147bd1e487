"""Calibration files, as `Camera` fields: ours, RealSense, Azure Kinect, Open3D, ROS and OpenCV."""

import csv
import re
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree
from zipfile import BadZipFile

import numpy as np
import yaml

from orchardvision.io.arrays import shaped, to_numbers
from orchardvision.io.errors import InputError, field_of, reading
from orchardvision.io.files import read_json, read_text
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
    if suffix == ".npz":
        with reading(path, ValueError, EOFError, BadZipFile):
            content: Any = dict(np.load(path))
    else:
        content = read_json(path) if suffix == ".json" else read_text(path)
    with reading(path):
        if suffix == ".txt":
            return parse_stereo_calibration(content)
        if suffix in _PARSERS:
            content = _PARSERS[suffix](content)
        if not isinstance(content, dict):
            raise InputError("a camera file is .json, .yaml, .xml, .npz, .csv or .txt, with fields")
        if "CalibrationInformation" in content:
            return _kinect_factory(
                field_of(content["CalibrationInformation"], "Cameras", list), given
            )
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
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"not valid YAML ({error})") from error


def _parse_xml(text: str) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"not valid XML ({error})") from error
    return {node.tag: (node.findtext("data") or node.text or "").split() for node in root}


_PARSERS: dict[str, Any] = {
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
    ".xml": _parse_xml,
    ".csv": lambda text: {row[0]: row[1] for row in csv.reader(text.splitlines()) if len(row) > 1},
}


def _entries(content: dict[str, Any]) -> dict[str, Any]:
    """The known entries at any depth. Outer ones win, and other sensors' sections are skipped."""
    own: dict[str, Any] = {}
    nested: dict[str, Any] = {}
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
                    raise InputError("holds several cameras; keep the colour camera's alone")
    return nested | own


def _fields(entries: dict[str, Any]) -> dict[str, Any]:
    model = str(entries.pop("model", ""))
    arrays = {name: to_numbers(value, name).ravel() for name, value in entries.items()}
    if _FISHEYE.search(model) or np.any(arrays.pop("fisheye", 0)):
        raise InputError("fisheye lenses are not modelled; undistort the photos first")
    fields: dict[str, Any] = {k: v.item() for k, v in arrays.items() if v.size == 1}
    fields["distortion"] = arrays.get("distortion", [fields.get(k, 0) for k in _COEFFICIENTS])
    if "size" in arrays:
        fields["width"], fields["height"] = shaped(arrays["size"], "the image size", 2)
    if "open3d" in arrays:  # column by column, and its depth_scale is in units per metre
        arrays["matrix"] = arrays["open3d"]
        if fields.get("depth_scale", 0) > 1:
            fields["depth_scale"] = 1 / fields["depth_scale"]
    if "matrix" in arrays:
        matrix = shaped(arrays["matrix"], "the camera matrix", 3, 3)
        fields |= intrinsics(matrix.T if matrix[2, :2].any() else matrix)
    projection = shaped(arrays.get("projection", np.zeros(12)), "the projection", 3, 4)
    if projection[0, 3]:
        # ROS marks a rectified pair so. Its two views share these intrinsics.
        baseline = abs(projection[0, 3] / projection[0, 0])
        fields |= intrinsics(projection) | {"baseline": baseline, "distortion": ()}
    return fields


def _kinect_factory(cameras: list[dict[str, Any]], given: dict[str, Any]) -> dict[str, Any]:
    if not {"width", "height"} <= given.keys():
        raise InputError("an Azure Kinect's factory file needs the photos' width and height")
    colour = next((x for x in cameras if field_of(x, "Purpose", str).endswith("PhotoVideo")), None)
    numbers = field_of(field_of(colour, "Intrinsics", dict), "ModelParameters", list)
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = shaped(numbers, "ModelParameters", 14)
    # The numbers are shares of the 4:3 sensor, whose middle rows the 16:9 modes keep.
    width = given["width"]
    rows = width * 3 / 4
    return {
        "width": width,
        "height": given["height"],
        "fx": fx * width,
        "fy": fy * rows,
        "cx": cx * width - 0.5,
        "cy": cy * rows - (rows - given["height"]) / 2 - 0.5,
        "distortion": (k1, k2, p1, p2, k3, k4, k5, k6),
    }
