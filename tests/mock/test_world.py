import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cnmd.mock import World, flat, hall, office, room, symmetric_room
from cnmd.mock.building import Box, build
from cnmd.mock.world import Patch
from cnmd.plan import FREE, UNKNOWN, FloorPlan
from cnmd.space import Move, compose
from tests.robot.rigs import EXACT, profile

HERO = profile()
ROUND = profile(body={"radius": 0.29})
BIG = build([Box(0.5, 0.5, 12, 12)], [])
brief = settings(max_examples=12)


def exact(robot=HERO, at=(1.5, 6, math.pi), plan=BIG, **physics):
    world = World(plan, robot, physics=replace(EXACT, **physics))
    world.carry(at)
    return world


def rooms_reached(world):
    reachable = world.reachable()
    return [reachable[box.cells].mean() > 0.15 for box in world.plan.rooms]


@brief
@given(st.integers(0, 10_000))
def test_an_office_is_large_ringed_and_open_throughout(seed):
    plan = office(seed)
    assert plan.area >= 170
    assert len(plan.rooms) >= 6
    assert all(0.9 - 1e-9 <= max(door.size) <= 1.0 + 1e-9 for door in plan.doors)
    world = World(plan, HERO, seed)
    assert all(rooms_reached(world))
    corridor = world.reachable().copy()
    for box in plan.rooms:
        corridor[box.cells] = False
    assert ndimage.label(~corridor)[1] == 2, "the ring parts the core from the outside"


def test_other_floors_are_open_throughout():
    for plan in flat(1), room(1), office(1, area=700), office(1, door=0.73):
        assert all(rooms_reached(World(plan, ROUND)))


def test_a_seed_gives_one_world():
    first, again, other = (World(room(1), HERO, seed) for seed in (5, 5, 6))
    np.testing.assert_array_equal(first.scan().ranges, again.scan().ranges)
    assert first.physics == again.physics != other.physics


def test_a_rough_wall_echoes_from_the_nearest_point_in_each_cone():
    ranges = exact().expected()
    slant = np.radians([0, 15 - 11, 30 - 11, 60 - 11])
    np.testing.assert_allclose(ranges[[0, 1, 2, 4]], 1 / np.cos(slant), atol=0.002)
    assert np.isinf(ranges[6:19]).all()


def test_a_smooth_wall_is_silent_when_met_at_a_slant():
    ranges = exact(smooth_share=1, smooth_limit=math.radians(15)).expected()
    assert np.flatnonzero(np.isfinite(ranges)).tolist() == [0, 1, 23]


def test_a_pulse_that_bounces_on_reads_long():
    world = exact(at=(2.5, 1.0, math.radians(-150)), smooth_share=1, smooth_limit=math.radians(25))
    assert 2.0 < world.expected()[0] < 2.3


def test_an_off_centre_sonar_measures_from_its_mount():
    assert exact(profile("homebuilt")).expected()[0] == pytest.approx(0.82, abs=0.002)


def test_noise_ghosts_and_lost_echoes_come_at_their_rates():
    world = World(BIG, HERO)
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
    np.testing.assert_allclose(moved.expected(), exact(at=local).expected(), atol=1e-3)
    assert moved.clearance(moved.pose[:2]) == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize(("robot", "nose"), [(ROUND, 0.29), (HERO, 0.285)])
def test_the_robot_halts_at_contact_and_can_back_off(robot, nose):
    world = exact(robot)
    world.move(Move(forward=3))
    assert (world.collisions, world.pose[0]) == (1, pytest.approx(0.5 + nose, abs=0.006))
    world.move(Move(forward=-0.2))
    assert world.collisions == 1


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
    assert np.isinf(exact(plan=plan, at=(*plan.rooms[0].centre, 0)).expected()).all()
    plan = symmetric_room(1)
    far = np.array(plan.cells.shape[::-1]) * plan.resolution - [1.01, 1.31]
    here, twin = exact(plan=plan, at=(1.01, 1.31, 0.2)), exact(plan=plan, at=(*far, 0.2 + math.pi))
    np.testing.assert_allclose(here.expected(), twin.expected(), atol=0.01)
