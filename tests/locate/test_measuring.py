"""The geometry of a pick list, on exact spheres with exact masks."""

from dataclasses import replace

import numpy as np
import pytest

from orchardvision import Axes, DepthMap
from orchardvision.locate import hanging, measuring
from orchardvision.locate.bounds import SizeScale
from tests import scenes
from tests.locate.exact import AXIS_BOUNDS, BLACK, CAMERA, measure

BALL = (0.05, -0.02, 0.7, 0.08)


def assert_finds(fruits, balls, millimetres):
    ours = np.column_stack([fruits.centers_m, fruits.diameters_m])
    np.testing.assert_allclose(ours, balls, atol=millimetres / 1000)


@pytest.mark.parametrize("seed", range(6))
def test_centre_and_size_anywhere_in_a_distorted_frame(seed):
    rng = np.random.default_rng(seed)
    camera = replace(CAMERA, fy=420, distortion=(rng.uniform(-0.2, 0.2),))
    sights = np.array([(-0.6, -0.4, 1), (0, 0, 1), (0.6, 0.4, 1)]) + rng.normal(0, 0.01, (3, 3))
    balls = np.c_[sights * rng.uniform(0.6, 1.2, (3, 1)), rng.uniform(0.05, 0.09, 3)]
    fruits = measure(*scenes.balls(camera, balls), camera)
    assert_finds(fruits, balls, 1.5)
    assert fruits.visible_shares.min() > 0.95


def test_a_leaf_in_front():
    meters, [mask] = scenes.balls(CAMERA, [BALL])
    whole = mask.sum()
    meters[:, 350:], mask[:, 350:] = 0.5, False
    fruits = measure(meters, [mask])
    assert_finds(fruits, [BALL], 2)
    assert fruits.visible_shares.item() == pytest.approx(mask.sum() / whole, abs=0.05)
    assert fruits.diameter_errors_m > measure(*scenes.balls(CAMERA, [BALL])).diameter_errors_m


def test_a_twig_inside_the_mask_flying_pixels_and_holes():
    meters, [mask] = scenes.balls(CAMERA, [BALL])
    chance = np.random.default_rng(0).random(meters.shape)
    meters[220:228] = 0.55
    meters[chance < 0.1], meters[chance > 0.7] = 1.6, np.nan
    fruits = measure(meters, [mask])
    assert_finds(fruits, [BALL], 2)
    assert fruits.depth_shares.item() == pytest.approx(0.7, abs=0.03)


def test_a_fruit_cut_by_the_frame():
    ball = (0.55, 0, 0.7, 0.08)
    fruits = measure(*scenes.balls(CAMERA, [ball]))
    assert_finds(fruits, [ball], 2)
    assert 0.5 < fruits.visible_shares < 0.7


def test_a_mask_that_takes_in_the_fruit_behind():
    meters, masks = scenes.balls(CAMERA, [BALL, (0.1, -0.02, 0.8, 0.08)])
    assert_finds(measure(meters, [masks[0] | masks[1]]), [BALL], 2)


@pytest.mark.parametrize("diameter", [0.105, 0.03])
def test_a_fruit_measures_the_same_among_others(diameter):
    others = [(x, 0.2, 0.7, 0.07) for x in (-0.3, -0.15, 0, 0.15, 0.3)]
    meters, masks = scenes.balls(CAMERA, [*others, (*BALL[:3], diameter)])
    meters[:280, 350:], masks[-1][:, 350:] = 0.5, False
    among, alone = measure(meters, masks), measure(meters, masks[-1:])
    assert among.rows()[-1][1:] == alone.rows()[0][1:]
    assert among.located.all()


def test_an_outline_moves_to_the_edge_in_the_photo():
    meters, [mask] = scenes.balls(CAMERA, [BALL])
    _, [tight] = scenes.balls(CAMERA, [(*BALL[:3], 0.074)])
    image = np.where(mask[..., None], (200, 40, 40), (50, 120, 40)).astype(np.uint8)
    assert_finds(measure(meters, [tight], image=image), [BALL], 2)


def test_a_size_that_no_fruit_has_is_not_located():
    meters, masks = scenes.balls(CAMERA, [BALL])
    assert measure(10 * meters, masks).reasons == (measuring.WRONG_DEPTH,)


def test_a_far_fruit_with_the_depth_of_the_leaves_around_it_is_not_located():
    meters, masks = scenes.balls(CAMERA, [(0, 0, 2.8, 0.06)])
    assert measure(meters, masks).located.all()
    assert measure(np.full_like(meters, 0.9), masks).reasons == (measuring.WRONG_DEPTH,)


def test_bounds_hold_the_cameras_own_error():
    frame = scenes.balls(CAMERA, [(0.6, 0, 0.8, 0.08)])
    plain, calibrated = measure(*frame), measure(*frame, size_scale=SizeScale(1, 0))
    own = calibrated.diameter_errors_m
    assert plain.diameter_errors_m == pytest.approx(np.hypot(own, 0.12 * 0.08), abs=2e-4)
    assert plain.center_errors_m == pytest.approx(np.hypot(0.01, 0.03 * 0.6), abs=0.002)


def test_a_scale_is_as_sure_as_its_fruit_agree():
    measured, errors = np.full(4, 0.08), np.full(4, 0.004)
    alike = SizeScale.fit(np.full(4, 0.072), measured, errors)
    assert alike == pytest.approx((0.9, np.hypot(0.025, 0.02)))
    scattered = SizeScale.fit(0.072 * np.array([0.9, 0.9, 1.1, 1.1]), measured, errors)
    # Student's t is 2.353 for three degrees of freedom, and the deviation is 0.1155.
    assert scattered.error == pytest.approx(np.hypot(2.353 * 0.1155 / 2, 0.02), abs=1e-3)


def test_the_share_of_red_skin_leaves_out_glints_and_shadow():
    skin = [(190, 30, 40)] * 3 + [(150, 180, 60)] + [(255, 255, 255), (4, 1, 1)]
    assert measuring.red_share(np.array(skin, np.uint8)) == 0.75
    assert np.isnan(measuring.red_share(np.array(skin[-2:], np.uint8)))


def test_ids_survive_filtering_and_saving():
    fruits = measure(*scenes.balls(CAMERA, [BALL, (-0.2, 0, 1, 0.07), (0.3, 0, 0.9, 0.07)]))
    lines = fruits[[2, 1]].save("a.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["2", "1"]


def test_a_hole_gives_nan_and_a_reason():
    meters, masks = scenes.balls(CAMERA, [BALL, (-0.2, 0, 1, 0.07)])
    meters[masks[0]] = np.nan
    fruits = measure(meters, masks)
    assert fruits.reasons == (measuring.NO_DEPTH, None)
    assert fruits.located.tolist() == [False, True]
    assert np.isnan([*fruits.centers_m[0], fruits.diameters_m[0]]).all()
    assert dict(zip(fruits.columns, fruits.rows()[0], strict=True))["x_m"] is None
    assert_finds(fruits[fruits.located], [(-0.2, 0, 1, 0.07)], 1)


def test_monocular_depth_gives_no_size_and_a_wide_error():
    fruits = measure(*scenes.balls(CAMERA, [BALL]), source="monocular")
    assert (fruits.reasons, fruits.depth_source) == ((measuring.NO_SCALE,), "monocular")
    assert np.isnan(fruits.diameters_m).all()
    assert fruits.center_errors_m > 0.1


@pytest.mark.parametrize(
    ("axis", "tilt", "expected"),
    [((0, 20), 0, (0, 1, 0)), ((-20, 0), 0, (-1, 0, 0)), ((0, -20), -30, (0, -(0.75**0.5), -0.5))],
)
def test_the_axis_on_paper(axis, tilt, expected):
    fruits = measure(*scenes.balls(CAMERA, [(0, 0, 1, 0.08)]), axis=axis, tilt=float(tilt))
    np.testing.assert_allclose(fruits.axes[0], expected, atol=0.01)


def test_the_robots_frame_and_the_size_scale():
    # The robot's x is forward, y left and z up, and the camera is 1.5 m high.
    matrix = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.5], [0, 0, 0, 1]])
    fruits = measure(
        *scenes.balls(CAMERA, [BALL]), camera_to_robot=matrix, size_scale=SizeScale(0.9)
    )
    assert_finds(fruits, [(0.7, -0.05, 1.52, 0.072)], 1)
    np.testing.assert_allclose(fruits.axes[0], (0, 0, -1), atol=0.04)
    assert (fruits.frame, fruits.distances_m.item()) == ("robot", pytest.approx(0.702, abs=0.001))

    body = fruits.save("a.ply").read_bytes().split(b"end_header\n")[1]
    points = np.frombuffer(body, "3<f4,3u1")
    sphere = points["f0"][(points["f1"] == (0, 255, 255)).all(axis=1)]
    assert np.linalg.norm(sphere - (0.7, -0.05, 1.52), axis=1) == pytest.approx(0.036, abs=0.002)
    assert points["f0"][:, 0].max() == pytest.approx(3)  # the wall, in the same frame


def test_no_fruit():
    fruits = measure(*scenes.balls(CAMERA, []))
    assert (fruits.centers_m.shape, fruits.axes.shape, fruits.rows()) == ((0, 3), (0, 3), [])
    assert fruits.plot().size == (640, 480)
    assert fruits.save("a.csv").read_text("utf-8-sig").startswith("fruit,class")
    assert fruits.save("a.ply").stat().st_size


@pytest.mark.parametrize("bound", [0.05, 0.4, np.inf])
def test_a_depth_maps_own_bound_becomes_the_centres(bound):
    meters, masks = scenes.balls(CAMERA, [(0, 0, 1, 0.08)])
    plain = measure(meters, masks)
    depth = DepthMap(meters, source="monocular", errors_m=np.full_like(meters, bound))
    fruits = measuring.measure_fruit(
        plain.instances, lambda _: plain.directions, depth, CAMERA, measuring.Fitted()
    )
    expected = np.hypot(0.8 * bound, 0.01) if np.isfinite(bound) else np.nan
    np.testing.assert_allclose(fruits.center_errors_m, expected, atol=0.002)


def test_an_axis_without_a_visible_end_hangs_down_with_a_wide_bound():
    ends = np.array([[[300.0, 240], [340, 240]]] * 2)
    sideways = Axes(ends[:, 0], ends[:, 1], np.array([0.05, 0.9]), np.zeros(2), ends, BLACK)
    upside_down = np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
    axes = hanging.hanging_axes(sideways, CAMERA, hanging.down_of(upside_down))
    np.testing.assert_allclose(axes, [(0, -1, 0), (1, 0, 0)], atol=0.01)
    guessed, seen = hanging.axis_errors(sideways.scores, ["apple"] * 2, AXIS_BOUNDS, ["apple"])
    assert guessed > 60 > 30 > seen


def test_no_bound_on_the_axis_of_an_unknown_kind():
    errors = hanging.axis_errors(
        np.ones(3), ["Red apple", "pear", "plum"], AXIS_BOUNDS, ["apple", "plum"]
    )
    assert (errors == 180).tolist() == [False, True, False]


def test_without_a_tilt_the_axis_takes_that_of_hanging():
    ends = np.array([[[320.0, 220], [320, 260]]])
    flat = Axes(ends[:, 0], ends[:, 1], np.ones(1), np.full(1, np.nan), ends, BLACK)
    looking_down = np.array([0, 0.8, 0.6])
    np.testing.assert_allclose(
        hanging.hanging_axes(flat, CAMERA, looking_down), [looking_down], atol=0.01
    )
