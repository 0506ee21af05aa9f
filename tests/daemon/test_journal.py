"""A journal that passes its checksum may still not be one that this release wrote."""

import zlib

import numpy as np
import pytest

from cnmd import journal
from cnmd.files.maps import Damaged, decode_map, encode_map
from cnmd.mock import room
from cnmd.papers.experiments.bench import Bench
from cnmd.session import Session


@pytest.fixture(scope="module")
def cut():
    """A session from the stored map, and a note that has two scans more."""
    bench = Bench(room(4), seed=2)
    bench.learn(steps=20)
    samples, stored = bench.session.map.samples, bench.session.arrays()
    note = journal.entry(bench.session, len(samples))
    note["poses"] = np.r_[samples.poses, samples.poses[-2:]]
    note["sensations"] = samples.sensations[-2:].copy()
    note["sensations"][0, :2] = np.nan, np.inf
    return lambda: Session(bench.profile, bench.methods, stored), note


def test_a_sound_one_is_taken_up(cut):
    restart, note = cut
    journal.resume(session := restart(), note)
    assert len(session.map.samples) == len(note["poses"])
    assert session.pose == pytest.approx(note["pose"])


def test_any_other_changes_nothing(cut):
    restart, note = cut
    flawed = [{}, note | {"covariance": -np.eye(3)}, note | {"pose": np.full(3, np.nan)}]
    flawed += [{key: note[key] for key in note if key != name} for name in ("stored", "step")]
    for name, array in note.items():
        others = (
            np.array("text"),
            np.ones(2),
            np.atleast_1d(array)[1:],
            np.full(array.shape, -1e300),
        )
        flawed += [note | {name: other} for other in others]
    session = restart()
    for each in flawed:
        journal.resume(session, each)
        assert len(session.map.samples) == note["stored"]
        assert not session.estimator.hypotheses


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 8), (10, 99)])
def test_a_member_that_is_encrypted_or_strangely_packed_counts_as_damage(offset, value):
    data = bytearray(encode_map({"stored": np.array(3)}))
    data[data.index(b"PK\x01\x02") + offset] = value
    data[-8:] = b"%08x" % zlib.crc32(data[:-8])
    with pytest.raises(Damaged):
        decode_map(bytes(data), "last-move")
