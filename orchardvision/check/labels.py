"""Checking outlines, boxes and axes."""

from functools import partial

import numpy as np
from PIL import Image

from orchardvision.check.survey import Survey
from orchardvision.data.formats.annotations import LabelledPhoto
from orchardvision.data.formats.discovery import (
    Splits,
    find_labelled_axes,
    find_labelled_photos,
    has_crops,
)
from orchardvision.data.formats.faults import Faults
from orchardvision.data.formats.yolo import label_path, looks_like_yolo
from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.files import find_files
from orchardvision.io.names import IMAGE_SUFFIXES, roles
from orchardvision.results.draw import draw_arrows, draw_instances

_NO_MASK = MaskCrop.from_array([[False]])


def survey_labels(survey: Survey, encoding: str) -> None:
    """Adds the Labelme, COCO or YOLO labels, or the crops with text files, if there are any."""
    root = survey.root
    if crops := root.is_dir() and has_crops(root):
        splits = find_labelled_axes(root, encoding, survey.faults)
    else:
        splits = find_labelled_photos(root, ["apple"], encoding, survey.faults)
    photos = [photo for split in splits.values() for photo in split]
    for photo in photos:
        survey.classes.update(fruit.label for fruit in photo.annotations if not fruit.crowd)
        survey.counts.update(instances=len(photo.annotations) + photo.empty_shapes)
        survey.counts.update(points=photo.points, lines=photo.lines)
        if photo.empty_shapes:
            survey.notes.append(f"{photo.path}: {photo.empty_shapes} shape(s) cover no pixel")
    marked = photos if crops else _with_axes(survey, encoding)
    axes = {photo.path: photo for photo in marked}
    survey.counts["axes"] = sum(bool(f.axis) for photo in marked for f in photo.annotations)
    for split, photo in ((name, each) for name in splits for each in splits[name]):
        with survey.faults.caught():
            picture = partial(_picture, axes.get(photo.path, photo))
            survey.add("labels", split, photo.path, photo.load(), picture)
    if root.is_dir() and photos:
        _find_unpaired(survey, splits)
    if photos and not survey.classes and not survey.counts["axes"]:
        survey.notes.append(f"{root}: nothing is outlined or boxed")


def _with_axes(survey: Survey, encoding: str) -> list[LabelledPhoto]:
    """The photos as `KeypointData` reads them. Marks that are no axes are mostly just strays."""
    marks = survey.counts["lines"] + survey.counts["points"] / 2
    if not marks:
        return []
    faults: list[str] = []
    splits = find_labelled_axes(survey.root, encoding, Faults(faults))
    marked = [photo for split in splits.values() for photo in split]
    axes = sum(bool(fruit.axis) for photo in marked for fruit in photo.annotations)
    faults = [fault for fault in faults if fault not in survey.problems]
    if axes >= max(marks, survey.counts["instances"]) / 2:
        survey.problems += faults
    else:
        survey.notes += [
            f"{fault} (points and lines matter only for direction)" for fault in faults
        ]
    return marked


def _find_unpaired(survey: Survey, splits: Splits) -> None:
    images = find_files(survey.root, IMAGE_SUFFIXES)
    used = {photo.path.resolve().with_suffix("") for split in splits.values() for photo in split}
    reported = "\n".join(survey.problems)
    for path in images:
        is_map = roles(path.relative_to(survey.root)) - {"photo", "left"}
        if not is_map and path.resolve().with_suffix("") not in used and path.stem not in reported:
            survey.notes.append(f"{path}: has no labels, so it is left out")
    expected = {label_path(path) for path in images}
    for path in find_files(survey.root, (".txt",)):
        if path.absolute() not in expected and looks_like_yolo(path):
            survey.problems.append(f"{path}: has no photo")


def _picture(photo: LabelledPhoto) -> Image.Image:
    fruit = photo.annotations
    points = np.reshape([(f.axis.stem, f.axis.calyx) for f in fruit if f.axis], (-1, 2, 2))
    image = np.asarray(draw_arrows(photo.load(), points, [1] * len(points)))
    captions = ["ignored" if each.crowd else each.label for each in fruit]
    masks = [each.mask or _NO_MASK for each in fruit]
    return draw_instances(image, masks, [each.box for each in fruit], captions)
