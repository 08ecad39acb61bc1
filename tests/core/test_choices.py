import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.opencode.v2_calls import _value
from signoff.agents.opencode.v2_events import choices_of
from signoff.core.choices import OwnWords, distinct
from signoff.core.requests import Choice

WORDS = st.sampled_from(["", "a", "b", "a (b)", "a (1)", "a (2)", "a (1) (1)"])


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), max_size=6))
def test_every_choice_gets_a_label_of_its_own_that_starts_as_the_agent_wrote_it(options):
    choices = distinct([Choice(label, text) for label, text, _ in options], [value for *_, value in options])
    assert len({choice.label for choice in choices}) == len(options)
    assert all(choice.label.startswith(label) for choice, (label, *_) in zip(choices, options, strict=True))


def test_a_form_of_opencode_gets_the_value_that_was_picked_or_the_words_that_were_typed():
    options = [{"label": "Same", "value": "a"}, {"label": "Same", "value": "b"}, {"label": "Red", "value": "r"}]
    field = {"type": "multiselect", "options": options}
    assert [choice.label for choice in choices_of(field)] == ["Same (a)", "Same (b)", "Red"]
    assert _value(field, ["Same (a)", "Red", OwnWords("Red")]) == ["a", "r", "Red"]


def test_typed_words_never_pass_for_a_yes():
    assert _value({"type": "boolean"}, [OwnWords("NO")]) is False
    with pytest.raises(ValueError, match="yes or no"):
        _value({"type": "boolean"}, [OwnWords("never")])
