"""The photos of AppleBBCH76, AppleBBCH81, Pear640, CherryBBCH72 and CherryBBCH81 (CC BY 4.0).

Each set is a repository of that name under `ai-agriculture-circuits-and-systems` on GitHub. Its
`data/images/PHOTO_N.jpg` are 640 px tiles, 512 px apart, which are numbered down each column.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from orchardvision.io.images import RGB, load_image

TILE, STRIDE = 640, 512


def find_tiles(root: Path, skip: Sequence[Path] = ()) -> dict[str, dict[int, Path]]:
    """Each photo's tiles by number, less the photos that the `skip` files list."""
    skipped = {name for file in skip for name in file.read_text().split()}
    photos: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in sorted(root.glob("*/data/images/*.jpg")):
        name, _, number = path.stem.rpartition("_")
        if name not in skipped:
            photos[f"{path.parts[-4]}-{name}"][int(number)] = path
    return photos


def join_tiles(files: dict[int, Path]) -> RGB:
    """The photo. Tiles without fruit were not published, so another tile stands in for each."""
    tiles = {number: load_image(path) for number, path in files.items()}
    rows = min(range(3, 9), key=lambda rows: _misfit(tiles, rows))
    first, last = min(tiles) // rows, max(tiles) // rows
    photo = np.zeros(((rows - 1) * STRIDE + TILE, (last - first) * STRIDE + TILE, 3), np.uint8)
    spares = list(tiles.values())
    for number in sorted(range(first * rows, (last + 1) * rows), key=tiles.__contains__):
        top, left = number % rows * STRIDE, (number // rows - first) * STRIDE
        photo[top : top + TILE, left : left + TILE] = tiles.get(
            number, spares[number % len(spares)]
        )
    return photo


def _misfit(tiles: dict[int, RGB], rows: int) -> float:
    """How unlike their overlaps are, if the tiles side by side are `rows` numbers apart."""
    gaps = [
        np.abs(
            tile[::8, STRIDE::8].astype(int) - tiles[number + rows][::8, : TILE - STRIDE : 8]
        ).mean()
        for number, tile in tiles.items()
        if number + rows in tiles
    ]
    return float(np.median(gaps)) if gaps else np.inf
