from typing import final

__pyx_capi__: dict[str, object]  # the functions that other Cython modules call
WEAKEST: float
FRESH_SECONDS: float
OLDEST: float

def to_age(value: object, name: object) -> float: ...

@final
class Rows: ...
