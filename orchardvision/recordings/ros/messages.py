"""ROS's Image, CompressedImage and CameraInfo as arrays and cameras.

Any object with their fields will do, whether it is from rclpy, rospy or rosbags.
"""

import re
import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from orchardvision.geometry.camera import Camera
from orchardvision.io.calibration.fields import camera_fields
from orchardvision.io.calibration.texts import Document
from orchardvision.io.depth import MILLIMETRE, load_depth
from orchardvision.io.errors import InputError
from orchardvision.io.images import RGB, decode
from orchardvision.recordings.pixels import layout_of, to_rgb

_DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: a format, and two numbers of its scale
# The RealSense driver calls the D405's colour `image_rect_raw`, but leaves the distortion in it.
_RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")
_ONLY_NAMED_RECTIFIED = "color/image_rect_raw"


def stamp_of(message: Any) -> float:
    """The seconds in a message's header."""
    stamp = message.header.stamp
    if hasattr(stamp, "secs"):  # rospy's spelling
        return stamp.secs + stamp.nsecs / 1e9
    return stamp.sec + stamp.nanosec / 1e9


def encoding_of(message: Any) -> str:
    """An image's encoding before any compression, or just "jpeg" or "png" if it does not say."""
    return message.format.partition(";")[0].strip() if _is_compressed(message) else message.encoding


def is_rectified(topic: str) -> bool:
    """Whether an image topic is named as rectified, as `image_rect_color` is."""
    return bool(_RECTIFIED.search(topic)) and _ONLY_NAMED_RECTIFIED not in topic


def check_image_format(message: Any) -> None:
    """Refuses a format that `decode_image` does not read."""
    if not _is_compressed(message):
        layout_of(message.encoding)
    elif re.search("h\\.?26[45]|hevc|theora|compresseddepth", message.format.lower()):
        raise InputError(f"the format {message.format!r:.60} is no photo; record JPEG or PNG")


def decode_image(message: Any) -> RGB:
    """The pixels of an Image or a CompressedImage.

    Args:
        message: RGB or BGR with or without alpha, grey, Bayer or YUV 4:2:2; or JPEG or PNG.

    Returns:
        A new (H, W, 3) uint8 RGB array.

    Raises:
        ValueError: The encoding is another, or the data are broken.

    Example:
        ```python
        fruits = locator.locate(
            decode_image(colour), camera=decode_camera(info), depth=decode_depth(depth)
        )
        ```
    """
    check_image_format(message)
    encoding = encoding_of(message)
    if not _is_compressed(message):
        return to_rgb(_unpacked(message, *layout_of(encoding)), encoding)
    pixels = decode(bytes(message.data), cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 2:
        return to_rgb(pixels, encoding if encoding.startswith("bayer") else "mono8")
    # OpenCV gives back the order that it was handed. That is BGR, unless the format ends otherwise.
    return to_rgb(pixels[..., :3], "rgb8" if "compressed rgb" in message.format else "bgr8")


def check_depth_format(message: Any) -> None:
    """Refuses a format that `decode_depth` does not read."""
    if _is_compressed(message) and re.search("rvl|jpe?g", message.format):
        raise InputError(
            f"depth in the format {message.format!r:.60} is not read; "
            "record it raw, or as compressedDepth with png"
        )
    if not _is_compressed(message) and message.encoding not in _DEPTH_TYPES:
        raise InputError(
            f"the encoding {message.encoding!r:.40} is no depth; record 16UC1 or 32FC1"
        )


def decode_depth(message: Any, depth_scale: float = MILLIMETRE) -> NDArray[np.float32]:
    """The metres in a depth Image or CompressedImage.

    Args:
        message: `16UC1` or `32FC1`: raw, as PNG, or as `compressedDepth`.
        depth_scale: Metres per unit of integers, which ROS defines as millimetres.

    Returns:
        (H, W) float32, NaN where unknown.

    Raises:
        ValueError: The encoding is another, or the data are broken.
    """
    check_depth_format(message)
    if not _is_compressed(message):
        return load_depth(_unpacked(message, _DEPTH_TYPES[message.encoding], 1), depth_scale)
    data = bytes(message.data)
    if "compressedDepth" not in message.format:
        return load_depth(decode(data, cv2.IMREAD_UNCHANGED), depth_scale)
    values = decode(data[_DEPTH_HEADER.size :], cv2.IMREAD_UNCHANGED)
    if encoding_of(message) == "32FC1":  # stored as steps of inverse depth, with 0 for unknown
        _, gain, offset = _DEPTH_HEADER.unpack_from(data)
        values = gain / (np.where(values > 0, values, np.nan) - offset)
    return load_depth(values, depth_scale)


def decode_camera(info: Any, rectified: bool = False) -> Camera | None:
    """The camera in a CameraInfo, with its binning and region of interest applied.

    Args:
        info: The message.
        rectified: Whether the images are, as `is_rectified` tells. Their camera is in P; the raw
            images' is in K and D.

    Returns:
        The camera, or None if the driver has no calibration.

    Raises:
        ValueError: The lens is a fisheye, or no camera has these numbers.
    """
    entries = calibration_in(info)
    if not any(entries["k"] + entries["p"]):
        return None
    if rectified and any(entries["p"]):
        unused = ["k", "d", "distortion_model"]
    elif rectified:
        unused = ["d", "distortion_model"]
    else:
        unused = ["p"] if any(entries["k"]) else ["k"]
    used = {name: value for name, value in entries.items() if name not in unused}
    return Camera(**camera_fields(used, is_pair=False))


def calibration_in(info: Any) -> Document:
    """A CameraInfo's numbers as plain values, which compare equal if the cameras do."""
    names = ("width", "height", "distortion_model", "binning_x", "binning_y")
    entries = {name: getattr(info, name) for name in names}
    for name in ("k", "d", "p"):
        numbers = getattr(info, name if hasattr(info, name) else name.upper())  # ROS 1's spelling
        entries[name] = [float(number) for number in numbers]
    window = ("x_offset", "y_offset", "width", "height")
    return entries | {"roi": {name: getattr(info.roi, name) for name in window}}


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _unpacked(message: Any, number_type: str, channels: int) -> np.ndarray:
    """An Image's (H, W, channels) values, without the padding of its rows, in our byte order."""
    stored = np.dtype((">" if message.is_bigendian else "<") + number_type)
    data = np.frombuffer(bytes(message.data), np.uint8)
    row_bytes = message.width * channels * stored.itemsize
    if not 0 < row_bytes <= message.step or not 0 < len(data) == message.height * message.step:
        raise InputError(
            f"{len(data)} bytes in rows of {message.step} are no "
            f"{message.width}x{message.height} image of {message.encoding}"
        )
    rows = data.reshape(message.height, message.step)[:, :row_bytes]
    values = rows.view(stored).astype(number_type)
    return values.reshape(message.height, message.width, channels)
