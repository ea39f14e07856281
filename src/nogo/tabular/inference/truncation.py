"""States that episodes reach only as their time runs out, so that no move there can be tried."""

from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import Floats
from nogo.tabular.inference.counts import Counts


def _depths(counts: Counts) -> Floats:
    """(S,): the fewest steps from a start, along the outcomes seen."""
    from scipy.sparse import csgraph, csr_array

    seen, (n, width) = counts.outcomes, counts.viable.shape
    edges = counts.move_of_outcome[~seen.terminated] // width, seen.successor[~seen.terminated]
    graph = csr_array((np.ones(edges[0].size), tuple(e.astype(np.int32) for e in edges)), (n, n))
    starts = np.flatnonzero(counts.starts)
    return csgraph.dijkstra(graph, indices=starts, unweighted=True, min_only=True)


def mark_reachable_in_time(counts: Counts) -> Counts:
    """A state where episodes were only ever cut off is visited if a shorter way there is known."""
    limit = counts.truncated_at
    if not limit.any() or not (cut := (limit > 0) & ~counts.move_counts.any(1)).any():
        return counts
    return replace(counts, visited=np.where(cut, _depths(counts) < limit, counts.visited))


def forget_truncations(counts: Counts) -> Counts:
    """Count those states as visited again, since a resumed run may have longer episodes."""
    if not (late := counts.past_time_limit).any():
        return counts
    return replace(counts, visited=counts.visited | late, truncated_at=0 * counts.truncated_at)
