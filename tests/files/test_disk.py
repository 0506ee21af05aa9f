import os
import stat

import pytest

from cnmd.faults import Fault
from cnmd.files.disk import write_durably, write_together


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_file_keeps_its_mode_and_its_link(tmp_path, mode):
    (file := tmp_path / "here.yaml").write_text("old")
    file.chmod(mode)
    (link := tmp_path / "link").symlink_to(file)
    write_durably(link, b"new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
    assert link.is_symlink()


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (file := tmp_path / "here.yaml").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Since root may write to anything.
    with pytest.raises(Fault, match="Permission denied"):
        write_durably(file, b"new")
    assert file.read_text() == "old"


@pytest.mark.parametrize("order", [1, -1])
def test_if_one_of_a_pair_cannot_be_written_neither_is(tmp_path, order):
    (file := tmp_path / "plan.pgm").write_text("old")
    with pytest.raises(Fault):
        write_together(dict.fromkeys([file, tmp_path / "absent/plan.yaml"][::order], b"new"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
