"""Cropped masks against pycocotools and full arrays."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from orchardvision.geometry.masks import MaskCrop
from orchardvision.io.errors import InputError
from tests.scenes import disc


@pytest.mark.parametrize("density", [0, 0.02, 0.5, 0.98, 1])
def test_run_lengths_match_pycocotools(density):
    mask = np.random.default_rng(0).random((9, 13)) < density
    rle = MaskCrop.from_array(mask).to_rle(9, 13)
    assert rle["counts"] == coco_mask.encode(np.asfortranarray(mask, "u1"))["counts"].decode()
    assert np.array_equal(MaskCrop.from_rle(rle).window(0, 0, 13, 9), mask)


def test_polygons_fill_as_in_pycocotools():
    rng = np.random.default_rng(0)
    for _ in range(30):
        polygon = rng.uniform(0, 50, 2) + rng.uniform(-15, 25, (5, 2))
        expected = coco_mask.decode(coco_mask.frPyObjects([polygon.ravel().tolist()], 50, 60))
        ours = MaskCrop.from_polygons([polygon], 50, 60).window(0, 0, 60, 50)
        assert (ours != expected[..., 0]).sum() <= 1  # a tie may round the other way once shifted


def test_outlines_give_back_a_divided_mask():
    mask = disc(40, 30, 20)
    mask[:, 38:42] = False
    polygons = MaskCrop.from_array(mask).to_polygons()
    again = MaskCrop.from_polygons(polygons, *mask.shape).window(0, 0, 96, 64)
    assert len(polygons) == 2
    assert (again & mask).sum() / (again | mask).sum() > 0.96


def test_overlap_and_union():
    a, b = disc(30, 30, 15), disc(45, 35, 12)
    crops = [MaskCrop.from_array(mask) for mask in (a, b, a & False)]
    assert crops[0].overlap(crops[1]) == (a & b).sum()
    assert np.array_equal(MaskCrop.union(crops).window(0, 0, 96, 64), a | b)


@pytest.mark.parametrize("counts", [[5, 5], [], "x", [None]])
def test_damaged_run_lengths_are_the_files_fault(counts):
    with pytest.raises(InputError, match="run lengths"):
        MaskCrop.from_rle({"size": [96, 128], "counts": counts})
