"""Chooses every step of one iteration, compiled, for Python and compiled environments alike.

A walker follows a policy, or fills quotas. With quotas it takes a move that is still needed where
it stands, and otherwise heads for the nearest state that has one. Routes are searched outwards
from the walker and kept, so a step costs about the same on any size of map.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, inner, inner_without_arrays, pad_rows
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.step_sharing import slot_of
from nogo.tabular.strategies.base import Quota

STARTED, MOVED, TERMINATED, TRUNCATED = range(4)  # what the environment just did
RESET, STOP = -1, -2  # what `advance` may ask for in place of an action

# Columns of Walker.moves: the quota left, tries, terminations, and a successor not yet counted.
# A quota is kept in the row of its state's slot, and is _UNMET until such a state is visited.
_NEED, _TRIES, _ENDS, _FRESH, _FRESH_HITS = range(5)
_UNMET = -1
# Columns of Walker.states: the kept route, the search's marks, the episodes begun here, the age of
# the youngest that was cut off here, and the state whose quotas a move from here fills.
_ACTION, _NEXT, _TARGET, _EPOCH, _SEARCH, _PARENT, _STARTS, _CUT, _SLOT = range(9)
# Entries of Walker.tally.
_STEPS, _ELAPSED, _HORIZON, _EPISODES, _LEFT, _NOW, _SEARCHES, _IDLE, _RANDOM, _HOME = range(10)
_DEALT, _SHARED = 11, 12  # the latter is the steps that share samples, or 0
_SPARE = 10  # hundredths of the resets that may still be made only in the hope of a better start

_RESTART = 20.0  # what ending an episode on the way is taken to cost, in steps
_MOST_IDLE_RESETS = 20  # in a row, in the hope of another start, before moving at random
_RESETS = 140  # for 100 steps. A reset costs about as much as a step, and is not in the budget
_FEW = 32  # tries of a move within which a route along it may turn out to rest on a slip


class Walker(NamedTuple):
    """The state of one iteration. Its caller only writes ``viable``, on a first visit."""

    viable: Bools
    visited: Bools
    weights: Floats  # (S, A) of a policy, or of a move made for want of a better
    moves: Ints
    states: Ints
    distance: Floats
    indptr: Ints
    edges: Ints  # (successor or -1 on termination, hits) of each counted outcome
    tally: Ints
    record: Ints  # (move, successor, terminated, time in its episode) of each step


def _slots(n: int, shared: int) -> Ints:
    return slot_of(np.arange(n), shared or 1)


def new_walker(
    known: Knowledge, plan: Floats | Quota, episodes: int, most: int, rng: np.random.Generator
) -> Walker:
    """A walker for a quota or for ``episodes`` episodes of a policy, in at most ``most`` steps."""
    counts, horizon = known.counts_with_log, known.settings.horizon
    seen, visited = counts.outcomes, known.counts.visited
    tally, states = np.zeros(13, np.int64), np.zeros((visited.size, 9), np.int32)
    tally[_SHARED] = horizon * known.settings.share_steps
    states[:, _CUT] = known.counts.truncated_at
    states[:, _SLOT] = _slots(visited.size, tally[_SHARED])
    tally[_SPARE] = _RESETS * known.steps + 100 * (_MOST_IDLE_RESETS - known.resets)
    tally[[_HORIZON, _NOW, _RANDOM]] = horizon, 1, rng.integers(2**62)
    moves, edges = np.zeros((0, 5), np.int32), np.zeros((0, 2), np.int32)
    if isinstance(plan, Quota):
        most = min(most, plan.steps)
        tally[_EPISODES] = -1
        weights = plan.need.astype(float) * plan.prefer_reset
        tally[_DEALT] = plan.prefer_reset
        moves = np.zeros((counts.viable.size, 5), np.int32)
        need = np.where(visited[:, None], plan.need * known.viable, _UNMET)
        if tally[_SHARED]:
            need, own = np.full_like(need, _UNMET), need
            np.maximum.at(need, states[:, _SLOT], own)
            # The last step needs no samples of its own where an earlier one can be had.
            need[horizon - 1 :: horizon][need[::horizon] > _UNMET] = 0
        moves[:, _NEED] = need.ravel()
        moves[:, _TRIES] = counts.move_counts.ravel()
        moves[:, _ENDS] = counts.by_move(seen.hits * seen.terminated).ravel()
        tally[_LEFT] = need[need > 0].sum()
        edges = np.column_stack([np.where(seen.terminated, -1, seen.successor), seen.hits])
    else:
        most, tally[_EPISODES], weights = min(most, episodes * horizon), episodes, plan
    return Walker(
        known.counts.viable.copy(),
        visited.copy(),
        weights,
        moves,
        states,
        np.empty(visited.size),
        seen.indptr,
        edges.astype(np.int32),
        tally,
        np.empty((most, 4), np.int32),
    )


def grow_walker(w: Walker, n: int) -> Walker:
    """The same walk, with room for ``n`` states."""
    size, states = n * w.viable.shape[1], pad_rows(w.states, n)
    states[:, _SLOT] = _slots(n, w.tally[_SHARED])
    moves = pad_rows(w.moves, size * (w.moves.size > 0))
    moves[len(w.moves) :, _NEED] = _UNMET
    tables = {
        name: pad_rows(getattr(w, name), n) for name in ("viable", "visited", "weights", "distance")
    }
    indptr = pad_rows(w.indptr, size + 1, w.indptr[-1])
    return w._replace(moves=moves, states=states, indptr=indptr, **tables)


def collect_steps(walker: Walker, rewards: Floats) -> tuple[Trajectories, Ints, Ints]:
    """Return the steps, and for each state the starts there and `Counts.truncated_at`."""
    move, successor, ended, time = walker.record[: walker.tally[_STEPS]].T
    state, action = np.divmod(move.astype(np.int64), walker.viable.shape[1])
    known = {"action": action, "reward": rewards, "terminated": ended > 0, "time": time}
    steps = Trajectories.of(state, successor, **known)
    return steps, walker.states[:, _STARTS], walker.states[:, _CUT]


@inner_without_arrays
def _random(tally: Ints) -> float:
    """A uniform number from the SplitMix64 generator."""
    z = np.uint64(tally[_RANDOM]) + np.uint64(0x9E3779B97F4A7C15)
    tally[_RANDOM] = np.int64(z)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@inner_without_arrays
def _draw(weights: Floats, viable: Bools, state: int, luck: float) -> int:
    total, choices, action = 0.0, 0, 0
    for a in range(viable.shape[1]):
        if viable[state, a]:
            choices += 1
            total += weights[state, a]
    left = luck * (total if total > 0 else choices)
    for a in range(viable.shape[1]):
        if viable[state, a] and (total == 0 or weights[state, a] > 0):
            action = a
            left -= weights[state, a] if total > 0 else 1.0
            if left < 0:
                break
    return action


@inner_without_arrays
def _has_quota(moves: Ints, states: Ints, width: int, state: int) -> bool:
    first = states[state, _SLOT] * width
    for m in range(first, first + width):  # noqa: SIM110
        if moves[m, _NEED] > 0:
            return True
    return False


@inner
def _search(w: Walker, origin: int) -> bool:
    """Dijkstra to the nearest needy state or kept route. An edge costs its expected tries."""
    viable, _, _, moves, states, distance, indptr, edges, tally, _ = w
    width = viable.shape[1]
    tally[_SEARCHES] += 1
    mark = tally[_SEARCHES]
    states[origin, _SEARCH], distance[origin] = mark, 0.0
    heap: list[tuple[float, Any]] = [(0.0, origin)]
    while heap:
        cost, s = heapq.heappop(heap)
        if cost > distance[s]:
            continue
        target = s
        if states[s, _EPOCH] == tally[_NOW] and not _has_quota(moves, states, width, s):
            target = states[s, _TARGET]
        if _has_quota(moves, states, width, target):
            while s != origin:
                before, action = divmod(states[s, _PARENT], width)
                states[before, _ACTION], states[before, _NEXT] = action, s
                states[before, _TARGET], states[before, _EPOCH] = target, tally[_NOW]
                s = before
            return True
        for m in range(s * width, (s + 1) * width):
            price = moves[m, _TRIES] + _RESTART * moves[m, _ENDS]
            for k in range(indptr[m], indptr[m + 1] + 1):
                if k < indptr[m + 1]:
                    x, hits = edges[k, 0], edges[k, 1]
                else:
                    x, hits = moves[m, _FRESH], moves[m, _FRESH_HITS]
                if x < 0 or hits == 0 or not viable[s, m - s * width]:
                    continue
                if states[x, _SEARCH] != mark or cost + price / hits < distance[x]:
                    states[x, _SEARCH], states[x, _PARENT] = mark, m
                    distance[x] = cost + price / hits
                    heapq.heappush(heap, (distance[x], np.int64(x)))
    return False


@inner_without_arrays
def _record_step(w: Walker, m: int, successor: int, ended: bool) -> None:
    """Count a step in the walker's own picture of the environment."""
    moves, states, tally = w.moves, w.states, w.tally
    moves[m, _TRIES] += 1
    state, action = divmod(m, w.viable.shape[1])
    filled = states[state, _SLOT] * w.viable.shape[1] + action
    if moves[filled, _NEED] > 0:
        moves[filled, _NEED] -= 1
        tally[_LEFT] -= 1
    on_route = states[state, _EPOCH] == tally[_NOW] and states[state, _ACTION] == action
    if on_route and moves[m, _TRIES] < _FEW and (ended or successor != states[state, _NEXT]):
        hits = moves[m, _FRESH_HITS] * (moves[m, _FRESH] == states[state, _NEXT])
        for k in range(w.indptr[m], w.indptr[m + 1]):
            hits += w.edges[k, 1] * (w.edges[k, 0] == states[state, _NEXT])
        if 3 * hits <= moves[m, _TRIES]:
            tally[_NOW] += 1  # the route rests on a slip: drop all the kept ones
    if ended:
        moves[m, _ENDS] += 1
        return
    for k in range(w.indptr[m], w.indptr[m + 1]):
        if w.edges[k, 0] == successor:
            w.edges[k, 1] += 1
            return
    if moves[m, _FRESH] == successor:
        moves[m, _FRESH_HITS] += 1
    elif moves[m, _FRESH_HITS] <= 1:
        moves[m, _FRESH], moves[m, _FRESH_HITS] = successor, 1


@inner
def _towards_quota(w: Walker, state: int) -> int:
    moves, states, tally, viable = w.moves, w.states, w.tally, w.viable
    width = viable.shape[1]
    top, action = 0.0, RESET
    for a in range(width):
        m, need = state * width + a, moves[states[state, _SLOT] * width + a, _NEED]
        if need > 0:
            score = need * (1 + _random(tally))
            # Prefer a move that lands where there is more to do.
            landing, most = moves[m, _FRESH], moves[m, _FRESH_HITS]
            for k in range(w.indptr[m], w.indptr[m + 1]):
                if w.edges[k, 1] > most:
                    landing, most = w.edges[k, 0], w.edges[k, 1]
            if most > 0 and (landing < 0 or not _has_quota(moves, states, width, landing)):
                score *= 1e-9
            if score > top:
                top, action = score, a
    if action >= 0:
        return action
    if tally[_DEALT]:
        if tally[_SPARE] > 0 and tally[_ELAPSED] == 0:
            return RESET
    elif not tally[_SHARED] and _has_quota(moves, states, width, tally[_HOME]):
        return RESET  # the shortest way back. Shared samples must come from late steps too
    kept = states[state, _EPOCH] == tally[_NOW]
    if (kept and _has_quota(moves, states, width, states[state, _TARGET])) or _search(w, state):
        return int(states[state, _ACTION])
    if tally[_ELAPSED] > 0 or (tally[_IDLE] < _MOST_IDLE_RESETS and tally[_SPARE] > 0):
        tally[_IDLE] += 1
        return RESET
    return _draw(w.weights, viable, state, _random(tally))


@inner
def advance(w: Walker, state: int, event: int) -> int:
    """Note that ``event`` brought the environment to ``state``; return an action, RESET or STOP."""
    tally, width = w.tally, w.viable.shape[1]
    by_quota = w.moves.size > 0
    if event == TRUNCATED or (event == MOVED and tally[_ELAPSED] + 1 == tally[_HORIZON]):
        if not 0 < w.states[state, _CUT] <= tally[_ELAPSED]:
            w.states[state, _CUT] = tally[_ELAPSED] + 1
    elif event != TERMINATED and not w.visited[state]:
        w.visited[state] = True
        for a in range(width if by_quota else 0):
            m = w.states[state, _SLOT] * width + a
            if w.moves[m, _NEED] == _UNMET and w.viable[state, a]:
                w.moves[m, _NEED] = 1
                tally[_LEFT] += 1
    if event == STARTED:
        w.states[state, _STARTS] += 1
        tally[_ELAPSED], tally[_HOME] = 0, state
        tally[_SPARE] -= 100
    else:
        step = tally[_STEPS]
        w.record[step, 1], w.record[step, 2] = state, event == TERMINATED
        w.record[step, 3], tally[_STEPS], tally[_IDLE] = tally[_ELAPSED], step + 1, 0
        tally[_SPARE] += _RESETS
        tally[_ELAPSED] += 1
        if by_quota:
            _record_step(w, w.record[step, 0], state, event == TERMINATED)
        if step + 1 == len(w.record) or (by_quota and tally[_LEFT] == 0):
            return STOP
        if event != MOVED or tally[_ELAPSED] == tally[_HORIZON]:
            tally[_EPISODES] -= 1
            return STOP if tally[_EPISODES] == 0 else RESET
    if by_quota:
        action = _towards_quota(w, state)
    else:
        action = _draw(w.weights, w.viable, state, _random(tally))
    w.record[tally[_STEPS], 0] = state * width + action
    return action
