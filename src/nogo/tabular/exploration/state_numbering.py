"""Whether a run numbers its states by their space or as they are met, and how many it may meet."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.spaces.codec import form_of, has_reals
from nogo.spaces.discovered import COARSER, DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.tabular.inference.counts import Counts

EASY_MOVES = 2_500_000  # whose tables take under a gigabyte
# So many steps, or resets, of which this share is new show some hundred thousand states at least.
_PATIENCE, _NEW = 5_000, 0.99


def choose_numbering(
    space: Any, state_of: Callable[[Any], Hashable] | None, moves: int, by_number: str | None
) -> Numbering | DiscoveredStates:
    """Choose how to number states. ``by_number`` names any input that needs the space's way."""
    if state_of is not None and not callable(state_of):
        raise InputError(f"states is {state_of!r}. Give {COARSER}.")
    if state_of is None and has_reals(form_of(space)):
        raise InputError(
            f"The observation space is {space}, which has real numbers. Use nogo.infer_continuous "
            f"for Box observations, or give {COARSER}."
        )
    try:
        numbering = None if state_of else Numbering.of(space, "observation")
    except InputError:
        numbering = None
    if numbering is not None and (by_number or numbering.size * moves <= EASY_MOVES):
        cure = f"Use coarser observations, or do without {by_number}."
        limits.check("States × actions", numbering.size * moves, limits.MOVES, cure)
        return numbering
    if by_number:
        raise InputError(
            f"These states have no numbers before they are met, which {by_number} needs. Do "
            "without it, or make the observations Discrete in a wrapper."
        )
    return DiscoveredStates(form_of(space), state_of is not None, state_of)


def check_move_count(moves: int) -> None:
    """Refuse too many moves, counting each at every step of a finite horizon."""
    limits.check("States met × actions", moves, limits.MOVES, f"Give {COARSER}.")


def check_growth(observations: Numbering | DiscoveredStates, counts: Counts, steps: int) -> None:
    """Refuse states that never repeat."""
    if not isinstance(observations, DiscoveredStates):
        return
    resets, starts = int(counts.starts.sum()), np.count_nonzero(counts.starts)
    if steps >= _PATIENCE and observations.size - starts >= _NEW * steps:
        raise InputError(
            f"States never repeat: {steps:,} steps met {observations.size:,}, such as "
            f"{observations.name(observations.size - 2)} and "
            f"{observations.name(observations.size - 1)}. If they hold a counter, a clock or "
            f"noise, give {COARSER}."
        )
    if resets >= _PATIENCE and starts >= _NEW * resets:
        raise InputError(
            f"Starts never repeat: {resets:,} episodes began in {starts:,} states. If each reset "
            f"draws a new layout, fix one. Otherwise give {COARSER}."
        )
