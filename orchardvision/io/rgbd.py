"""The names by which a depth camera's photos and depth maps belong together."""

import re
from pathlib import PurePath

PHOTO_FOLDER = re.compile("rgb|colou?r|images", re.IGNORECASE)
DEPTH_FOLDER = re.compile(r"(aligned_|transformed_)?depths?(_(to_color|aligned|maps?))?", re.I)
_KIND = re.compile(r"^(rgb|color|(sync_)?depth)[_-]|[_-](rgb|color|depth)$", re.IGNORECASE)


def lies_in(folder: re.Pattern[str], relative: PurePath) -> bool:
    """Whether a file is below a folder of that kind."""
    return any(map(folder.fullmatch, relative.parent.parts))


def frame_of(relative: PurePath) -> PurePath:
    """What `day1/rgb/color_7.jpg` and `day1/depth/7.png` share."""
    folders = (
        name
        for name in relative.parent.parts
        if not (PHOTO_FOLDER.fullmatch(name) or DEPTH_FOLDER.fullmatch(name) or name == "left")
    )
    return PurePath(*folders, _KIND.sub("", relative.stem))
