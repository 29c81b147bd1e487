"""Finding the instance labels in a file or folder, whatever their format."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from orchardvision.data.annotations import LabelledPhoto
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
    labelme: Splits = defaultdict(list)
    coco: Splits = defaultdict(list)
    if root.is_file() and root.suffix.lower() != ".json":
        raise ValueError(f"{root}: give the data set's folder, or a COCO or Labelme .json file")
    for path in [root] if root.is_file() else find_files(root, (".json",)):
        content = read_json(path, encoding)
        relative = path.relative_to(root)
        if is_labelme(content):
            labelme[named_split(relative.parent)].append(read_labelme(path, content, encoding))
        elif is_coco(content):
            split = UNSPLIT if root.is_file() else named_split(relative.parent / relative.stem)
            coco[split] += read_coco(path, content)
    splits = coco | labelme
    if root.is_dir() and UNSPLIT not in splits:
        splits |= _read_yolo(root, unnamed, skip=list(splits))
    if not any(splits.values()):
        raise ValueError(f"{root}: found no Labelme, COCO or YOLO labels")
    if UNSPLIT in coco and UNSPLIT not in labelme and len(splits) > 1:
        del splits[UNSPLIT]  # a file of everything, beside the splits that were made from it
    return dict(splits)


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
