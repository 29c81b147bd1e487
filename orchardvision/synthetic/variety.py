"""Widening an apple orchard at harvest to other crops, seasons, tree shapes and grounds."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from orchardvision.synthetic.style import Style, random_colour


def vary_style(rng: Generator, style: Style) -> Style:
    """The style with each of its traits, by chance, drawn from a wider range."""
    for vary in (_season, _tree_shape, _crop, _surroundings):
        style = vary(rng, style)
    return style


def _season(rng: Generator, style: Style) -> Style:
    """Fruit of any size, or none, so that its size says little about the distance."""
    if rng.random() < 0.1:
        return replace(style, apples_per_tree=0)
    diameter = rng.uniform(0.04, 0.085)
    style = replace(style, apple_diameter=diameter, diameter_range=(0.035, 0.095))
    if diameter > 0.055 or rng.random() < 0.25:
        return style
    green = random_colour(rng, (0.17, 0.3, 0.5), (0.25, 0.55, 0.75))
    return replace(style, skin_colour=green, striped=False, blush_share=rng.uniform(-0.4, 0.3))


def _tree_shape(rng: Generator, style: Style) -> Style:
    style = replace(style, girth=rng.triangular(0.7, 1, 2), leafiness=rng.uniform(0.55, 1.8))
    if not style.trellised:
        return style
    if rng.random() < 0.7:
        return replace(style, flatness=min(rng.uniform(0.35, 1.3), 1))
    return replace(
        style,
        training="wall",
        reach=0.5,
        flatness=rng.uniform(0.3, 0.7),
        tree_spacing=rng.uniform(0.9, 1.3),
        row_spacing=rng.uniform(2.0, 3.2),
        leafiness=rng.uniform(0.8, 2.2),
        apples_per_tree=round(0.7 * style.apples_per_tree),
    )


def _crop(rng: Generator, style: Style) -> Style:
    """The leaves of an apple or pear, a peach or a cherry. Their shape tells their size."""
    colour = random_colour(rng, (0.18, 0.2, 0.3), (0.38, 0.65, 0.52))
    style = replace(style, leaf_colour=colour, dead_share=max(rng.uniform(-0.03, 0.03), 0))
    crop = rng.choice(["apple", "peach", "cherry"], p=(0.65, 0.25, 0.1))
    if crop == "apple":
        return replace(
            style,
            leaf_length=rng.uniform(0.066, 0.09),
            leaf_width=rng.uniform(0.42, 0.75),
            leaf_curl=rng.uniform(0.6, 1.9),
            leaf_droop=max(rng.uniform(-0.5, 0.6), 0),
        )
    style = replace(style, leaf_droop=rng.uniform(0.2, 1.3), leaf_taper=rng.uniform(0.7, 1))
    if crop == "cherry":
        return replace(
            style, leaf_length=rng.uniform(0.1, 0.13), leaf_width=rng.uniform(0.42, 0.55)
        )
    return replace(
        style,
        leaf_length=rng.uniform(0.1, 0.135),
        leaf_width=rng.uniform(0.22, 0.33),
        leafiness=1.3 * style.leafiness,
    )


def _surroundings(rng: Generator, style: Style) -> Style:
    bark = random_colour(rng, (0.02, 0.05, 0.25), (0.12, 0.42, 0.7))
    style = replace(style, bark_colour=bark, clutter=max(rng.uniform(-8, 12), 0))
    if rng.random() < 0.55:
        height = np.exp(rng.uniform(np.log(0.05), np.log(0.45)))
        style = replace(style, lawn_height=height, grass_share=rng.uniform(0.5, 1.4))
    has_long_leaves = style.leaf_width < 0.4
    if rng.random() < (0.5 if has_long_leaves else 0.04):
        paper = random_colour(rng, (0.0, 0.2, 0.5), (0.12, 0.8, 0.85))
        style = replace(style, bag_colour=paper, apples_per_tree=round(0.6 * style.apples_per_tree))
    return style
