from vtrs_fast.methods.arguments import Settings
from vtrs_fast.methods.registry import METHODS, default_settings


def test_the_typed_settings_are_those_that_the_methods_take():
    taken = {name for method in METHODS for name in default_settings(method)}
    assert set(Settings.__annotations__) == taken
