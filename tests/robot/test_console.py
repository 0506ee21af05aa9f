import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnmd.robot import console
from cnmd.robot.console import Echo
from cnmd.robot.profile import Console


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
