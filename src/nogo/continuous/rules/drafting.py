"""A region that was found, as a rule in the user's units."""

import numpy as np

from nogo.continuous.rule import Ellipse, Limits, Rule, Slab
from nogo.continuous.rules.evidence import Evidence
from nogo.continuous.rules.search import Region
from nogo.mdp.arrays import Array, Floats


def _plain(values: Array) -> Limits:
    return [float(value) if np.isfinite(value) else None for value in values]


def _slab(axes: Array, weights: Floats, limits: Floats, spread: Floats) -> Slab:
    """With a weight of 1 first, for the coordinate that matters most."""
    order = np.argsort(-np.abs(weights * spread), kind="stable")[: np.count_nonzero(weights)]
    low, high = _plain(np.sort(limits / weights[order[0]]))
    scaled = weights[order] / weights[order[0]]
    return {"axes": axes[order].tolist(), "weights": scaled.tolist(), "low": low, "high": high}


def drafted(region: Region, evidence: Evidence, finite: bool) -> Rule:
    """The rule, with no evidence yet. The actions may be ``finite``."""
    shape, axes = region.shape, np.array(region.axes)
    count, rounded, spread = axes.size, shape.rounded, evidence.spread[axes]
    frame = shape.frame[:count, :count] / spread
    origin = evidence.centre[axes] + shape.origin[:count] * spread
    box = np.tile([[-np.inf], [np.inf]], evidence.centre.size)
    slabs: list[Slab] = []
    ellipse: Ellipse | None = None
    if rounded:
        outside = bool(np.isfinite(shape.limits[0, 0]))
        _, inverse, directions = np.linalg.svd(frame[:rounded, :rounded])
        arms = directions * (shape.limits[0, 1 - outside] / inverse[:, None])
        own, centre = axes[:rounded], origin[:rounded]
        ellipse = Ellipse(
            axes=own.tolist(), centre=centre.tolist(), arms=arms[::-1].tolist(), outside=outside
        )
        if not outside:
            box[:, own] = centre + np.linalg.norm(arms, axis=0) * [[-1], [1]]
    for weights, limits in zip(frame[rounded:], shape.limits[rounded:count], strict=True):
        if np.isfinite(limits).any():
            slab = _slab(axes, weights, limits + weights @ origin, spread)
            if len(slab["axes"]) > 1:
                slabs.append(slab)
            else:
                box[:, slab["axes"][0]] = np.array([slab["low"], slab["high"]], float)
    if len(slabs) == 2:
        reach = np.abs(np.linalg.inv(frame[:2, :2])) @ shape.limits[:2, 1]
        box[:, axes[:2]] = origin[:2] + reach * [[-1], [1]]
    (low, high), size = map(_plain, box), evidence.size
    part: dict[str, list[int] | Limits] = {}
    if evidence.on_action(region.axes) and finite:
        taken = np.eye(box.shape[1] - size)
        within = ~((taken < box[0, size:]) | (taken > box[1, size:])).any(1)
        part = {"actions": np.flatnonzero(within).tolist()}
    elif evidence.on_action(region.axes):
        part = {"action_low": low[size:], "action_high": high[size:]}
    return Rule(low[:size], high[:size], slabs=slabs, ellipse=ellipse, **part)  # type: ignore[arg-type]
