"""Open any stored result."""

import importlib
from typing import Any

from nogo.errors import InputError
from nogo.storage.files import PathLike
from nogo.storage.folder import read_index, reading

# Imported on demand, so that opening a run never loads what another kind needs.
_KINDS = {
    "run": ("nogo.tabular.results.result", "Result"),
    "combined": ("nogo.tabular.results.combined", "Combined"),
    "learned": ("nogo.tabular.logs.learned", "Learned"),
    "zones": ("nogo.traffic.result", "Zones"),
    "continuous": ("nogo.continuous.result", "ContinuousResult"),
    "comparison": ("nogo.evaluate.comparison", "Comparison"),
}


def load(path: PathLike) -> Any:
    """The result in a folder that ``save`` or ``--out`` wrote. The folder is never changed."""
    with reading(path):
        if (kind := read_index(path)["kind"]) not in _KINDS:
            raise InputError(f"{path} holds a {kind!r}, unknown to this nogo. Upgrade nogo.")
    module, name = _KINDS[kind]
    return getattr(importlib.import_module(module), name).load(path)
