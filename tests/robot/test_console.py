import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnmd.robot import console
from cnmd.robot.console import Echo
from cnmd.robot.dialect import Console, Ranging


@pytest.mark.parametrize(
    "reply", [" 12.5  .5  100 ", "12.5,0.50,100.", "12.5\r\n+.5\n1E+02", "1.25D+01,\t.5, 0100"]
)
def test_numbers_are_read_however_basic_prints_them(reply):
    assert console.read_numbers(reply, 3).tolist() == [12.5, 0.5, 100]


@pytest.mark.parametrize("reply", ["1 2", "1 2 nan", "1 2 inf", "1 2 1_0", "1 2 3.4.5", "1 2 \xb2"])
def test_what_python_would_read_but_no_console_prints_is_garbled(reply):
    with pytest.raises(console.Garbled):
        console.read_numbers(reply, 3)


@given(st.text("0123456789.-+EDe ,\r\n\0x"))
def test_any_reply_gives_finite_numbers_or_is_garbled(reply):
    try:
        numbers = console.read_numbers(reply)
    except console.Garbled:
        return
    assert np.isfinite(numbers).all()


@given(st.integers(0, 10), st.just("") | st.characters(max_codepoint=255))
def test_no_lost_or_changed_byte_passes_for_a_right_echo(index, instead):
    line = "DRIVE -12.5"
    heard = line[:index] + instead + line[index + 1 :]
    assert (console.judge_echo(line, "\r\n" + heard) is Echo.RIGHT) == (heard == line)


@pytest.mark.parametrize("prompt", ["Ok", "> ", "READY.", "."])
@pytest.mark.parametrize("after", ["", "\r", "\r\n"])
def test_a_reply_ends_at_its_prompt_and_no_sooner(prompt, after):
    dialect, body = Console(prompt=prompt), "\r\n 12.5  .5 \r\n"
    for length in range(len(body) + len(prompt.strip())):
        assert console.before_prompt((body + prompt)[:length], dialect) is None
    assert console.before_prompt(body + prompt + after, dialect) == "12.5  .5"


@pytest.mark.parametrize(
    "reply",
    [
        "L:120 F:200 R:85",
        "L: 120, F: 200, R: 85",
        "left = 120 cm\r\nfront = 200 cm\r\nright = 85 cm",
        "L120 F200 R85",
        "D1:120;D2:200;D3:85;",
        "S1 120 S2 200 S3 85",
        "0:120 1:200 2:85",
        "120mm|200mm|85mm",
        "Ranges (cm): 120 200 85",
        "SCAN,120,200,85",
        "DIST L:120 F:200 R:85",
        "[120, 200, 85]",
        '{"l": 120, "f": 200.0, "r": 85}',
    ],
)
def test_labelled_numbers_are_read(reply):
    assert console.read_numbers(reply, 3).tolist() == [120, 200, 85]
    assert console.layout(reply) == console.layout(reply.replace("120", "7.5")) != ""


@pytest.mark.parametrize(
    "reply",
    [
        "120 x00 85",
        "L:120 F: R:85",
        "L:120 F:2x0 R:85",
        "error 1 of 2 at 3",
        "Fault: 1 2 3",
        "no echo on 1 2 3",
    ],
)
def test_damage_and_complaints_are_not_labels(reply):
    with pytest.raises(console.Garbled):
        console.read_numbers(reply, 3)


@pytest.mark.parametrize(("mark", "ranges"), [(0, [np.inf, np.inf, 0.5]), (-1, [np.inf, 0, 0.5])])
def test_a_no_echo_of_zero_or_less_means_that_or_less(mark, ranges):
    command = Ranging(send="S", unit="cm", no_echo=mark)
    assert console.in_metres(np.array([-1.0, 0, 50]), command).tolist() == ranges
