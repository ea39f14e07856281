"""Action masks. Where an action has several parts, a mask may be given for each part."""

from functools import reduce
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools


def parts_of(mask: Any, sizes: list[int]) -> tuple[Any, ...]:
    """One mask for each part, from all of them end to end, as MaskablePPO takes them."""
    return tuple(np.split(np.ravel(mask), np.cumsum(sizes)[:-1]))


def joint_mask(given: Any, sizes: list[int]) -> Bools:
    """One entry for each action, from a mask of that size or from one for each part.

    >>> joint_mask(([1, 0], [0, 1, 1]), [2, 3]).astype(int)
    array([0, 1, 1, 0, 0, 0])
    """
    if isinstance(given, tuple) and list(map(np.size, given)) == sizes:
        return reduce(np.logical_and.outer, (np.asarray(part, bool) for part in given)).ravel()
    mask = np.asarray(given, bool)
    if mask.size == sum(sizes) != np.prod(sizes):
        return joint_mask(parts_of(mask, sizes), sizes)
    return mask.ravel() if list(mask.shape) == sizes else mask
