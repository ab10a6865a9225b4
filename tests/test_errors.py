import pickle

from vtrs_fast.errors import Advice, InputError


def test_the_message_is_rendered_from_the_suggestions():
    advice = [
        Advice("If they are metres", {"x": "east m", "y": "n"}),
        Advice("", {"unheard": [0, -1]}),
    ]
    error = InputError("no column gives a place", advice)
    assert error.suggestions == [{"x": "east m", "y": "n"}, {"unheard": [0, -1]}]
    assert str(error) == (
        "no column gives a place. If they are metres, use x='east m', y='n' "
        '(--x "east m" --y n). Use unheard=[0, -1] (--unheard 0,-1).'
    )


def test_an_error_keeps_its_suggestions_on_its_way_to_another_process():
    error = InputError("unclear", [Advice("", {"window": 1})])
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.suggestions) == (str(error), [{"window": 1}])
    assert InputError("bad").suggestions == []
