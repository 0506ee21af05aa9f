from contextlib import suppress
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cnmd.faults import BadInput
from cnmd.files.document import MAX_BYTES, Document, parse_document, read_document


class Body(Document):
    radius: float
    unit: Literal["m", "inch"] = "m"
    sides: tuple[float, ...] = ()


class Robot(Document):
    body: Body | None = None
    name: str = ""
    baud: int = 9600


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffbody:\r\n  radius: 0.8\r\n",
        "# a note\n\n---\nbody: {radius: 8e-1}  # another\n---\n",
        "Body:\n    RADIUS: '0.8'\n    unit: M\n",
        "body:\n  radius: 0,8\n",
        '{"body": {"radius": 0.8}}',
    ],
)
def test_spellings_give_the_clean_result(text, tmp_path):
    (tmp_path / "robot.yaml").write_bytes(text.encode())
    assert read_document(tmp_path / "robot.yaml", Robot) == Robot(body=Body(radius=0.8))


def test_the_field_decides_what_a_scalar_means():
    assert parse_document("name: off\nbaud: 0300", Robot, "f") == Robot(name="off", baud=300)


def test_a_modest_alias_is_followed():
    body = parse_document("body: {radius: &r 2, sides: [*r, *r]}", Robot, "f").body
    assert body.sides == (2, 2)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("body:\n  radious: 1", r"line 2: .*unknown key 'radious'. Did you mean 'radius'"),
        ("name: a\nbaud: 1\nName: b", r"line 3: duplicate key 'name', also on line 1"),
        ("body:\n  radius: .nan", r"line 2: body.radius"),
        ("body:\n  radius: NaN", r"line 2: body.radius: should be a finite"),
        ("body:\n  radius: 1\n  sides:\n  - 1\n  - 1e999", r"line 5: body.sides\[1\]"),
        ("name: a\nbody:\n  unit: m", r"line 2: body: 'radius' is missing"),
        ("body:\n  radius: 1,200", r"line 2: .*decimals or thousands"),
        ("body: {radius: 0,8}", r"line 1: .*decimals with a point"),
        ("body:\n\tradius: 1", r"line 2: .*not tabs"),
        ("name: !!python/name:os.getcwd", r"line 1: YAML tags"),
        ("name: &a [*a]", r"line 1: an alias without an anchor"),
        ("name: a\n---\nname: b", r"line 3: a second document"),
        ("name: " + "[" * 17 + "]" * 17, r"line 1: nested deeper"),
        pytest.param("[" * 100_000, r"line 1", id="brackets"),
        pytest.param(BOMB, r"line 1\d: past the limit", id="alias-bomb"),
        pytest.param(" " * (MAX_BYTES + 1), r"larger than the limit", id="huge"),
        ("\0", r"not plain text"),
    ],
)
def test_refusals_name_the_line_and_the_cause(text, message):
    with pytest.raises(BadInput, match=f"^robot.yaml[,:] {message}"):
        parse_document(text, Robot, "robot.yaml")


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "latin.yaml").write_bytes(b"baud: 1\nname: caf\xe9")
    with pytest.raises(BadInput, match=r"latin.yaml, line 2: .*UTF-8"):
        read_document(tmp_path / "latin.yaml", Robot)
    with pytest.raises(BadInput, match=r"absent.yaml: cannot be read"):
        read_document(tmp_path / "absent.yaml", Robot)


WORDS = ["body", "radius", "unit", "sides", "M", "1", "0,5", "&a ", "*a", "\ud800", "? ", "- "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*WORDS, ": ", "\n", "  ", *"[]{},'!~#|"])).map("".join))
def test_any_text_is_read_or_refused(text):
    with suppress(BadInput):
        assert isinstance(parse_document(text, Robot, "f"), Robot)
