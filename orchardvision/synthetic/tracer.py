"""Casting rays with Embree, and shading what they hit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orchardvision.geometry.vectors import dot, unit
from orchardvision.io.extras import import_extra
from orchardvision.synthetic.light import Light
from orchardvision.synthetic.surfaces import Floats, Material, Mesh
from orchardvision.synthetic.textures import SIDE

SKY_DEPTH_M = 60.0
"""The depth given to the sky, so that it trains as far and not as unknown. 16-bit PNG holds it."""
_LIFT_M = 1.5e-3  # keeps a ray from hitting the surface that it leaves

# By material: the strength of highlights, and their tightness.
_GLOSS = np.array([0.09, 0.01, 0.16, 0.16, 0, 0.02], np.float32)
_SHININESS = np.array([22, 6, 45, 45, 1, 8], np.float32)
_THROUGH_LEAF = np.array([0.75, 0.8, 0.2], np.float32)
_BOUNCED_COLOUR = np.array([1, 1, 0.75], np.float32)
_LEAF_UNDERSIDE = np.array([0.045, 0.05, 0.035], np.float32)


@dataclass(frozen=True)
class Samples:
    """For N rays: (N, 3) linear radiance, (N,) depth and (N,) apple number, 0 for none."""

    radiance: Floats
    depth: Floats
    apples: NDArray[np.int32]
    is_sky: NDArray[np.bool_]


class Tracer:
    """Renders rays through one lit mesh."""

    def __init__(self, mesh: Mesh, light: Light, textures: Floats, camera_position: Floats) -> None:
        meshes = import_extra("embreex.mesh_construction", "render")
        scenes = import_extra("embreex.rtcore_scene", "render")
        self.mesh = mesh
        self.light = light
        self.lamp = None if light.lamp_offset is None else camera_position + light.lamp_offset
        self.textures = textures.reshape(-1, 3)
        self.scene = scenes.EmbreeScene()
        meshes.TriangleMesh(self.scene, mesh.points, mesh.triangles)
        # Per vertex: normal, colour, uv, then skylight on the front and back, found when needed.
        unlit = np.full((len(mesh.points), 2), np.nan, np.float32)
        self.attributes = np.hstack([mesh.normals, mesh.colours, mesh.uv, unlit])

    def trace(self, origin: Floats, rays: Floats) -> Samples:
        """Follows (N, 3) float32 rays from one point."""
        origins = np.tile(origin.astype(np.float32), (len(rays), 1))
        hits = self.scene.run(origins, rays, output=1)
        found = (hits["primID"] >= 0) & (hits["tfar"] < SKY_DEPTH_M)
        corners = self.mesh.triangles.take(hits["primID"][found], axis=0)
        self._find_skylight(corners)
        u, v = hits["u"][found], hits["v"][found]
        weights = np.stack([1 - u - v, u, v], axis=1)
        surface = np.einsum("nc,nca->na", weights, self.attributes.take(corners, axis=0))
        depth = np.where(found, hits["tfar"], np.float32(SKY_DEPTH_M))
        points = (origins + rays * depth[:, None])[found]
        radiance = np.empty_like(rays)
        apples = np.zeros(len(rays), np.int32)
        materials = self.mesh.materials[corners[:, 0]]
        radiance[found] = self._shade(surface, materials, points, -unit(rays[found]))
        radiance[~found] = self.light.sky(rays[~found])
        apples[found] = self.mesh.apples[corners[:, 0]]
        return Samples(radiance, depth, apples, ~found)

    def _open_toward(self, points: Floats, direction: Floats) -> NDArray[np.bool_]:
        rays = np.tile(direction, (len(points), 1))
        return np.asarray(self.scene.run(points + _LIFT_M * rays, rays, query="OCCLUDED") == -1)

    def _source_from(self, points: Floats) -> tuple[Floats, Floats]:
        """The (N, 3) directions to the sun or lamp, and its (N, 1) strength at these points."""
        if self.lamp is None:
            return self.light.sun_direction[None], np.ones((1, 1), np.float32)
        lines = (self.lamp - points).astype(np.float32)
        return unit(lines), 1 / (dot(lines, lines)[:, None] + 0.05)

    def _sees_source(self, points: Floats) -> NDArray[np.bool_]:
        if self.lamp is None:
            return self._open_toward(points, self.light.sun_direction)
        lamps = np.tile(self.lamp.astype(np.float32), (len(points), 1))
        share_travelled = self.scene.run(lamps, points - lamps, query="DISTANCE")
        return np.asarray(share_travelled > 0.995)

    def _find_skylight(self, corners: NDArray[np.integer]) -> None:
        """Skylight is soft, so it is found at vertices and not at every pixel."""
        seen = np.zeros(len(self.attributes), bool)
        seen[corners] = True
        vertices = np.flatnonzero(seen & np.isnan(self.attributes[:, -1]))
        points = self.mesh.points[vertices]
        directions = self.light.sky_directions
        is_open = np.stack([self._open_toward(points, d) for d in directions], axis=1)
        facing = self.mesh.normals[vertices] @ directions.T
        for column, side in ((-2, facing), (-1, -facing)):
            self.attributes[vertices, column] = (is_open * (2 * side.clip(0) + 0.25)).mean(axis=1)

    def _shade(
        self, surface: Floats, materials: NDArray[np.integer], points: Floats, to_eye: Floats
    ) -> Floats:
        light = self.light
        normals = unit(surface[:, :3])
        facing = dot(normals, to_eye)
        front = facing > 0
        is_leaf = materials == Material.LEAF
        normals *= np.sign(facing)[:, None]
        row, column = (np.floor(surface[:, 6:8] * SIDE).astype(np.int32) % SIDE).T
        texel = (materials.astype(np.int32) * SIDE + row) * SIDE + column
        colour = surface[:, 3:6] * self.textures.take(texel, axis=0)

        sky_near = np.where(front, surface[:, 8], surface[:, 9])
        sky_far = np.where(front, surface[:, 9], surface[:, 8])
        # Light that has bounced off leaves and soil keeps deep shade from going black.
        bounced = (0.06 + 0.015 * light.sun_colour[1]) * (1 + 2 * sky_near + sky_far)
        bounced *= 0.7 + 0.4 * normals[:, 2] + 0.5 * np.abs(facing)
        if self.lamp is not None:
            bounced *= 0.4 * self._source_from(points)[1][:, 0]
        direct = sky_near[:, None] * light.sky_colour + bounced[:, None] * _BOUNCED_COLOUR
        behind = sky_far[:, None] * light.sky_colour
        gloss = _GLOSS[materials] * np.where(is_leaf & ~front, np.float32(0.25), np.float32(1))
        sheen = gloss * sky_near * (0.35 + 3 * (1 - np.abs(facing)) ** 3)
        highlight = sheen[:, None] * light.sky_colour
        if light.sun_colour.any():
            to_source, strength = self._source_from(points)
            cosines = dot(normals, to_source)
            lit = is_leaf | (cosines > 0)
            lit[lit] = self._sees_source(points[lit])
            cosines[~lit] = 0
            source = strength * light.sun_colour
            direct += cosines.clip(0)[:, None] * source
            behind -= cosines.clip(None, 0)[:, None] * source
            mirrored = dot(normals, unit(to_eye + to_source)).clip(0.2, 1)
            glint = gloss * mirrored ** _SHININESS[materials] * (6 * cosines).clip(0, 1)
            highlight += 1.6 * glint[:, None] * source
        reflected = colour + (is_leaf & ~front)[:, None] * _LEAF_UNDERSIDE
        return reflected * direct + is_leaf[:, None] * colour * _THROUGH_LEAF * behind + highlight
