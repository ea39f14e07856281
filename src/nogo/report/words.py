"""Counts and lists in sentences."""

_LISTED = 12


def count(n: int, noun: str) -> str:
    """``n`` with its noun."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def format_list(items: list[str], separator: str = " ") -> str:
    """The first few of ``items``."""
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return separator.join(items[:_LISTED]) + more
