import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.strips import fit
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK
from tests.widgets.stage import key


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (["left", "backspace"], "one to"),
        (["home", "backspace", "delete", "x"], "xne two"),
        (["ctrl+w"], "one "),
        (["ctrl+left", "ctrl+u"], "two"),
        (["home", "ctrl+right", "ctrl+k"], "one"),
    ],
)
def test_editing_keys(keys, text):
    field = Field("one two")
    assert all(field.press(key(name)) for name in keys)
    assert field.text == text


@pytest.mark.parametrize("name", ["enter", "escape", "tab", "ctrl+y", "ctrl+n"])
def test_keys_that_answer_are_left_to_the_owner(name):
    assert not Field().press(key(name))


@given(st.text("a你\n\x1b", max_size=40), st.integers(0, 40))
def test_the_cursor_is_always_in_view(text, lefts):
    field = Field(text)
    for _ in range(lefts):
        field.press(key("left"))
    assert any(piece.style and piece.style.reverse for piece in fit(field.draw(12, styles_of(DARK)), 12))
