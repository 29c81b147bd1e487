"""Approaches to exact spheres, among obstacles whose place is known."""

import numpy as np
import pytest

from orchardvision.results import planning
from tests import scenes
from tests.locate.exact import CAMERA, measure

BALL = (0, 0, 0.9, 0.08)
LEVEL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0.5], [0, 0, 0, 1.0]])


def test_a_sure_and_clear_axis_is_followed_from_the_calyx():
    picks = measure(*scenes.balls(CAMERA, [BALL]), camera_to_robot=LEVEL).plan()
    np.testing.assert_allclose(picks.approaches, [(0, 0, 1)], atol=0.01)
    np.testing.assert_allclose(picks.centers_m, [(0.9, 0, 0.5)], atol=0.002)
    np.testing.assert_allclose(picks.starts_m, [(0.9, 0, 0.5 - 0.04 - 0.25)], atol=0.004)
    turn = picks.grasp_poses[0, :3, :3]
    np.testing.assert_allclose(turn @ turn.T, np.eye(3), atol=1e-6)
    assert np.linalg.det(turn) > 0


def test_a_guessed_axis_is_not_and_the_clearance_is_to_the_nearest_thing():
    meters, masks = scenes.balls(CAMERA, [BALL, (0.1, 0, 0.75, 0.03)])
    picks = measure(meters, masks[:1], axis_score=0.1).plan()
    np.testing.assert_allclose(picks.approaches, [(0, 0, 1)], atol=0.01)
    assert picks.clearances_m == pytest.approx([0.1 - 0.015 - 0.06], abs=0.004)


def test_the_approach_turns_just_far_enough_from_an_obstacle():
    leaf = np.array([0.06, 0, 0.75])
    meters, masks = scenes.balls(CAMERA, [BALL, (*leaf, 0.03)])
    picks = measure(meters, masks[:1], axis_score=0.1).plan()
    [forward] = picks.approaches
    assert np.linalg.norm(np.cross(leaf - BALL[:3], forward)) > 0.06 + 0.015
    assert forward[2] > np.cos(np.radians(15))


@pytest.mark.parametrize(("hole_m", "room_m"), [(0.2, 0.009), (0.135, 0.003)])
def test_a_way_keeps_a_centimetre_from_leaves_where_it_can(hole_m, room_m):
    """Through a round hole in a sheet of leaves, whose rim is 4 mm from the straight way."""
    meters, masks = scenes.balls(CAMERA, [BALL])
    middle = np.array([hole_m / 2 - 0.064, 0, 0.75])
    on_sheet = CAMERA.unproject(np.full(meters.shape, 0.75))
    meters[np.linalg.norm(on_sheet - middle, axis=2) > hole_m / 2] = 0.75
    [forward] = measure(meters, masks, axis_score=0.1).plan().approaches
    off_middle = np.linalg.norm(np.cross(middle - BALL[:3], forward))
    assert hole_m / 2 - off_middle - 0.06 > room_m


def test_a_fruit_behind_a_narrow_gap_is_skipped():
    meters, masks = scenes.balls(CAMERA, [BALL])
    meters[~masks[0]] = 0.75
    fruits = measure(meters, masks)
    assert fruits.plan().skipped == {0: planning.NO_APPROACH}
    assert len(fruits.plan(gripper_radius_m=0.02)) == 1


def test_space_without_depth_is_not_free_but_specks_do_no_harm():
    meters, masks = scenes.balls(CAMERA, [BALL])
    specks = np.random.default_rng(0).random(meters.shape) < 0.3
    assert len(measure(np.where(specks, np.float32("nan"), meters), masks).plan()) == 1
    picks = measure(np.where(masks[0], meters, np.nan), masks).plan()
    assert picks.skipped == {0: planning.NO_APPROACH}
    assert picks.grasp_poses.shape == (0, 4, 4)
    assert picks.plot().size == (640, 480)


def test_an_approach_stays_in_the_picture():
    picks = measure(*scenes.balls(CAMERA, [(0, 0.45, 0.9, 0.08)])).plan()
    assert CAMERA.shows(picks.starts_m).all()
    assert picks.approaches[0, 1] > -0.5


def test_the_order_the_ids_and_the_reasons():
    places = [(0.4, 0, 0.9), (0, 0, 2.0), (-0.3, 0, 0.85), (0.15, -0.1, 0.7), (-0.5, -0.3, 1)]
    meters, masks = scenes.balls(CAMERA, [(*place, 0.08) for place in places])
    meters[masks[4]] = np.nan
    fruits = measure(meters, masks)
    picks = fruits[::-1].plan()
    assert picks.ids.tolist() == [3, 0, 2]
    assert picks.skipped == {1: planning.OUT_OF_REACH, 4: fruits.reasons[4]}
    assert picks.save("picks.csv").read_text().splitlines()[1].startswith("3,0.1")
    with pytest.raises(ValueError, match="gripper_radius_m is in metres"):
        fruits.plan(gripper_radius_m=60)


def test_a_thing_without_depth_is_gone_round_and_is_no_clearance():
    thing = np.array([0.045, 0, 0.72])
    meters, masks = scenes.balls(CAMERA, [BALL, (*thing, 0.04)])
    meters[masks[1]] = np.nan
    picks = measure(meters, masks[:1], axis_score=0.1).plan()
    assert picks.approaches[0, 0] > 0.05
    assert picks.clearances_m[0] < 0.05
