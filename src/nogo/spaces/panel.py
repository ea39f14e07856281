"""Several experts in the place of one."""

from typing import Any

from nogo.errors import InputError


class Panel:
    """Several experts who obey one rule. A move that any of them makes is legal.

    A mistake then looks like a constraint only where every member makes one. Each member is
    anything that `nogo.infer` takes as an expert.

    Attributes:
        experts: the members.
    """

    def __init__(self, *experts: Any) -> None:
        if not experts:
            raise InputError("A panel needs experts. Give them as Panel(first, second, ...).")
        groups = (item.experts if isinstance(item, Panel) else [item] for item in experts)
        self.experts: tuple[Any, ...] = tuple(member for group in groups for member in group)

    def __repr__(self) -> str:
        return f"Panel({len(self.experts)} experts)"
