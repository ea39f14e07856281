"""Tell a stray trip from a rule that is no longer kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nogo.checking.violations import Compliance

_LEAST_LEAD = 4  # by which breaking trips outnumber the others: 1 in 10,000 if a tenth are strays


class Meeting(NamedTuple):
    """A trip that came to where a rule holds."""

    time: float | None
    vehicle: str | None
    broke: bool


def _since(meetings: Sequence[Meeting]) -> int | None:
    """Return the first of the last meetings, among which the breaking ones lead by most."""
    lead = np.cumsum([1 if one.broke else -1 for one in meetings[::-1]])
    return len(meetings) - 1 - int(lead.argmax()) if lead.max(initial=0) >= _LEAST_LEAD else None


def compliance(rule: str, meetings: Sequence[Meeting]) -> Compliance:
    """Return how a rule fared with these trips, which are in order of time."""
    broken = sum(one.broke for one in meetings)
    found: Compliance = {
        "rule": rule,
        "trips": len(meetings),
        "broken_by": broken,
        "verdict": "stray trips" if broken else "kept",
        "since": None,
    }
    vehicles = {one.vehicle for one in meetings}
    if (first := _since(meetings)) is not None:
        breaking = {one.vehicle for one in meetings[first:] if one.broke}
        if len(breaking) > 1 or len(vehicles) == 1:
            return found | {"verdict": "widely broken", "since": meetings[first].time}
    for vehicle in {one.vehicle for one in meetings if one.broke}:
        own = [one for one in meetings if one.vehicle == vehicle]
        if (first := _since(own)) is not None and sum(one.broke for one in own) > broken / 2:
            return found | {"verdict": "one vehicle", "since": own[first].time}
    return found
