"""Finding the fruit labels in a file or folder, whatever their format."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from orchardvision.data.formats.annotations import LabelledPhoto
from orchardvision.data.formats.axis_labels import read_crop
from orchardvision.data.formats.coco import is_coco, read_coco
from orchardvision.data.formats.faults import STOP, Faults
from orchardvision.data.formats.labelme import is_labelme, read_labelme
from orchardvision.data.formats.yolo import label_path, read_class_names, read_yolo
from orchardvision.io.errors import InputError
from orchardvision.io.files import find_files, read_json
from orchardvision.io.names import IMAGE_SUFFIXES, UNSPLIT, named_split

Splits = dict[str, list[LabelledPhoto]]


def read_labelled_photos(root: Path, unnamed: Sequence[str], encoding: str = "utf-8-sig") -> Splits:
    """The photos of each split, of which there must be some. See `find_labelled_photos`."""
    return _not_empty(
        root, find_labelled_photos(root, unnamed, encoding), "Labelme, COCO or YOLO labels"
    )


def read_labelled_axes(root: Path, encoding: str = "utf-8-sig") -> Splits:
    """The same with each fruit's axis."""
    formats = "Labelme or COCO labels, nor crops with text files"
    return _not_empty(root, find_labelled_axes(root, encoding), formats)


def find_labelled_photos(
    root: Path, unnamed: Sequence[str], encoding: str, faults: Faults = STOP
) -> Splits:
    """The photos of each split. Content decides the format.

    Where a split is there in several formats, Labelme wins, as the one that people edit, then
    COCO, as it can hold more than YOLO.

    Args:
        root: A folder, or one JSON file.
        unnamed: The class names for YOLO labels that come without any.
        encoding: The text encoding of JSON files.
        faults: What to do with a bad file.
    """
    splits = _read_json(root, encoding, False, faults)
    from_json = bool(splits)
    if root.is_dir() and UNSPLIT not in splits:
        splits |= _read_yolo(root, unnamed, list(splits), faults)
    if root.is_dir() and from_json:
        count = sum(label_path(image).exists() for image in find_files(root, IMAGE_SUFFIXES))
        _refuse_to_hide(root, splits, count, "YOLO", faults)
    return _each_once(splits, faults)


def find_labelled_axes(root: Path, encoding: str, faults: Faults = STOP) -> Splits:
    """The same with each fruit's axis, from Labelme or COCO files, or crops' text files."""
    splits = _read_json(root, encoding, True, faults)
    if root.is_dir() and not splits:
        for image in find_files(root, IMAGE_SUFFIXES):
            if (labels := label_path(image)).exists():
                split = named_split(image.relative_to(root).parent)
                with faults.caught():
                    splits.setdefault(split, []).append(read_crop(image, labels))
    return _each_once(splits, faults)


def has_crops(root: Path) -> bool:
    """Whether most of the photos' text files hold a stem and a calyx, and not YOLO labels."""
    files = filter(Path.exists, map(label_path, find_files(root, IMAGE_SUFFIXES)))
    votes = [len(re.findall(rb"[\d.]+", path.read_bytes())) == 4 for path in islice(files, 9)]
    return 2 * sum(votes) > len(votes)


def _read_json(root: Path, encoding: str, axes: bool, faults: Faults) -> Splits:
    if root.is_file() and root.suffix.lower() != ".json":
        raise InputError(f"{root}: give the data set's folder, or a COCO or Labelme .json file")
    labelme: Splits = defaultdict(list)
    coco_files = defaultdict(list)
    for path in [root] if root.is_file() else find_files(root, (".json",)):
        with faults.caught():
            content = read_json(path, encoding)
            folder = path.relative_to(root).parent
            if is_labelme(content):
                labelme[named_split(folder)].append(read_labelme(path, content, encoding, axes))
            elif is_coco(content):
                words = re.split("[_-]", path.stem)  # as in instances_train2017
                split = UNSPLIT if root.is_file() else named_split(folder.joinpath(*words))
                coco_files[split].append((path, content))
    largest = max((_photo_count(x) for each in coco_files.values() for _, x in each), default=0)
    if labelme or "train" in coco_files:
        coco_files.pop(UNSPLIT, None)  # everything in one file, beside what was made from it
    splits = dict(labelme)
    for split in sorted(coco_files.keys() - labelme.keys()):
        for file in coco_files[split]:
            with faults.caught():
                splits.setdefault(split, []).extend(read_coco(*file, axes, faults))
    if labelme:
        _refuse_to_hide(root, splits, largest, "COCO", faults)
    return splits


def _read_yolo(root: Path, unnamed: Sequence[str], skip: list[str], faults: Faults) -> Splits:
    images = defaultdict(list)
    for image in find_files(root, IMAGE_SUFFIXES):
        if (split := named_split(image.relative_to(root).parent)) not in skip:
            images[split].append(image)
    labelled = [
        name for name, files in images.items() if any(label_path(f).exists() for f in files)
    ]
    names = (read_class_names(root) or dict(enumerate(unnamed))) if labelled else {}
    splits: Splits = {name: [] for name in labelled}
    for split in labelled:
        for image in images[split]:
            with faults.caught():
                splits[split].append(read_yolo(image, names))
    return splits


def _refuse_to_hide(root: Path, read: Splits, others: int, kind: str, faults: Faults) -> None:
    """A stray file in a preferred format must not stand in for a whole set."""
    if others > 2 * (count := sum(map(len, read.values()))):
        faults.add(
            f"{root}: {count} photo(s) have labels in one format, and {others} as {kind}; "
            "keep one format"
        )


def _each_once(splits: Splits, faults: Faults) -> Splits:
    for photos in splits.values():
        for path, count in Counter(photo.path.resolve() for photo in photos).items():
            if count > 1:
                faults.add(f"{path}: is labelled {count} times; keep one set of labels")
    return splits


def _not_empty(root: Path, splits: Splits, formats: str) -> Splits:
    if not any(splits.values()):
        raise InputError(f"{root}: found no {formats}")
    return splits


def _photo_count(coco: dict[str, Any]) -> int:
    return len(coco["images"]) if isinstance(coco["images"], list) else 0
