"""Sizes past which input is refused before anything is allocated. See docs/storage.md."""

from nogo.errors import InputError

MOVES = 50_000_000
MAP_CELLS = 4_200_000
OUTCOMES_OF_A_MOVE = 4_096
MET_BYTES = 2_000_000_000
READINGS = 2_000
DEMONSTRATED_NUMBERS = 200_000_000
PIXELS = 100_000_000
LOG_ROWS = 20_000_000
FILE_BYTES = 2_000_000_000
JSON_OBJECT_BYTES = 200_000_000
YAML_BYTES = 2_000_000
YAML_DEPTH = 16


def check(what: str, size: int, limit: int, cure: str) -> None:
    """Refuse ``size`` past ``limit``."""
    if size > limit:
        raise InputError(f"{what}: {size:,} is past the limit of {limit:,}. {cure}")
