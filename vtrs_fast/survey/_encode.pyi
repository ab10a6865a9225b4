from typing import final

WEAKEST: float
FRESH_SECONDS: float
OLDEST: float

def to_age(value: object, name: object) -> float: ...

@final
class Rows: ...
