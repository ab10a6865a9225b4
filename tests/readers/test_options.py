from dataclasses import fields

from vtrs_fast.readers.options import ReadKeywords, ReadOptions


def test_type_checkers_know_every_option():
    assert list(ReadKeywords.__annotations__) == [field.name for field in fields(ReadOptions)]
