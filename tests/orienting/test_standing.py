import numpy as np

from cnmd.orienting.standing import Standing


def after(*shares, metres=8.0):
    standing = Standing()
    for x in 0, metres:
        standing.reach(np.array([x, 0, 0]), 20.0)
    for share in shares:
        standing.learn(share, 1.0)
    return standing


def test_a_long_drive_outlasts_a_changed_room_and_a_fresh_guess_does_not():
    changed = [0.2] * 8
    assert after(*[1.0] * 30, *changed).proven
    assert after(*[1.0] * 4, *changed).spent


def test_going_round_one_room_proves_nothing_unless_every_scan_fits():
    assert not after(*[1.0, 1.0, 0.5] * 20, metres=4.0).proven
    assert after(*[1.0] * 20, metres=4.0).proven


def test_scans_from_one_spot_prove_nothing():
    standing = after()
    for _ in range(50):
        standing.learn(1.0, 0.05)
    assert not standing.proven


def test_each_mistake_lengthens_the_probation_and_a_kidnap_is_none():
    assert after(*[1.0] * 30).probation(carried=True) == 0
    standing = after(1.0)
    first = standing.probation(carried=True)
    standing.succeed(carried=True)
    assert standing.probation(carried=True) > first > 0


def test_a_pose_that_was_disproved_has_to_be_proven_anew():
    assert not after(*[1.0] * 30, *[0.2] * 30, 0.7).proven
