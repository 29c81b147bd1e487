"""Maps of exact spheres in front of a patterned wall."""

import csv
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from orchardvision import Camera, FruitMap
from orchardvision.geometry.transforms import moved, rigid
from orchardvision.locate.mapping.counting import CameraPath, depth_to_lane
from tests import scenes
from tests.locate.exact import measure

CAMERA = Camera.centred(320, 240, 260)
RNG = np.random.default_rng(0)
PLACES = np.c_[np.linspace(0, 2.4, 25), RNG.uniform(-0.35, 0.35, 25), RNG.uniform(1, 1.3, 25)]
BALLS = np.c_[PLACES, np.full(25, 0.07)]
PATTERN = cv2.GaussianBlur(RNG.integers(0, 256, (600, 1400), np.uint8), (0, 0), 1.0)
WALL_M = 1.8


def pose_at(x, yaw=0.0):
    return rigid(Rotation.from_euler("y", yaw).as_matrix(), np.array([x, 0, 0]))


def view(pose, balls=BALLS, **options):
    seen = np.c_[moved(balls[:, :3], np.linalg.inv(pose)), balls[:, 3]]
    seen = seen[CAMERA.shows(seen[:, :3])]
    meters, masks = scenes.balls(CAMERA, seen, wall=np.inf)
    rays = CAMERA.unproject(np.ones((240, 320))) @ pose[:3, :3].T
    to_wall = (WALL_M / rays[..., 2]).astype(np.float32)
    x, y, _ = (
        (200 * (pose[:3, 3] + rays * to_wall[..., None])).astype(np.float32).transpose(2, 0, 1)
    )
    grey = cv2.remap(PATTERN, x + 450, y + 300, cv2.INTER_LINEAR)
    is_ball = np.isfinite(meters)
    image = np.where(is_ball[..., None], np.uint8([200, 30, 30]), grey[..., None])
    masks = [mask for mask in masks if mask.sum() > 20]
    return measure(np.where(is_ball, meters, to_wall), masks, CAMERA, image=image, **options)


@cache
def frame_at(step):
    pose = pose_at(0.2 * step, 0.03 * np.sin(step) * (step > 0))
    return view(pose), pose


THERE_AND_BACK = [*range(13), *range(11, -1, -1)]


def assert_each_once(row, millimetres, balls=BALLS):
    gaps, nearest = KDTree(balls[:, :3]).query(row.fruit.centers_m)
    assert sorted(nearest) == list(range(len(balls)))
    assert gaps.max() < millimetres / 1000


@pytest.mark.parametrize(("has_poses", "millimetres"), [(True, 4), (False, 20)])
def test_each_fruit_once_when_met_again(has_poses, millimetres):
    row = FruitMap()
    ids = [
        row.add(fruits, pose if has_poses else None)
        for fruits, pose in map(frame_at, THERE_AND_BACK)
    ]
    assert_each_once(row, millimetres)
    assert ids[0].tolist() == ids[-1].tolist()
    assert row.lost == []


def test_given_poses_that_drift_count_nothing_twice():
    row = FruitMap()
    for index, (fruits, pose) in enumerate(map(frame_at, THERE_AND_BACK)):
        row.add(fruits, rigid(np.eye(3), np.array([0.012, 0.004, 0]) * index) @ pose)
    assert len(row) == len(BALLS)
    # Each fruit was seen as often before the turn as after it, which is at 12 times the drift.
    assert np.median(row.fruit.centers_m[:, 0] - PLACES[:, 0]) == pytest.approx(0.144, abs=0.03)


def test_poses_that_slip_at_the_turn_count_nothing_twice():
    row = FruitMap()
    for index, (fruits, pose) in enumerate(map(frame_at, THERE_AND_BACK)):
        row.add(fruits, pose_at(0.2 if index > 14 else 0) @ pose)
    assert len(row) == len(BALLS)


BODY = rigid(np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]), np.zeros(3))
WRONG = {
    "of the body": lambda pose: pose @ BODY,
    "inverted": np.linalg.inv,
    "frozen": lambda pose: np.eye(4),
    "in millimetres": lambda pose: rigid(pose[:3, :3], 1000 * pose[:3, 3]),
}


@pytest.mark.parametrize("kind", WRONG)
def test_poses_that_are_not_the_cameras_are_refused(kind):
    row = FruitMap()
    with pytest.raises(ValueError, match="by its poses the camera moved"):
        [row.add(fruits, WRONG[kind](pose)) for fruits, pose in map(frame_at, range(6))]


def test_one_pose_that_jumps_is_left_out():
    row = FruitMap()
    for step, (fruits, pose) in enumerate(map(frame_at, range(13))):
        row.add(fruits, pose_at(100) if step == 6 else pose)
    assert row.lost == [(6, 6)]
    assert_each_once(row, 4)


@pytest.mark.parametrize("has_poses", [True, False])
def test_the_row_runs_along_the_drive_of_a_camera_on_its_side(has_poses):
    roll = rigid(Rotation.from_euler("z", 90, degrees=True).as_matrix(), np.zeros(3))
    row = FruitMap()
    for pose in (pose_at(0.2 * step) @ roll for step in range(13)):
        row.add(view(pose), pose if has_poses else None)
    assert row.fruit.length_m == pytest.approx(2.4, abs=0.03)
    assert row.fruit[row.fruit.along_m > 1.05].along_m.min() == pytest.approx(1.1, abs=0.02)


def test_fruit_that_sway_are_counted_once():
    fruits = frame_at(6)[0]
    rng = np.random.default_rng(0)
    row = FruitMap()
    for gust in np.linspace(0, 0.03, 40):
        swung = fruits.centers_m + gust * rng.uniform(-1, 1, fruits.centers_m.shape)
        row.add(replace(fruits, centers_m=swung), np.eye(4))
    assert len(row) == len(fruits)


def test_a_rare_ghost_a_glimpse_and_the_row_behind_a_bare_one_are_not_counted():
    fruits = frame_at(6)[0]
    row = FruitMap()
    for index in range(30):
        row.add(fruits if index < 2 else fruits[1:], np.eye(4))
    assert len(row) == len(fruits) - 1

    meters, [mask] = scenes.balls(CAMERA, [(0, 0, 0.5, 0.07)])
    mask[:, 153:], meters[:, 153:] = False, 0.4
    glimpse = measure(meters, [mask], CAMERA, image=fruits.instances.image)
    for least, count in ((0.43, 0), (0, 1)):
        row = FruitMap(min_visible_share=least)
        row.add(glimpse, np.eye(4))
        assert len(row) == count

    leaves = fruits.depth.meters.copy()
    leaves[:, :60] = 0.3
    row = FruitMap(row_depth_m=0.6)
    row.add(replace(fruits, depth=replace(fruits.depth, meters=leaves)), np.eye(4))
    assert len(row) == 0


def test_poses_may_be_far_from_the_origin_and_the_fruit_in_the_robots_frame():
    utm = rigid(Rotation.from_euler("x", -np.pi / 2).as_matrix(), np.array([5e5, 4.6e6, 200]))
    mount = rigid(utm[:3, :3], np.array([0.3, 0, 1.5]))
    row = FruitMap()
    for step in range(0, 13, 2):
        row.add(view(pose_at(0.2 * step), camera_to_robot=mount), utm @ pose_at(0.2 * step))
    assert_each_once(row, 4, moved(PLACES, utm))
    np.testing.assert_allclose(row.fruit.directions, np.eye(3), atol=1e-6)


def test_a_lost_camera_says_so_and_counts_nothing_twice():
    dark = measure(
        np.full((240, 320), np.nan, np.float32), [], CAMERA, image=np.zeros((240, 320, 3), np.uint8)
    )
    row = FruitMap()
    for fruits in [frame_at(0)[0], frame_at(1)[0], dark, dark]:
        row.add(fruits)
    assert set(row.add(frame_at(12)[0])) == {-1}
    for step in range(2, 13):
        row.add(frame_at(step)[0])
    assert (row.lost, row.placed, row.is_whole) == ([(2, 4)], 13, False)
    assert_each_once(row, 20)


def test_known_fruit_place_a_frame_without_corners():
    fruits = frame_at(5)[0]
    blank = replace(fruits, instances=replace(fruits.instances, image=0 * fruits.instances.image))
    row = FruitMap()
    row.add(frame_at(4)[0])
    row.add(blank)
    np.testing.assert_allclose(row.pose, np.linalg.inv(frame_at(4)[1]) @ frame_at(5)[1], atol=0.02)


def test_frames_before_or_between_given_poses_are_left_out():
    row = FruitMap()
    for step in range(13):
        fruits, pose = frame_at(step)
        row.add(fruits, None if step in (0, 6) else pose)
    assert row.lost == [(0, 0), (6, 6)]
    assert_each_once(row, 4)


def test_a_ghost_and_the_next_row_are_left_out():
    near = np.array([(x, 0, 0.6, 0.07) for x in (-0.2, 0, 0.2)])
    far, ghost = (0.2, 0.5, 1.6, 0.07), (0.1, -0.15, 0.6, 0.07)
    row = FruitMap(row_depth_m=0.8)
    for extra in ([far], [far, ghost], [far]):
        row.add(view(np.eye(4), np.vstack([near, *extra])), np.eye(4))
    assert_each_once(row, 3, near)


@pytest.mark.parametrize(
    ("row_depth", "spacing"), [(0.5, 2.0), (1.0, 1.85), (1.2, 3.5), (2.5, 4.0)]
)
def test_a_row_ends_at_the_lane_however_deep_its_trees(row_depth, spacing):
    near = np.linspace(0, row_depth, 200)
    strays = [row_depth + 0.5]
    found = depth_to_lane(np.concatenate([near, strays, spacing + near[::2]]))
    assert row_depth < found < spacing


def test_depth_into_the_row_is_square_to_the_drive_for_a_camera_that_looks_ahead():
    path = CameraPath(pose_at(0, 0.6), has_world=True)
    for x in (0, 0.6, 1.2):
        path.add(pose_at(x, 0.6), frame_at(0)[0])
    np.testing.assert_allclose(path.into_row(pose_at(0, 0.6)), (-np.sin(0.6), 0, np.cos(0.6)))
    assert path.into_row(pose_at(0, 1.4)).tolist() == [0, 0, 1]  # it looks down the lane


def test_a_sidestep_does_not_turn_the_row():
    path = CameraPath(np.eye(4), has_world=True)
    for place in ((0, 0, 0), (3, 0, 0), (3.45, 0, 0.4)):
        path.add(rigid(np.eye(3), np.array(place)), frame_at(0)[0])
    assert path.into_row(np.eye(4))[2] > np.cos(np.radians(8))


def test_views_are_fused_by_their_errors_and_bounds_keep_a_floor():
    fruits = frame_at(0)[0]
    poor = replace(
        fruits,
        diameters_m=fruits.diameters_m - 0.015,
        diameter_errors_m=4 * fruits.diameter_errors_m,
    )
    row = FruitMap()
    for each in [fruits, poor] * 30:
        row.add(each, np.eye(4))
    np.testing.assert_allclose(row.fruit.diameters_m, fruits.diameters_m, atol=3e-4)
    assert (row.fruit.diameter_errors_m > 0.8 * fruits.diameter_errors_m).all()
    assert (row.fruit.diameter_errors_m < fruits.diameter_errors_m).all()
    assert set(row.fruit.views) == {60}


def test_count_and_mass_per_metre_with_a_hand_count():
    row = FruitMap(density_kg_m3=1000, hand_count=50)
    for fruits, pose in map(frame_at, range(13)):
        row.add(fruits, pose)
    metres = row.fruit.per_metre()
    assert metres["seen"].tolist() == pytest.approx([10, 10, 5], abs=1)
    assert metres["count"].sum() == 50
    assert metres["mass_kg"].sum() == pytest.approx(50 * 0.1796, rel=0.08)  # a 70 mm ball of water
    rows = list(csv.DictReader(row.save("fruit.csv").read_text("utf-8-sig").splitlines()))
    assert [float(each["red_share"]) for each in rows] == [1] * 25
    assert b"element vertex 5000" in row.save("row.ply").read_bytes()
    assert (np.asarray(row.plot()) == (205, 40, 45)).all(axis=2).any()


def test_an_empty_map_and_refusals():
    row = FruitMap()
    assert row.fruit.centers_m.shape == (0, 3)
    assert all(row.save(name).exists() for name in ("a.csv", "a.ply", "a.png"))
    with pytest.raises(ValueError, match="sensor or stereo depth"):
        row.add(view(np.eye(4), source="monocular"))
    with pytest.raises(ValueError, match="camera_to_world must only turn and move"):
        row.add(frame_at(0)[0], np.diag([2, 2, 2, 1]))
