"""Finding the fruit labels in a file or folder, whatever their format."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from orchardvision.data.annotations import LabelledPhoto
from orchardvision.data.axis_labels import read_crop
from orchardvision.data.coco import is_coco, read_coco
from orchardvision.data.labelme import is_labelme, read_labelme
from orchardvision.data.splits import UNSPLIT, named_split
from orchardvision.data.yolo import label_path, read_class_names, read_yolo
from orchardvision.io.files import IMAGE_SUFFIXES, find_files, read_json

Splits = dict[str, list[LabelledPhoto]]


def read_labelled_photos(root: Path, unnamed: Sequence[str], encoding: str = "utf-8-sig") -> Splits:
    """The photos of each split. Content decides the format.

    Where a split is there in several formats, Labelme wins, as the one that people edit, then
    COCO, as it can hold more than YOLO.

    Args:
        root: A folder, or one JSON file.
        unnamed: The class names for YOLO labels that come without any.
        encoding: The text encoding of JSON files.
    """
    splits = _read_json(root, encoding, axes=False)
    if root.is_dir() and UNSPLIT not in splits:
        splits |= _read_yolo(root, unnamed, skip=list(splits))
    return _checked(root, splits, "Labelme, COCO or YOLO labels")


def read_labelled_axes(root: Path, encoding: str = "utf-8-sig") -> Splits:
    """The same with each fruit's axis, from Labelme or COCO files, or crops' text files."""
    splits = _read_json(root, encoding, axes=True)
    if root.is_dir() and not splits:
        for image in find_files(root, IMAGE_SUFFIXES):
            if (labels := label_path(image)).exists():
                split = named_split(image.relative_to(root).parent)
                splits.setdefault(split, []).append(read_crop(image, labels))
    return _checked(root, splits, "Labelme or COCO labels, nor crops with text files")


def _read_json(root: Path, encoding: str, axes: bool) -> Splits:
    if root.is_file() and root.suffix.lower() != ".json":
        raise ValueError(f"{root}: give the data set's folder, or a COCO or Labelme .json file")
    labelme: Splits = defaultdict(list)
    coco_files = defaultdict(list)
    for path in [root] if root.is_file() else find_files(root, (".json",)):
        content, folder = read_json(path, encoding), path.relative_to(root).parent
        if is_labelme(content):
            labelme[named_split(folder)].append(read_labelme(path, content, encoding, axes))
        elif is_coco(content):
            last_word = re.split("[_-]", path.stem)[-1]  # as in instances_train2017
            split = UNSPLIT if root.is_file() else named_split(folder / last_word)
            coco_files[split].append((path, content))
    if labelme or "train" in coco_files:
        coco_files.pop(UNSPLIT, None)  # everything in one file, beside what was made from it
    splits = dict(labelme)
    for split, files in coco_files.items():
        if split not in splits:
            splits[split] = [photo for file in files for photo in read_coco(*file, axes=axes)]
    return splits


def _checked(root: Path, splits: Splits, formats: str) -> Splits:
    if not any(splits.values()):
        raise ValueError(f"{root}: found no {formats}")
    for photos in splits.values():
        for path, count in Counter(photo.path.resolve() for photo in photos).items():
            if count > 1:
                raise ValueError(f"{path}: is labelled {count} times; keep one set of labels")
    return splits


def _read_yolo(root: Path, unnamed: Sequence[str], skip: list[str]) -> Splits:
    images = defaultdict(list)
    for image in find_files(root, IMAGE_SUFFIXES):
        if (split := named_split(image.relative_to(root).parent)) not in skip:
            images[split].append(image)
    labelled = {
        s: files for s, files in images.items() if any(label_path(f).exists() for f in files)
    }
    if not labelled:
        return {}
    names = read_class_names(root) or dict(enumerate(unnamed))
    return {split: [read_yolo(file, names) for file in files] for split, files in labelled.items()}
