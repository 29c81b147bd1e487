"""Everything in a scene is a batch of bent grids. This file turns them into one triangle mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orchardvision.geometry.vectors import across, unit

Floats = NDArray[np.floating]

UP = np.array([0.0, 0.0, 1.0])


class Material(IntEnum):
    """Picks a surface's texture and how it takes light."""

    LEAF = 0
    BARK = 1
    PLAIN_SKIN = 2
    STRIPED_SKIN = 3
    GROUND = 4
    POST = 5


@dataclass(frozen=True)
class Surfaces:
    """N grids of U x V points. The other arrays broadcast to (N, U, V, ...).

    Attributes:
        points: (N, U, V, 3) metres.
        colours: Linear RGB reflectance, which the material's texture multiplies.
        uv: Texture coordinates; a texture repeats every 1.
        apples: (N,) the number, from 1, of the apple that each grid is; or 0.
    """

    material: Material
    points: Floats
    colours: ArrayLike
    uv: ArrayLike
    apples: ArrayLike = 0


@dataclass(frozen=True)
class Mesh:
    """(V, ...) arrays of the vertices, and (T, 3) `triangles` that index them."""

    points: Floats
    normals: Floats
    colours: Floats
    uv: Floats
    materials: NDArray[np.integer]
    apples: NDArray[np.integer]
    triangles: NDArray[np.integer]

    @classmethod
    def join(cls, batches: Sequence[Surfaces]) -> "Mesh":
        """One mesh of all the batches."""
        parts = []
        start = 0
        for batch in batches:
            points = batch.points.astype(np.float32)
            grids = points.shape[:3]
            index = start + np.arange(np.prod(grids), dtype=np.int32).reshape(grids)
            a, b, c, d = index[:, :-1, :-1], index[:, 1:, :-1], index[:, 1:, 1:], index[:, :-1, 1:]
            normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2)))
            colours = np.broadcast_to(np.asarray(batch.colours, np.float32), (*grids, 3))
            uv = np.broadcast_to(np.asarray(batch.uv, np.float32), (*grids, 2))
            apples = np.broadcast_to(np.asarray(batch.apples, np.int32).reshape(-1, 1, 1), grids)
            vertices = [each.reshape(index.size, -1) for each in (points, normals, colours, uv)]
            materials = np.full(index.size, batch.material, np.int8)
            triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
            parts.append((*vertices, materials, apples.ravel(), triangles))
            start += index.size
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def pair(u: ArrayLike, v: ArrayLike) -> Floats:
    """Texture coordinates from two arrays that broadcast."""
    return np.stack(np.broadcast_arrays(u, v), axis=-1)


def tubes(
    material: Material, paths: Floats, radii: ArrayLike, colours: ArrayLike, sides: int
) -> Surfaces:
    """Tubes along (N, P, 3) paths, with radii that broadcast to (N, P)."""
    tangent = unit(np.gradient(paths, axis=1))
    # One reference for a whole tube, or it would twist.
    first = across(tangent, np.cross(paths[:, -1:] - paths[:, :1], (0.31, 0.77, 0.56)))
    turn = np.linspace(0, 1, sides + 1)
    cos, sin = (wave(2 * np.pi * turn)[:, None] for wave in (np.cos, np.sin))
    ring = cos * first[:, :, None] + sin * np.cross(tangent, first)[:, :, None]
    points = paths[:, :, None] + np.asarray(radii)[..., None, None] * ring
    steps = np.linalg.norm(np.diff(paths, axis=1, prepend=0), axis=-1)
    return Surfaces(material, points, colours, pair(2.5 * steps.cumsum(axis=1)[..., None], turn))
