import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.segment import Segment

from signoff.core.text import reveal
from signoff_widgets.drawing import exact
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK


@given(st.text("ab  你\u200b\x1b", min_size=1, max_size=300), st.integers(10, 30))
def test_a_line_that_is_wrapped_in_stretches_keeps_every_character_and_has_the_height_that_was_measured(text, width):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "_STRETCH", 50)
        wrapper, numbers = exact.ExactRows(), []
        height = wrapper.height(text, width)
        rows = list(wrapper.rows([Segment(text)], width, styles_of(DARK), lambda n, row: numbers.append(n) or row))
    assert "".join(row.text for row in rows) == reveal(text)
    assert numbers == list(range(height)) and all(row.cell_length <= width for row in rows)
