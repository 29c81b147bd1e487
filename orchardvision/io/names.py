"""Every rule about what a file is, going by its name and its folders."""

import re
from pathlib import Path, PurePath

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")
DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".pfm")
CAMERA_FILES = ("camera.json", "calib.txt")
UNSPLIT = ""
NYU_DEPTH_PREFIX = "sync_depth_"
MIDDLEBURY_ROLES = {
    "im0.png": "left",
    "im1.png": "right",
    "disp0.pfm": "disparity",
    "disp0gt.pfm": "disparity",
    "view1.png": "left",
    "view5.png": "right",
    "disp1.png": "disparity",
}
RENDER_PASS = re.compile(r"\w+_(clean|final)pass(_webp)?", re.IGNORECASE)
"""Scene Flow's folders, each of which holds all the views."""

# Each group is named after what such a folder holds.
_FOLDER = re.compile(
    r"""(?P<photo> rgb | colou?r | images )
      | (?P<left> left | image_2 )
      | (?P<right> right | image_3 )
      | (?P<depth> (?:aligned_|transformed_)? depths? (?:_(?:to_color|aligned|maps?))? )
      | (?P<disparity> disparity | disp_occ_0 )
      | (?P<ids> ids | object_index )
      | (?P<edges> edges )
      | (?P<overlay> overlays )""",
    re.IGNORECASE | re.VERBOSE,
)
_WORDS = "rgb|color|sync_depth|depth|left|right|disparity|disp"
_ROLE_IN_NAME = re.compile(rf"^({_WORDS})([_-]|(?=\d))|[_-]({_WORDS})$", re.IGNORECASE)
_SPLIT = re.compile(r"(?:obj_)?(train|val|test)(?:ing|id|idation)?\d*(?:_data)?", re.IGNORECASE)
_TILE = re.compile(r"(.*\d.*?)[_-]\d{1,3}(?:_[a-z]+)?")
_RESULTS = re.compile(
    r"runs/(demo|locate|segment|depth|stereo|direction|check|label|render|fit-[a-z]+)(-\d+)?"
)


def roles(relative: PurePath) -> set[str]:
    """What a file is by the folders that it lies in, such as {"disparity", "left"}."""
    matches = map(_FOLDER.fullmatch, relative.parent.parts)
    found = {str(match.lastgroup) for match in matches if match}
    return found | {"depth"} if relative.name.startswith(NYU_DEPTH_PREFIX) else found


def frame_of(relative: PurePath) -> PurePath:
    """What `day1/rgb/color_7.jpg`, `day1/depth/7.png` and `day1/right/7_right.png` share."""
    folders = [
        name
        for name in relative.parent.parts
        if not (_FOLDER.fullmatch(name) or RENDER_PASS.fullmatch(name))
    ]
    return PurePath(*folders, _ROLE_IN_NAME.sub("", relative.stem))


def named_split(relative: PurePath) -> str:
    """The "train", "val" or "test" that a path's parts name, as `valid/`, or UNSPLIT."""
    for part in reversed(relative.parts):
        if match := _SPLIT.fullmatch(part):
            return match[1].lower()
    return UNSPLIT


def source_photo(path: Path) -> str:
    """The photo or sequence that a file was cut from.

    `DSC_1042_7.jpg` is a tile of `DSC_1042`, and `tree_jpg.rf.1f3a.jpg` Roboflow's copy of `tree`.
    """
    stem = path.stem.split(".rf.")[0]
    tile = _TILE.fullmatch(stem)
    return tile[1] if tile else stem


def is_earlier_result(folder: Path) -> bool:
    """Whether a folder is one that a command writes to by default."""
    return bool(_RESULTS.fullmatch(f"{folder.parent.name}/{folder.name}"))


def camera_beside(path: Path) -> Path | None:
    """A camera file that lies with a photo or video, or with its folder."""
    files = (folder / name for folder in path.absolute().parents[:2] for name in CAMERA_FILES)
    return next(filter(Path.is_file, files), None)
