from signoff.core.guard import AnswerGuard, Ignored


def test_a_card_ignores_answers_for_its_first_300_ms_counted_anew_when_it_changes():
    guard = AnswerGuard()
    guard.show(10)
    assert guard.press("allow", 10.29) is Ignored.TOO_SOON
    assert guard.press("deny", 10.31) is None
    guard.hide()
    guard.show(20)
    assert guard.press("allow", 20.2) is Ignored.TOO_SOON


def test_a_key_pressed_before_the_card_was_drawn_does_not_count_however_late_it_is_handled():
    guard = AnswerGuard()
    guard.show(10)
    assert guard.press("allow", 9.5) is Ignored.TOO_SOON


def test_a_held_key_answers_one_card_and_answers_again_after_a_rest():
    guard = AnswerGuard()
    guard.show(0)
    presses = [1, *(1.66 + repeat / 30 for repeat in range(300))]
    assert [at for at in presses if guard.press("allow", at) is None] == [1]
    assert guard.press("allow", presses[-1] + 0.76) is None


def test_a_key_held_since_before_the_card_never_answers_it():
    guard = AnswerGuard()
    answers = []
    for repeat in range(300):
        if repeat == 30:
            guard.show(1)
        answers.append(guard.press("allow", repeat / 30))
    assert None not in answers and answers[-1] is Ignored.HELD
