import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cnmd.mock import World, flat, hall, home, office, room, symmetric_room
from cnmd.mock.building import Circle, Piece, build
from cnmd.mock.world import Patch
from cnmd.plan import FREE, UNKNOWN, FloorPlan
from cnmd.space import Move, compose
from tests.robot.rigs import EXACT, profile

HERO = profile()
ROUND = profile(body={"radius": 0.29})
BIG = build([shapely.box(0.5, 0.5, 12, 12)])
brief = settings(max_examples=12)


def exact(robot=HERO, at=(1.5, 6, math.pi), plan=BIG, **physics):
    world = World(plan, robot, physics=replace(EXACT, **physics))
    world.carry(at)
    return world


def rooms_reached(world):
    points = world.points(world.reachable())[::5].T
    return [shapely.contains_xy(room, *points).sum() > 50 for room in world.plan.rooms]


@brief
@given(st.integers(0, 10_000))
def test_an_office_is_large_ringed_and_open_throughout(seed):
    plan = office(seed)
    assert plan.area >= 170
    assert len(plan.rooms) >= 6
    assert all(0.9 - 1e-9 <= door.width <= 1.0 + 1e-9 for door in plan.doors)
    world = World(plan, HERO, seed)
    assert all(rooms_reached(world))
    corridor = world.reachable().copy()
    rooms = shapely.union_all(plan.rooms)
    corridor[corridor] = ~shapely.contains_xy(rooms, *world.points(corridor).T)
    assert ndimage.label(~corridor)[1] == 2, "the ring parts the core from the outside"


@settings(max_examples=30)
@given(st.integers(0, 10_000))
def test_a_home_has_its_size_narrow_doors_and_curves_and_no_room_is_sealed(seed):
    plan = home(seed)
    assert 50 <= plan.air.area <= 120
    assert all(0.76 <= door.width <= 0.9 for door in plan.doors)
    world = World(plan, ROUND, seed)
    assert (world.ground.scene.faces[:, 7] < 0).sum() > 10
    assert all(rooms_reached(world))


def test_homes_have_furniture_of_every_kind_at_any_angle_and_doors_ajar():
    plans = [home(seed) for seed in range(3)]
    pieces = [piece for plan in plans for piece in plan.furniture]
    assert {piece.material for piece in pieces} == {"hard", "rough", "soft"}
    assert {len(piece.discs) for piece in pieces} == {0, 1, 4}
    assert any(piece.outline.envelope.area > 1.5 * piece.outline.area for piece in pieces)
    assert any((door.angle or 9) < math.pi / 2 for plan in plans for door in plan.doors)


def test_other_floors_are_open_throughout():
    for plan in flat(1), room(1), office(1, area=700), office(1, door=0.73):
        assert all(rooms_reached(World(plan, ROUND)))


def test_a_seed_gives_one_world():
    first, again, other = (World(room(1), HERO, seed) for seed in (5, 5, 6))
    np.testing.assert_array_equal(first.scan().ranges, again.scan().ranges)
    assert first.physics == again.physics != other.physics


def test_an_off_centre_sonar_measures_from_its_mount():
    assert exact(profile("homebuilt")).expected()[0] == pytest.approx(0.82, abs=0.002)


def test_noise_ghosts_and_lost_echoes_come_at_their_rates():
    drawn = World(BIG, HERO).physics
    world = World(BIG, HERO, physics=replace(drawn, air_c=20, air_swing_c=0))
    world.carry([1.5, 6, math.pi])
    ahead = np.array([world.scan().ranges[0] for _ in range(4000)])
    true = np.abs(ahead - 1) < 0.07
    assert np.isinf(ahead).mean() == pytest.approx(0.02, abs=0.006)
    assert (~true & np.isfinite(ahead)).mean() == pytest.approx(0.01, abs=0.005)
    assert ahead[true].std() == pytest.approx(0.0155, abs=0.002)


def test_a_plans_origin_moves_the_world_and_unknown_is_solid():
    origin, local = np.array([3.0, -2.0, 2.0]), np.array([1.5, 2.0, 2.5])
    cells = np.where(BIG.cells == FREE, FREE, UNKNOWN).astype(np.int8)
    moved = exact(plan=FloorPlan(cells, BIG.resolution, origin), at=compose(origin, local))
    np.testing.assert_allclose(moved.expected(), exact(at=local).expected(), atol=3e-3)
    assert moved.clearance(moved.pose[:2]) == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize(("robot", "nose"), [(ROUND, 0.29), (HERO, 0.285)])
def test_the_robot_halts_at_contact_and_can_back_off(robot, nose):
    world = exact(robot)
    world.move(Move(forward=3))
    assert (world.collisions, world.pose[0]) == (1, pytest.approx(0.5 + nose, abs=0.006))
    world.move(Move(forward=-0.2))
    assert world.collisions == 1


@pytest.mark.parametrize("robot", [ROUND, HERO])
def test_a_leg_stops_the_robot_and_a_table_top_does_not(robot):
    table = Piece(shapely.box(6.5, 5, 8, 7), "hard", (Circle(7.5, 6.1, 0.02),))
    world = exact(robot, at=(6, 6, 0), plan=BIG.holding([table]))
    world.move(Move(forward=3))
    assert world.collisions == 1
    assert world.pose[0] == pytest.approx(7.2, abs=0.015)


def test_corners_hit_in_a_turn_where_a_round_body_does_not():
    worlds = [exact(robot, at=(0.82, 6, math.pi)) for robot in (ROUND, HERO)]
    for world in worlds:
        world.move(Move(turn=math.pi))
    assert [world.collisions for world in worlds] == [0, 1]


@brief
@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-2, 2)), min_size=10, max_size=30))
def test_no_moves_take_the_robot_into_a_wall(moves):
    world = World(room(2), ROUND)
    for move in moves:
        world.move(Move(*move))
        assert world.clearance(world.pose[:2]) > 0.29 - 0.02


def test_wear_carpet_and_slope_change_a_drive_unreported():
    world = exact(at=(6, 6, 0))
    world.wear, world.patches = 0.1, [Patch(6, 6, 1, drive_scale=0.8, slide=(0, 0.1))]
    assert world.move(Move(forward=0.254)).step[0] == pytest.approx(0.254)
    np.testing.assert_allclose(world.pose, [6 + 0.254 * 0.72, 6.0254, 0], atol=1e-9)


def test_a_person_blocks_beams_and_the_way_for_a_while():
    world = exact(ROUND, at=(6, 6, 0))
    world.stand([7, 6], seconds=30)
    assert world.scan().ranges[0] == pytest.approx(0.8, abs=0.01)
    world.move(Move(forward=1))
    assert world.collisions == 1
    world.wait(30)
    assert world.scan().ranges[0] == math.inf


def test_a_low_thing_is_hit_but_only_the_low_sonar_hears_it():
    world = exact(ROUND, at=(6, 6, 0))
    world.low_things.append((7, 6, 0.1))
    assert np.isinf(world.scan().ranges).all()
    assert world.low_range() == pytest.approx(0.61, abs=0.01)
    world.move(Move(forward=1))
    assert world.collisions == 1


def test_a_crowd_blocks_its_share_of_beams():
    world = exact(at=(6, 6, 0))
    world.crowd = 0.2
    blocked = np.isfinite([world.scan().ranges for _ in range(300)]).mean()
    assert blocked == pytest.approx(0.2, abs=0.02)


def test_a_shut_door_parts_the_floor_until_it_opens():
    world = World(flat(1), HERO)
    world.shut(0)
    assert not all(rooms_reached(world))
    world.open(0)
    assert all(rooms_reached(world))


def test_moved_furniture_seals_no_room_and_spares_the_robot():
    world, rng = World(office(2), HERO), np.random.default_rng(0)
    for _ in range(5):
        before = world.plan.furniture
        world.move_furniture(0.2, rng)
        assert len(set(before) - set(world.plan.furniture)) == round(0.2 * len(before))
        assert all(rooms_reached(world))
        assert world.clearance(world.pose[:2]) > HERO.body.radius


def test_the_hall_has_a_silent_middle_and_the_symmetric_room_a_twin_pose():
    plan = hall(1)
    assert np.isinf(exact(plan=plan, at=(*plan.rooms[0].centroid.coords[0], 0)).expected()).all()
    plan = symmetric_room(1)
    far = 2 * np.array(plan.rooms[0].centroid.coords[0]) - [1.01, 1.31]
    here, twin = exact(plan=plan, at=(1.01, 1.31, 0.2)), exact(plan=plan, at=(*far, 0.2 + math.pi))
    np.testing.assert_allclose(here.expected(), twin.expected(), atol=0.01)
