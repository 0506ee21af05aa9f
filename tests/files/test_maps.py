import io
import zipfile
import zlib

import numpy as np
import pytest
from numpy.testing import assert_equal

from cnmd.faults import BadInput
from cnmd.files import maps
from cnmd.files.maps import Damaged, decode_map, encode_map, read_map, write_map

ARRAYS = {"field/weights": np.arange(6, dtype="f2").reshape(2, 3).T, "id": np.array("küche")}


def test_a_map_reads_back_under_any_name_and_numpy_opens_it(tmp_path):
    write_map(tmp_path / "floor", ARRAYS)
    assert_equal(read_map(tmp_path / "floor"), ARRAYS)
    with np.load(tmp_path / "floor") as archive:
        assert_equal(dict(archive), ARRAYS)
    assert [path.name for path in tmp_path.iterdir()] == ["floor"]


def test_every_truncation_and_every_changed_byte_is_noticed():
    data = encode_map(ARRAYS)
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            with pytest.raises(Damaged):
                decode_map(damaged, "floor")


def test_a_pickle_is_refused_even_under_a_valid_checksum():
    buffer = io.BytesIO()
    np.savez(buffer, objects=np.array([{}], object))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = b"cnmd-map 1 crc32 00000000"
    body = buffer.getvalue()[:-8]
    with pytest.raises(Damaged) as refusal:
        decode_map(body + b"%08x" % zlib.crc32(body), "floor")
    assert "allow_pickle" in str(refusal.value.__cause__)


def test_a_later_version_is_not_taken_for_damage(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(maps, "VERSION", maps.VERSION + 1)
        data = encode_map(ARRAYS)
    with pytest.raises(BadInput, match="Upgrade cnmd") as refusal:
        decode_map(data, "floor")
    assert not isinstance(refusal.value, Damaged)
