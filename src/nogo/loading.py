"""Open any stored result."""

import pkgutil
from typing import Any

from nogo.errors import InputError
from nogo.storage.files import PathLike
from nogo.storage.folder import read_index, reporting_damage

# Imported on demand, so that opening a run never loads what another kind needs.
_KINDS = {
    "run": "Result",
    "combined": "Combined",
    "learned": "Learned",
    "zones": "Zones",
    "continuous": "ContinuousResult",
    "comparison": "Comparison",
}


def load(path: PathLike) -> Any:
    """Open a stored result of any kind, without changing its folder.

    Args:
        path: a folder that ``save`` or ``--out`` wrote.

    Returns:
        A result of the class that was saved.

    Raises:
        InputError: the folder holds no result, is damaged, or has a newer format.

    >>> nogo.problem("gridworld-1").infer(budget=100).save("run")
    >>> load("run").steps
    100
    """
    with reporting_damage(path):
        if (kind := read_index(path)["kind"]) not in _KINDS:
            raise InputError(f"{path} holds a {kind!r}, unknown to this nogo. Upgrade nogo.")
    return pkgutil.resolve_name(f"nogo:{_KINDS[kind]}").load(path)
